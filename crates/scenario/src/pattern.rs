//! The events that an `expect` or a `never` is about.

use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde_json::Value as Json;
use tussock_api::event::{
    Breaker, Cause, DeployStep, Detail, Event, Level, Metric, Outcome, PersistStep, Reset, Role,
    Standing,
};
use tussock_api::panel::{Pixels, Sensor};
use tussock_board_spec::Wiring;
use tussock_project::Problem;

use crate::read::OPTIONS;
use crate::value::{Value, is_same};
use crate::words::shortened;

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Number,
    Flag,
    Picture,
    Word(fn() -> &'static [&'static str]),
}

use Shape::{Flag, Number, Picture, Text, Word};

type Fields = &'static [(&'static str, Shape)];

/// Each kind of event, with those of its keys that one value can equal. A pattern that names no kind is of the
/// first that has its keys.
const KINDS: [(&str, Fields); 25] = [
    (
        "log",
        &[("message", Text), ("level", Word(words::<Level>)), ("file", Text), ("line", Number)],
    ),
    ("pin", &[("high", Flag)]),
    (
        "fault",
        &[
            ("cause", Word(words::<Cause>)),
            ("outcome", Word(words::<Outcome>)),
            ("message", Text),
            ("file", Text),
            ("line", Number),
        ],
    ),
    ("restart", &[("count", Number)]),
    ("exit", &[]),
    ("boot", &[("reset", Word(words::<Reset>)), ("build_id", Text)]),
    ("missed", &[("deadlines", Number)]),
    ("deploy", &[("step", Word(words::<DeployStep>)), ("counter", Number), ("message", Text)]),
    ("installed", &[("counter", Number), ("standing", Word(words::<Standing>))]),
    ("handler", &[("runs", Number), ("throttled", Number)]),
    ("throttled", &[("events", Number)]),
    ("latency", &[("metric", Word(words::<Metric>)), ("count", Number)]),
    ("gap", &[("lost", Number), ("reason", Text)]),
    (
        "usage",
        &[
            ("role", Word(words::<Role>)),
            ("priority", Number),
            ("stack_used", Number),
            ("stack_size", Number),
            ("faults", Number),
        ],
    ),
    ("heap", &[("used", Number), ("size", Number)]),
    ("switch", &[("core", Number)]),
    ("handler-enter", &[("core", Number)]),
    ("handler-exit", &[("core", Number)]),
    (
        "persist",
        &[
            ("step", Word(words::<PersistStep>)),
            ("count", Number),
            ("message", Text),
            ("file", Text),
            ("line", Number),
        ],
    ),
    ("commit", &[]),
    ("outage", &[("by", Word(words::<Breaker>)), ("length_us", Number)]),
    ("supply", &[]),
    ("sensor", &[]),
    ("display", &[("on", Flag), ("pixels", Picture)]),
    ("pwm", &[("duty", Number)]),
];

