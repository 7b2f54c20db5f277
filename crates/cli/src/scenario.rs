//! The file behind `tussock sim --scenario`: what is done to a board, and what it must report.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use tussock_api::board::Signal;
use tussock_api::event::Event;
use tussock_board_spec::Wiring;
use tussock_project::{Text, suggest};

use crate::failure::Failure;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPLOYED_PROJECTS: usize = 32;
const LATEST: Duration = Duration::from_secs(24 * 60 * 60);
const HOLD: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Option<toml::Spanned<u32>>,
    #[serde(default)]
    step: Vec<toml::Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    at: Time,
    deploy: Option<PathBuf>,
    power_cut: Option<Time>,
    press: Option<String>,
    hold: Option<Time>,
    r#type: Option<String>,
    signal: Option<Wave>,
    expect: Option<BTreeMap<String, toml::Value>>,
    within: Option<Time>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Wave {
    pin: String,
    second_pin: Option<String>,
    hertz: u32,
    cycles: Option<u32>,
}

#[derive(Clone, Copy)]
struct Time(Duration);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = String::deserialize(deserializer)
            .ok()
            .and_then(|text| humantime::parse_duration(&text).ok());
        let time = time.filter(|time| *time <= LATEST).map(Time);
        time.ok_or_else(|| {
            serde::de::Error::custom("this is not a time of up to 24h, such as \"500ms\" or \"2s\"")
        })
    }
}

pub enum Action {
    Deploy(PathBuf),
    PowerCut(Duration),
    Press { button: String, hold: Duration },
    Type(String),
    Signal(Signal),
}

/// An event that must come.
pub struct Expectation {
    /// The step's file and line.
    place: String,
    from: Duration,
    within: Option<Duration>,
    fields: BTreeMap<String, toml::Value>,
}

#[derive(Default)]
pub struct Scenario {
    pub actions: Vec<(Duration, Action)>,
    /// Those that have not been met yet.
    expectations: Vec<Expectation>,
    /// When its last step is over.
    pub end: Duration,
}

impl Scenario {
    pub fn read(path: &Path, wiring: &Wiring) -> Result<Self, Failure> {
        let name = path.to_string_lossy();
        let text = Text::decode(&name, &read_at_most(path, MAX_BYTES)?);
        let refuse =
            |span, cause: &str, remedy: &str| Failure::input(text.problem(span, cause, remedy));
        let file: File = toml::from_str(text.as_str()).map_err(|error| {
            let remedy = "Each `[[step]]` has `at`, and one of `deploy`, `power-cut`, `press`, `signal`, `type` and `expect`.";
            refuse(error.span().unwrap_or(0..0), error.message(), remedy)
        })?;
        if let Some(format) = file.format.filter(|format| *format.get_ref() != FORMAT) {
            return Err(refuse(
                format.span(),
                &format!("this Tussock reads only `format = {FORMAT}`"),
                "Update Tussock.",
            ));
        }
        let mut scenario = Scenario::default();
        for step in file.step {
            let (span, folder) = (step.span(), path.parent().unwrap_or(path));
            let place = format!("{name}:{}", text.problem(span.clone(), "", "").line);
            scenario
                .add(step.into_inner(), place, folder, wiring)
                .map_err(|(cause, remedy)| refuse(span, &cause, &remedy))?;
        }
        Ok(scenario)
    }

