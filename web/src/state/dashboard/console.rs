//! The console: logs and console lines, with faults, restarts, resets, recovery and gaps in their place.

use std::collections::VecDeque;
use std::rc::Rc;

use tussock_api::event::{Detail, Event, Level, PersistStep, Reset, Standing, WITHHELD};
use tussock_api::power::span;

use super::faults::describe_cause;
use super::power::describe_supply;
use crate::state::fleet::versions::short_hash;
use crate::state::format;

pub const LINE_LIMIT: usize = 10_000;
const CHARACTER_LIMIT: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Log(Level),
    /// Printed by the firmware, with no level.
    Print,
    Fault,
    /// Written by the page about the board, and not by the firmware.
    Notice,
}

#[derive(Debug, PartialEq)]
pub struct Line {
    pub number: u64,
    pub t_us: u64,
    pub name: String,
    pub kind: Kind,
    pub text: String,
    /// A file of the project, and a line in it.
    pub place: Option<(String, u32)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// Words that must all occur in a line's task name or text, in any case.
    pub words: String,
    pub level: Level,
}

impl Default for Filter {
    fn default() -> Self {
        Filter { words: String::new(), level: Level::Trace }
    }
}

#[derive(Clone, Default)]
pub struct Console {
    lines: VecDeque<Rc<Line>>,
    /// How many lines there have ever been.
    pub total: u64,
}

impl Line {
    /// Summaries and the timeline's events make no line.
    pub fn of(number: u64, event: &Event) -> Option<Line> {
        let (kind, text, place) = match &event.detail {
            Detail::Log { message, level, file, line } => {
                (level.map_or(Kind::Print, Kind::Log), shorten(message), file.clone().zip(*line))
            }
            Detail::Fault { cause, message, file, line, .. } => {
                let text = shorten(&describe_cause(*cause, message));
                (Kind::Fault, text, file.clone().zip(*line))
            }
            Detail::Restart { count, recovery_us } => {
                let recovery = format::duration(*recovery_us);
                (Kind::Notice, format!("Restart {count}, {recovery} after the fault"), None)
            }
            Detail::Boot { reset, build_id } => {
                let text = match reset {
                    Reset::PowerOn => "Powered on",
                    Reset::Fault => "Reset after a fault",
                    Reset::External => "Reset from outside",
                };
                let build = build_id.get(..8).unwrap_or(build_id);
                (Kind::Notice, shorten(&format!("{text}, build {build}")), None)
            }
            Detail::Deploy { message, .. } => {
                (Kind::Notice, shorten(&format!("Update: {message}")), None)
            }
            Detail::Throttled { events } => {
                let events = format::counted((*events).into(), "event");
                (
                    Kind::Log(Level::Warn),
                    format!("Throttled: not run for {events} that came too fast"),
                    None,
                )
            }
            Detail::Outage { length_us: None, .. } => (Kind::Notice, "Switched off".into(), None),
            Detail::Outage { length_us: Some(length_us), .. } => {
                (Kind::Notice, format!("The power was off for {}", span(*length_us)), None)
            }
            Detail::Supply { harvester } => (Kind::Notice, describe_supply(*harvester), None),
            Detail::Persist { step: PersistStep::Stalled, message, file, line, .. } => {
                (Kind::Fault, shorten(&format!("No progress: {message}")), file.clone().zip(*line))
            }
            Detail::Persist { step, message, .. } => {
                let loses = [PersistStep::Reset, PersistStep::Lost, PersistStep::Evicted];
                let kind = if loses.contains(step) { Kind::Log(Level::Warn) } else { Kind::Notice };
                (kind, shorten(&format::sentence(message)), None)
            }
            Detail::Exit => (Kind::Notice, "Ended".into(), None),
            // What was held back while nobody watched is no loss, and only the timeline lacks it.
            Detail::Gap { lost, reason } if reason != WITHHELD => {
                let lost = lost.map_or("Some".into(), format::count);
                (Kind::Notice, shorten(&format!("{lost} events were lost: {reason}")), None)
            }
            _ => return None,
        };
        Some(Line { number, t_us: event.t_us, name: event.name.clone(), kind, text, place })
    }

