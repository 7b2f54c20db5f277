//! The arguments that describe a rollout.

use clap::builder::NonEmptyStringValueParser;
use sha2::{Digest, Sha256};
use tussock_api::Uuid;
use tussock_api::rollout::{Gates, NewRollout, Scope};

use crate::failure::Failure;
use crate::remote::client::Client;
use crate::remote::release;
use crate::remote::selection::Choice;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Reach {
    /// The release, by its name or ID
    release: String,
    /// Only these tasks and handlers. Without it, boards get exactly the release's and lose any others
    #[arg(long, value_name = "COMPONENT,…", value_delimiter = ',')]
    only: Option<Vec<String>>,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
pub struct Plan {
    /// How many boards each wave has, such as 5,50. One more wave takes the rest
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    waves: Vec<u32>,
    /// How long each board must stay within the gates, such as 10m
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = seconds)]
    soak: u32,
    /// Any text, such as a CI job's ID. With the same key, release and boards, no second rollout starts
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    key: Option<String>,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    gates: GateArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gates (how much worse than before a board may do)")]
struct GateArguments {
    /// More faults in an hour, or `off` [default: 0]
    #[arg(long, value_name = "N", value_parser = limit)]
    max_faults: Option<Limit>,
    /// More missed deadlines in an hour, or `off` [default: 0]
    #[arg(long, value_name = "N", value_parser = limit)]
    max_missed: Option<Limit>,
    /// The rise of p99 latency, or `off` [default: 50]
    #[arg(long, value_name = "PERCENT", value_parser = limit)]
    max_p99_rise: Option<Limit>,
    /// A rise of p99 latency that passes whatever its percentage [default: 100us]
    #[arg(long, value_name = "TIME", value_parser = microseconds)]
    p99_slack: Option<u32>,
    /// How long a board may be silent once its update has begun [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_silence: Option<u32>,
    /// How many boards may fail without halting the rollout [default: 0]
    #[arg(long, value_name = "N")]
    max_failed: Option<u32>,
}

#[derive(Clone, Copy)]
struct Limit(Option<u32>);

fn limit(text: &str) -> Result<Limit, &'static str> {
    match text {
        "off" => Ok(Limit(None)),
        _ => text.parse().map(Some).map(Limit).map_err(|_| "give a whole number, or `off`"),
    }
}

fn seconds(text: &str) -> Result<u32, &'static str> {
    whole(text, 1_000_000_000).ok_or("give whole seconds, such as 90s, 10m or 2h")
}

fn microseconds(text: &str) -> Result<u32, &'static str> {
    whole(text, 1000).ok_or("give whole microseconds, such as 100us or 2ms")
}

fn whole(text: &str, unit_nanos: u128) -> Option<u32> {
    let nanos = humantime::parse_duration(text).ok()?.as_nanos();
    u32::try_from(nanos / unit_nanos).ok().filter(|_| nanos.is_multiple_of(unit_nanos))
}

impl Reach {
    pub async fn resolve(&self, client: &Client) -> Result<Scope, Failure> {
        let release = release::find(client, &self.release).await?.id;
        let select = self.choice.resolve_given(client).await?;
        Ok(Scope { release, select, only: self.only.clone() })
    }
}

impl Plan {
    pub async fn resolve(&self, client: &Client) -> Result<NewRollout, Failure> {
        let mut new = NewRollout {
            scope: self.reach.resolve(client).await?,
            waves: self.waves.clone(),
            soak_seconds: self.soak,
            gates: self.gates.resolve(),
            request: None,
        };
        new.request = Some(self.key.as_ref().map_or_else(Uuid::new_v4, |key| request(key, &new)));
        Ok(new)
    }
}

/// It depends on what goes where, so that one job can start several rollouts with its one key.
fn request(key: &str, new: &NewRollout) -> Uuid {
    let digest = Sha256::digest(serde_json::to_vec(&(key, &new.scope)).expect("it is plain data"));
    Uuid::from_bytes(*digest.first_chunk().expect("a digest is longer than an ID"))
}

impl GateArguments {
    fn resolve(&self) -> Gates {
        let usual = Gates::default();
        let or = |given: Option<Limit>, usual| given.map_or(usual, |Limit(limit)| limit);
        Gates {
            faults_per_hour: or(self.max_faults, usual.faults_per_hour),
            missed_per_hour: or(self.max_missed, usual.missed_per_hour),
            p99_percent: or(self.max_p99_rise, usual.p99_percent),
            p99_slack_us: self.p99_slack.unwrap_or(usual.p99_slack_us),
            silence_seconds: self.max_silence.unwrap_or(usual.silence_seconds),
            failed_boards: self.max_failed.unwrap_or(usual.failed_boards),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_never_rounded_or_wrapped() {
        assert_eq!((seconds("2h"), microseconds("2ms")), (Ok(7200), Ok(2000)));
        assert!(["1500ms", "10", "-1s", "200years"].iter().all(|text| seconds(text).is_err()));
    }
}
