//! Expectations and events, told to someone who has seen neither the scenario nor a trace.

use std::time::Duration;

use serde_json::Value as Json;
use tussock_api::event::{Cause, Detail, Event, PersistStep};
use tussock_api::word;

use crate::Expectation;
use crate::pattern::{Pattern, kind_of};

const QUOTED_CHARACTERS: usize = 80;

/// The start of a text that is not to be trusted, on one line.
pub fn shortened(text: &str) -> String {
    let is_unsafe = |it: char| {
        it.is_control() || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut characters = text.chars().map(|it| if is_unsafe(it) { ' ' } else { it });
    let start: String = characters.by_ref().take(QUOTED_CHARACTERS).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// In seconds, to the nearest millisecond.
pub fn time(time: Duration) -> String {
    format!("{} s", (time.as_secs_f64() * 1000.0).round() / 1000.0)
}

pub fn times(count: u32) -> String {
    match count {
        1 => "once".to_owned(),
        2 => "twice".to_owned(),
        _ => format!("{count} times"),
    }
}

/// Such as `Expected led0 to turn on at least twice in the first 2 s`.
pub fn expected(Expectation { from, until, pattern, least, most, .. }: &Expectation) -> String {
    let (who, deed) = wish(pattern);
    let not = if *most == Some(0) { " not" } else { "" };
    let often = match (*least, *most) {
        (1, None) | (_, Some(0)) => String::new(),
        (least, None) => format!(" at least {}", times(least)),
        (0, Some(most)) => format!(" at most {}", times(most)),
        (least, Some(most)) if least == most => format!(" exactly {}", times(most)),
        (least, Some(most)) => format!(" {least} to {most} times"),
    };
    let when = match (from.is_zero(), until) {
        (true, None) => String::new(),
        (true, Some(until)) => format!(" in the first {}", time(*until)),
        (false, None) => format!(" from {} on", time(*from)),
        (false, Some(until)) => format!(" between {} and {}", time(*from), time(*until)),
    };
    format!("Expected {who}{not} to {deed}{often}{when}")
}

/// Who is to do what.
fn wish(pattern: &Pattern) -> (String, String) {
    let name = pattern.name.as_deref().map(shortened);
    let shown = |value: &Json| {
        value.as_str().map_or(value.to_string(), |it| format!("\"{}\"", shortened(it)))
    };
    let (deed, told) = match pattern.kind {
        "log" => {
            let text = pattern.field("message").map_or("something".to_owned(), shown);
            (format!("print {text}"), "message")
        }
        "pin" => {
            let high = pattern.field("high").and_then(Json::as_bool);
            let change = |high| change(name.as_deref().unwrap_or_default(), high).0;
            (high.map_or("change", change).to_owned(), "high")
        }
        "fault" => ("crash".to_owned(), ""),
        "restart" => ("restart".to_owned(), ""),
        "exit" => ("end".to_owned(), ""),
        "boot" => ("start".to_owned(), ""),
        "missed" => ("miss a deadline".to_owned(), ""),
        "commit" => ("commit a transaction".to_owned(), ""),
        "outage" => ("lose its power".to_owned(), ""),
        "display" if pattern.field("pixels").is_some() => {
            ("show a certain picture".to_owned(), "pixels")
        }
        "display" => match pattern.field("on").and_then(Json::as_bool) {
            Some(true) => ("show something new".to_owned(), "on"),
            Some(false) => ("go dark".to_owned(), "on"),
            None => ("change".to_owned(), ""),
        },
        "pwm" => ("change".to_owned(), ""),
        kind => (format!("report `{kind}`"), ""),
    };
    let who = match (pattern.kind, name) {
        ("pin", Some(name)) => name,
        ("pin", None) => "an LED or a pin".to_owned(),
        ("boot" | "outage", _) => "the board".to_owned(),
        ("pwm", name) => name.unwrap_or("a PWM output".to_owned()),
        ("display", _) => "the display".to_owned(),
        (_, Some(name)) => format!("`{name}`"),
        (_, None) => "the program".to_owned(),
    };
    let rest = pattern.fields.iter().filter(|(key, _)| *key != told);
    let rest = Vec::from_iter(rest.map(|(key, value)| format!("{key} {}", shown(value))));
    (who, if rest.is_empty() { deed } else { format!("{deed} (with {})", rest.join(", ")) })
}

/// What a pin is to do, and what it did.
fn change(name: &str, high: bool) -> (&'static str, &'static str) {
    match (name.trim_end_matches(|it: char| it.is_ascii_digit()), high) {
        ("led", true) => ("turn on", "turned on"),
        ("led", false) => ("turn off", "turned off"),
        ("button", true) => ("be pressed", "was pressed"),
        ("button", false) => ("be released", "was released"),
        (_, true) => ("go high", "went high"),
        (_, false) => ("go low", "went low"),
    }
}

fn place(file: Option<&str>, line: Option<u32>) -> String {
    let words = |(file, line)| format!(" on line {line} of {}", shortened(file));
    file.zip(line).map(words).unwrap_or_default()
}

/// Such as `led1 turned on at 0.5 s`.
pub fn happened(event: &Event) -> String {
    let (name, at) = (shortened(&event.name), time(Duration::from_micros(event.t_us)));
    match &event.detail {
        Detail::Log { message, .. } => {
            format!("`{name}` printed \"{}\" at {at}", shortened(message))
        }
        Detail::Pin { high } => format!("{name} {} at {at}", change(&name, *high).1),
        Detail::Fault { cause, message, file, line, .. } => {
            let why = match cause {
                Cause::Panic => format!("it panicked with \"{}\"", shortened(message)),
                Cause::StackOverflow => "it ran out of stack".to_owned(),
                Cause::Memory => "it used memory that is not its own".to_owned(),
                Cause::Budget => "it ran for too long".to_owned(),
            };
            format!("`{name}` crashed at {at} ({why}{})", place(file.as_deref(), *line))
        }
        Detail::Persist { step: PersistStep::Stalled, file, line, .. } => {
            let place = place(file.as_deref(), *line);
            format!("`{name}` stalled at {at} (its transaction{place} needs more than one charge)")
        }
        Detail::Persist { step, .. } => format!("`{name}` reported `{}` at {at}", word(step)),
        Detail::Outage { .. } => format!("the power failed at {at}"),
        Detail::Display { on: true, .. } => format!("the display showed a new picture at {at}"),
        Detail::Display { on: false, .. } => format!("the display went dark at {at}"),
        Detail::Pwm { duty } => format!("{name} changed to duty {duty} at {at}"),
        Detail::Restart { .. } => format!("`{name}` restarted at {at}"),
        Detail::Exit => format!("`{name}` ended at {at}"),
        Detail::Boot { .. } => format!("the board started at {at}"),
        Detail::Missed { .. } => format!("`{name}` missed a deadline at {at}"),
        Detail::Deploy { message, .. } => {
            format!("an update said \"{}\" at {at}", shortened(message))
        }
        _ => format!("`{name}` reported `{}` at {at}", kind_of(event)),
    }
}
