//! Whether a board does worse than it did before its update. Every component counts, since a new task can
//! starve an old one.

use std::collections::BTreeMap;

use tussock_api::rollout::Gates;
use tussock_api::telemetry::Figures;

use crate::telemetry::samples::Totals;
use crate::words::count;

const HOUR_SECONDS: f64 = 3600.0;
/// With fewer than a hundred samples the p99 is the largest, and one or two may be chance.
const SLOW_SAMPLES: u64 = 3;
/// How long, and for how many of its usual runs, a component must be idle to count as starved.
const IDLE_SECONDS: f64 = 10.0;
const IDLE_RUNS: f64 = 100.0;

/// The first gate that is passed, in words. `after` covers at most the last hour.
pub fn breach(
    gates: &Gates,
    soak_seconds: u32,
    before: &BTreeMap<String, Figures>,
    after: &BTreeMap<String, Totals>,
) -> Option<String> {
    after.iter().find_map(|(name, after)| {
        let before = before.get(name).cloned().unwrap_or_default();
        let too_often = |per_hour: Option<u32>, noun, earlier: u64, now: u64| {
            // What the whole soak may bring is allowed from its start, so that an early event is no breach.
            let seconds = after.seconds.max(f64::from(soak_seconds).min(HOUR_SECONDS));
            let usual = earlier as f64 * seconds / before.seconds.max(1.0);
            // Events that come at random vary by the square root of their number.
            let allowed = (usual + 3.0 * usual.sqrt() + f64::from(per_hour?) * seconds / HOUR_SECONDS).ceil();
            (now as f64 > allowed).then(|| {
                let (now, then) = (count(now, noun), before.seconds);
                format!("{name} had {now} in {:.0} s, against {earlier} in {then:.0} s before. The limit is {allowed}.", after.seconds)
            })
        };
        let too_slow = || {
            let (earlier, now) = (before.p99_us?, after.latency.percentile_us(99)?);
            let limit = earlier + (earlier * f64::from(gates.p99_percent?) / 100.0).max(gates.p99_slack_us.into());
            (now > limit && after.latency.samples_above(limit) >= SLOW_SAMPLES).then(|| {
                let [earlier, now, limit] = [earlier, now, limit].map(duration);
                format!("The p99 latency of {name} rose from {earlier} to {now}. The limit is {limit}.")
            })
        };
        too_often(gates.faults_per_hour, "fault", before.faults, after.faults)
            .or_else(too_slow)
            .or_else(|| too_often(gates.missed_per_hour, "missed deadline", before.missed, after.missed))
    })
}

/// A component that no longer gets to run has no latency to be judged by. One that has changed may mean to.
pub fn starved(
    gates: &Gates,
    changed: &[String],
    before: &BTreeMap<String, Figures>,
    after: &BTreeMap<String, Totals>,
) -> Option<String> {
    gates.p99_percent?;
    after.iter().filter(|(name, _)| !changed.contains(name)).find_map(|(name, after)| {
        let before = before.get(name)?;
        let usual = before.samples as f64 * after.seconds / before.seconds.max(1.0);
        (after.latency.samples() == 0 && after.seconds >= IDLE_SECONDS && usual >= IDLE_RUNS).then(
            || {
                format!(
                    "{name} has not run in {:.0} s, in which it used to run {usual:.0} times.",
                    after.seconds
                )
            },
        )
    })
}

pub fn describe(gates: &Gates) -> String {
    let limits = [
        gates.faults_per_hour.map(|most| format!("{most} more faults an hour")),
        gates.missed_per_hour.map(|most| format!("{most} more missed deadlines an hour")),
        gates.p99_percent.map(|most| format!("p99 up by {most}% or {} µs", gates.p99_slack_us)),
        Some(format!("{} s of silence", gates.silence_seconds)),
        Some(count(gates.failed_boards, "failed board")),
    ];
    Vec::from_iter(limits.into_iter().flatten()).join(", ")
}