    /// A history has no list of loaded tasks beside it, so there the board's lists are lines too.
    pub fn of_history(event: &Event) -> Option<Line> {
        let Detail::Installed(installed) = &event.detail else { return Line::of(0, event) };
        let tasks =
            installed.tasks.iter().map(|it| format!("{} {}", it.name, short_hash(&it.hash)));
        let tasks = if installed.tasks.is_empty() {
            "nothing".into()
        } else {
            Vec::from_iter(tasks).join(", ")
        };
        let lead = if installed.standing == Standing::OnTrial { "On trial" } else { "Loaded" };
        let (name, text) = (event.name.clone(), shorten(&format!("{lead}: {tasks}")));
        Some(Line { number: 0, t_us: event.t_us, name, kind: Kind::Notice, text, place: None })
    }
}

impl Console {
    pub fn apply(&mut self, event: &Event) {
        let Some(line) = Line::of(self.total, event) else { return };
        if self.lines.len() == LINE_LIMIT {
            self.lines.pop_front();
        }
        self.lines.push_back(Rc::new(line));
        self.total += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn clear(&mut self) {
        self.lines.clear();
    }

    /// The last `count` lines that pass `filter`, oldest first, and whether earlier ones pass too.
    pub fn tail(&self, filter: &Filter, count: usize) -> (Vec<Rc<Line>>, bool) {
        let words = filter.words.to_lowercase();
        let mut passing = self.lines.iter().rev().filter(|line| {
            let level = match line.kind {
                Kind::Log(level) => level,
                Kind::Print | Kind::Notice => Level::Info,
                Kind::Fault => Level::Error,
            };
            level >= filter.level
                && words.split_whitespace().all(|word| {
                    line.name.to_lowercase().contains(word)
                        || line.text.to_lowercase().contains(word)
                })
        });
        let mut lines: Vec<_> = passing.by_ref().take(count).cloned().collect();
        lines.reverse();
        (lines, passing.next().is_some())
    }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(CHARACTER_LIMIT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::dashboard::event;

    fn log(name: &str, level: Level, message: &str) -> Event {
        let message = message.into();
        event(0, name, Detail::Log { message, level: Some(level), file: None, line: None })
    }

    fn texts(console: &Console, words: &str, level: Level) -> Vec<String> {
        let (lines, _) = console.tail(&Filter { words: words.into(), level }, 10);
        lines.iter().map(|line| line.text.clone()).collect()
    }

    #[test]
    fn the_filter_wants_every_word_in_the_name_or_text_and_the_level() {
        let mut console = Console::default();
        console.apply(&log("parser", Level::Info, "Depth 4"));
        console.apply(&log("counter", Level::Info, "depth of count"));
        console.apply(&log("parser", Level::Warn, "closed"));
        assert_eq!(texts(&console, "DEPTH pars", Level::Trace), ["Depth 4"]);
        assert_eq!(texts(&console, "", Level::Warn), ["closed"]);
        assert_eq!(texts(&console, " ", Level::Trace).len(), 3);
    }

    #[test]
    fn a_flood_keeps_only_the_newest_lines() {
        let mut console = Console::default();
        for number in 0..LINE_LIMIT + 5 {
            console.apply(&log("flood", Level::Info, &number.to_string()));
        }
        let (lines, more) = console.tail(&Filter::default(), usize::MAX);
        assert_eq!((lines.len(), lines[0].text.as_str(), more), (LINE_LIMIT, "5", false));
        assert!(console.tail(&Filter::default(), 3).1);
    }

    #[test]
    fn a_loss_is_a_line_but_a_withheld_timeline_is_not() {
        let mut console = Console::default();
        for reason in [WITHHELD, "the ring was full"] {
            console.apply(&event(0, "kernel", Detail::Gap { lost: None, reason: reason.into() }));
        }
        assert_eq!(texts(&console, "", Level::Trace), ["Some events were lost: the ring was full"]);
    }

    #[test]
    fn a_huge_line_is_cut_between_characters() {
        let mut console = Console::default();
        console.apply(&log("flood", Level::Info, &"🦀".repeat(5000)));
        assert_eq!(texts(&console, "", Level::Trace)[0].chars().count(), CHARACTER_LIMIT + 1);
    }
}