    /// Fails with a cause and a remedy.
    fn add(
        &mut self,
        step: Entry,
        place: String,
        folder: &Path,
        wiring: &Wiring,
    ) -> Result<(), (String, String)> {
        let Entry { at: Time(at), deploy, power_cut, press, hold, r#type, signal, expect, within } =
            step;
        let refuse = |cause: &str, remedy: &str| Err((cause.to_owned(), remedy.to_owned()));
        if hold.is_some() && press.is_none() || within.is_some() && expect.is_none() {
            return refuse(
                "`hold` goes with `press`, and `within` with `expect`",
                "Remove it from this step.",
            );
        }
        let inputs = wiring.input_names();
        let buttons = || inputs.iter().map(String::as_str);
        if let Some(button) = press.as_ref().filter(|button| buttons().all(|name| name != *button))
        {
            return refuse(
                &format!("the board has no button `{button}`"),
                &suggest(button, "inputs", buttons()),
            );
        }
        let signal = signal.map(|Wave { pin, second_pin, hertz, cycles }| Signal {
            pin,
            second_pin,
            hertz,
            cycles,
        });
        if let Some(Err(remedy)) = signal.as_ref().map(|signal| signal.check(&inputs)) {
            return refuse("this signal cannot be made", &remedy);
        }
        let length = power_cut.or(hold).or(within).map_or(Duration::ZERO, |Time(length)| length);
        self.end = self.end.max(at + length);
        let actions = [
            deploy.map(|project| Action::Deploy(folder.join(project))),
            power_cut.map(|Time(length)| Action::PowerCut(length)),
            press
                .map(|button| Action::Press { button, hold: hold.map_or(HOLD, |Time(hold)| hold) }),
            r#type.map(Action::Type),
            signal.map(Action::Signal),
        ];
        let mut actions = actions.into_iter().flatten();
        match (actions.next(), actions.next(), expect) {
            (Some(action), None, None) => self.actions.push((at, action)),
            (None, None, Some(fields)) if !fields.is_empty() => {
                self.expectations.push(Expectation {
                    place,
                    from: at,
                    within: within.map(|Time(it)| it),
                    fields,
                });
            }
            _ => {
                return refuse(
                    "a step does one thing",
                    "Give it one of `deploy`, `power-cut`, `press`, `signal`, `type` and `expect`.",
                );
            }
        }
        if self.projects().len() > MAX_DEPLOYED_PROJECTS {
            return refuse(
                &format!("over {MAX_DEPLOYED_PROJECTS} projects are deployed"),
                "Split the scenario.",
            );
        }
        Ok(())
    }

    /// Each project that is deployed, once.
    pub fn projects(&self) -> std::collections::BTreeSet<&Path> {
        let deployed = self.actions.iter().filter_map(|(_, action)| match action {
            Action::Deploy(project) => Some(project.as_path()),
            _ => None,
        });
        deployed.collect()
    }

    pub fn observe(&mut self, event: &Event) {
        let time = Duration::from_micros(event.t_us);
        let is_open = |it: &Expectation| {
            it.from <= time && it.within.is_none_or(|within| time <= it.from + within)
        };
        if self.expectations.iter().any(is_open) {
            let json = serde_json::to_value(event).expect("every key is a string");
            self.expectations.retain(|it| !(is_open(it) && it.is_met_by(&json)));
        }
    }

    /// Fails if an expectation was not met.
    pub fn conclude(self) -> Result<(), Failure> {
        let unmet = self.expectations.iter().map(|Expectation { place, from, within, fields }| {
            let fields: Vec<_> =
                fields.iter().map(|(key, value)| format!("{key} = {value}")).collect();
            let until = within.map_or("the end".to_owned(), |within| {
                humantime::format_duration(*from + within).to_string()
            });
            format!(
                "{place}: no event from {} to {until} has {}.",
                humantime::format_duration(*from),
                fields.join(", ")
            )
        });
        let unmet: Vec<String> = unmet.collect();
        if unmet.is_empty() { Ok(()) } else { Err(Failure::Input(unmet.join("\n"))) }
    }
}

impl Expectation {
    /// A message need only contain the text that is given for it.
    fn is_met_by(&self, event: &serde_json::Value) -> bool {
        self.fields.iter().all(|(key, wanted)| match (wanted, &event[key]) {
            (toml::Value::String(part), serde_json::Value::String(text)) if key == "message" => {
                text.contains(part)
            }
            (wanted, value) => serde_json::to_value(wanted).is_ok_and(|wanted| wanted == *value),
        })
    }
}

pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(Failure::Input(format!("Cannot read {}: {error}.", path.display()))),
        Ok(length) if length as u64 > limit => Err(Failure::Input(format!(
            "{} is over the limit of {limit} bytes. Is it the right file?",
            path.display()
        ))),
        Ok(_) => Ok(bytes),
    }
}