/// An event's `kind`, without the cost of writing it as JSON.
pub fn kind_of(event: &Event) -> &'static str {
    match event.detail {
        Detail::Log { .. } => "log",
        Detail::Pin { .. } => "pin",
        Detail::Fault { .. } => "fault",
        Detail::Restart { .. } => "restart",
        Detail::Exit => "exit",
        Detail::Boot { .. } => "boot",
        Detail::Missed { .. } => "missed",
        Detail::Deploy { .. } => "deploy",
        Detail::Installed(_) => "installed",
        Detail::Handler { .. } => "handler",
        Detail::Throttled { .. } => "throttled",
        Detail::Latency { .. } => "latency",
        Detail::Gap { .. } => "gap",
        Detail::Usage { .. } => "usage",
        Detail::Heap { .. } => "heap",
        Detail::Switch { .. } => "switch",
        Detail::HandlerEnter { .. } => "handler-enter",
        Detail::HandlerExit { .. } => "handler-exit",
        Detail::Commit => "commit",
        Detail::Persist { .. } => "persist",
        Detail::Outage { .. } => "outage",
        Detail::Supply { .. } => "supply",
        Detail::Sensor { .. } => "sensor",
        Detail::Display { .. } => "display",
        Detail::Pwm { .. } => "pwm",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub kind: &'static str,
    pub name: Option<String>,
    pub fields: Vec<(&'static str, Json)>,
}

impl Pattern {
    /// Refuses one that no event could match, since a `never` with it would always hold.
    pub fn read(value: Value, wiring: &Wiring) -> Result<Self, Problem> {
        let example = format!("{} = {{ kind = \"log\", message = \"hello\" }}", value.key);
        let keys =
            |fields: Fields| ["kind", "name"].into_iter().chain(fields.iter().map(|it| it.0));
        let entries = || value.toml.get_ref().as_table().into_iter().flatten();
        let given = || entries().map(|(key, _)| key.get_ref().as_ref());
        let is_option = |key: &str| OPTIONS.iter().any(|it| is_same(it.0, key));
        if let Some(key) = given().find(|key| is_option(key)) {
            let cause = format!("`{}` is inside `{}`", shortened(key), value.key);
            return Err(value.problem(cause, "Give it a line of its own, beside `at`."));
        }
        let named = entries().find(|(key, _)| is_same(key.get_ref(), "kind"));
        let found = match named {
            Some((_, toml)) => {
                let kind =
                    Value { key: "kind", toml, ..value }.name("kind", &KINDS.map(|it| it.0))?;
                KINDS.into_iter().find(|it| it.0 == kind)
            }
            None if given().all(|key| is_same(key, "name")) => None,
            None => KINDS
                .into_iter()
                .find(|it| given().all(|given| keys(it.1).any(|key| is_same(key, given)))),
        };
        let Some((kind, shapes)) = found else {
            // A misspelt key is the likelier cause.
            let mut all = Vec::from_iter(KINDS.into_iter().flat_map(|it| keys(it.1)));
            all.sort_unstable();
            all.dedup();
            value.table(&all, &example)?;
            let cause = format!("`{}` does not say what kind of event", value.key);
            return Err(value.problem(cause, format!("Write it like `{example}`.")));
        };

        let table = value.table(&Vec::from_iter(keys(shapes)), &example)?;
        let name = table.get("name").map(|name| match kind {
            "pin" => {
                name.name("pin", &Vec::from_iter(wiring.led_names().chain(wiring.input_names())))
            }
            "sensor" => name.name("sensor", &Sensor::ALL.map(Sensor::name)),
            "display" => name.name("display", &["display"]),
            "pwm" => name.name("output", &["pwm0", "pwm1"]),
            _ => Ok(name.string()?.trim().to_owned()),
        });
        let mut fields = Vec::new();
        for &(key, shape) in shapes {
            let Some(value) = table.get(key) else { continue };
            let wanted = match shape {
                // A line of the console comes without its end.
                Text => value.string()?.trim_end_matches(['\r', '\n']).into(),
                Number => value.number()?.into(),
                Flag => value.flag()?.into(),
                Picture => picture(*value)?.into(),
                Word(words) => value.name(key, words())?.into(),
            };
            fields.push((key, wanted));
        }
        Ok(Pattern { kind, name: name.transpose()?, fields })
    }

    pub fn field(&self, key: &str) -> Option<&Json> {
        self.fields.iter().find(|it| it.0 == key).map(|it| &it.1)
    }

    /// `json` is an event of its kind. A message need only contain the text that is given for it.
    pub fn matches(&self, name: &str, json: &Json) -> bool {
        self.name.as_ref().is_none_or(|wanted| is_same(wanted, name))
            && self.fields.iter().all(|(key, wanted)| match (wanted, &json[key]) {
                (Json::String(part), Json::String(text)) if *key == "message" => {
                    text.contains(part)
                }
                (wanted, value) => wanted == value,
            })
    }
}

/// It may be written with a line for each row.
fn picture(value: Value) -> Result<String, Problem> {
    let digits = value.string()?.to_lowercase().replace(char::is_whitespace, "");
    match Pixels::try_from(digits.clone()) {
        Ok(_) => Ok(digits),
        Err(why) => Err(value.problem(why, "Copy one from `tussock sim --json`.")),
    }
}

/// The variants of an enum, which serde lists when it is given none of them.
fn words<T: for<'de> Deserialize<'de>>() -> &'static [&'static str] {
    T::deserialize(StrDeserializer::<Variants>::new("")).err().map_or(&[], |it| it.0)
}

#[derive(Debug, thiserror::Error)]
#[error("none of {0:?}")]
struct Variants(&'static [&'static str]);

impl serde::de::Error for Variants {
    fn custom<T>(_: T) -> Self {
        Variants(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Variants(expected)
    }
}