fn duration(us: f64) -> String {
    match us {
        ..100.0 => format!("{us:.1} µs"),
        ..1000.0 => format!("{us:.0} µs"),
        _ => format!("{:.1} ms", us / 1000.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::telemetry::histogram::Histogram;

    fn judge(gates: &Gates, before: Option<Totals>, after: Totals) -> Option<String> {
        let before = before.map(|totals| ("motor".to_owned(), totals.figures()));
        breach(gates, 600, &BTreeMap::from_iter(before), &[("motor".to_owned(), after)].into())
    }

    fn faults(faults: u64, seconds: f64) -> Totals {
        Totals { faults, seconds, ..Totals::default() }
    }

    fn latency(samples: &[(f64, u32)]) -> Totals {
        Totals { latency: Histogram::at(samples), seconds: 60.0, ..Totals::default() }
    }

    #[test]
    fn faults_are_judged_against_the_boards_own_rate() {
        let gates = Gates::default();
        let message = judge(&gates, Some(faults(0, 900.0)), faults(1, 5.0)).unwrap();
        assert_eq!(message, "motor had 1 fault in 5 s, against 0 in 900 s before. The limit is 0.");
        assert!(judge(&gates, None, faults(1, 5.0)).is_some());
        // A hundred are usual in the soak's ten minutes, and thirty more may be chance.
        assert_eq!(judge(&gates, Some(faults(150, 900.0)), faults(130, 600.0)), None);
        assert!(judge(&gates, Some(faults(150, 900.0)), faults(131, 600.0)).is_some());
    }

    #[test]
    fn an_allowance_covers_the_whole_soak_and_a_gate_can_be_off() {
        let gates = Gates { faults_per_hour: Some(12), ..Gates::default() };
        assert_eq!(judge(&gates, None, faults(2, 1.0)), None);
        assert!(judge(&gates, None, faults(3, 1.0)).is_some());
        let late = Totals { missed: 1, ..faults(1000, 1.0) };
        let gates = Gates { faults_per_hour: None, ..gates };
        assert!(judge(&gates, None, late.clone()).unwrap().contains("1 missed deadline in"));
        assert_eq!(judge(&Gates { missed_per_hour: None, ..gates }, None, late), None);
    }

    #[test]
    fn a_busy_component_that_stops_running_is_starved_unless_it_has_changed() {
        let check = |changed: &[String], runs, after| {
            let before = [("motor".to_owned(), latency(&[(16.0, runs)]).figures())].into();
            starved(&Gates::default(), changed, &before, &[("motor".to_owned(), after)].into())
        };
        assert_eq!(
            check(&[], 600, latency(&[])).unwrap(),
            "motor has not run in 60 s, in which it used to run 600 times."
        );
        assert_eq!(check(&[], 600, latency(&[(16.0, 1)])), None);
        assert_eq!(check(&[], 99, latency(&[])), None);
        assert_eq!(check(&["motor".to_owned()], 600, latency(&[])), None);
    }

    #[test]
    fn latency_must_pass_the_percentage_and_the_slack_and_not_by_chance() {
        let gates = Gates::default();
        let (quick, slow) =
            (|| Some(latency(&[(16.0, 1000)])), || Some(latency(&[(1024.0, 1000)])));
        assert_eq!(judge(&gates, quick(), latency(&[(100.0, 1000)])), None);
        assert_eq!(judge(&gates, slow(), latency(&[(1400.0, 1000)])), None);
        assert!(judge(&gates, slow(), latency(&[(1600.0, 1000)])).is_some());
        assert_eq!(judge(&gates, quick(), latency(&[(16.0, 20), (4096.0, 2)])), None);
        assert_eq!(judge(&gates, quick(), latency(&[(16.0, 1000), (4096.0, 10)])), None);
        let message = judge(&gates, quick(), latency(&[(16.0, 1000), (4096.0, 11)])).unwrap();
        assert_eq!(
            message,
            "The p99 latency of motor rose from 16.0 µs to 4.1 ms. The limit is 116 µs."
        );
        assert_eq!(judge(&gates, None, latency(&[(4096.0, 1000)])), None);
    }
}
