//! Events as lines of text, and their comparison with the expected ones.

use anyhow::{Result, ensure};
use tussock_api::event::{Detail, Event};

/// A gap is always shown, since a run must lose nothing.
pub fn render(events: &[Event], shown: &[&str]) -> Vec<String> {
    let line = |event: &Event| {
        let name = &event.name;
        let (kind, text) = match &event.detail {
            Detail::Boot { reset, .. } => ("boot", format!("boot {reset:?}")),
            Detail::Log { message, .. } => ("log", format!("{name}: {message}")),
            Detail::Fault { cause, outcome, message, file, line, .. } => {
                let place = format!("{}:{}", file.as_deref().unwrap_or("?"), line.unwrap_or(0));
                ("fault", format!("{name} {cause:?}, {outcome:?}, at {place}: {message}"))
            }
            Detail::Restart { count, .. } => ("restart", format!("{name} restart {count}")),
            Detail::Exit => ("exit", format!("{name} exit")),
            Detail::Pin { high } => {
                ("pin", format!("{name} {}", if *high { "high" } else { "low" }))
            }
            Detail::Missed { deadlines } => ("missed", format!("{name} missed {deadlines}")),
            Detail::Gap { reason, .. } => return Some(format!("gap: {reason}")),
            _ => return None,
        };
        shown.contains(&kind).then_some(text)
    };
    events.iter().filter_map(line).collect()
}

pub fn fold(lines: &[String]) -> Vec<String> {
    let folded = |run: &[String]| match run.len() {
        1 => run[0].clone(),
        count => format!("{} ({count} times)", run[0]),
    };
    lines.chunk_by(PartialEq::eq).map(folded).collect()
}

fn matches(pattern: &str, line: &str) -> bool {
    let Some((front, rest)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(front).is_some_and(|line| {
        (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|line| matches(rest, line))
    })
}

pub fn compare(expected: &[String], actual: &[String]) -> Result<()> {
    ensure!(!expected.is_empty(), "the program expects nothing");
    let agreeing =
        expected.iter().zip(actual).take_while(|(pattern, line)| matches(pattern, line)).count();
    let from = agreeing.saturating_sub(3);
    ensure!(
        agreeing == expected.len() && agreeing == actual.len(),
        "line {} should be {:?}, and from line {} on the transcript is:\n{}",
        agreeing + 1,
        expected.get(agreeing).map_or("the end", String::as_str),
        from + 1,
        actual[from..actual.len().min(agreeing + 25)].join("\n")
    );
    Ok(())
}
