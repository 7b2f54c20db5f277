//! A board's events, as people read them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io::IsTerminal;

use tussock_api::event::{Cause, Detail, Event, Frame, Level, Metric, Outcome, PersistStep, Reset};
use tussock_api::panel::{Sensor, percent};
use tussock_api::power::span;

use crate::output::{harmless, one_line};
use crate::picture::{self, Pictures};

const PLAIN: &str = "0";
const DIM: &str = "2";
const RED: &str = "1;31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const CYAN: &str = "36";

/// Further lines of an event start under its text, so that none can pass for an event of its own.
const INDENT: &str = "\n                                  ";

const MAX_HISTOGRAMS: usize = 1024;
const MAX_STALLS: usize = 64;

#[derive(Default)]
pub struct Story {
    colors: bool,
    /// The latest row for each histogram.
    latencies: BTreeMap<(String, Metric), String>,
    /// Each task that has stalled, and where.
    stalls: BTreeSet<String>,
    untold_outages: u64,
    untold_pictures: Pictures,
}

impl Story {
    pub fn for_standard_output() -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Story { colors: std::io::stdout().is_terminal() && !refused, ..Story::default() }
    }

    /// Appends an event to `lines`. Histograms, which come four times a second, are kept for the end.
    pub fn tell(&mut self, lines: &mut String, Event { t_us, name, detail }: Event) {
        let name = one_line(&name);
        let (label, color, text) = match detail {
            Detail::Latency { metric, count, p50_us, p99_us, max_us, .. } => {
                let row = format!("{count:>9} {p50_us:>10.2} {p99_us:>10.2} {max_us:>10.2}");
                let key = (name, metric);
                if self.latencies.len() < MAX_HISTOGRAMS || self.latencies.contains_key(&key) {
                    self.latencies.insert(key, row);
                }
                return;
            }
            Detail::Boot { build_id, reset } => {
                let why = match reset {
                    Reset::PowerOn => "power-on",
                    Reset::Fault => "reset after a fault",
                    Reset::External => "reset",
                };
                ("boot", CYAN, format!("{why}, build {build_id:.12}"))
            }
            Detail::Log { message, level, .. } => match level {
                None => ("print", PLAIN, message),
                Some(Level::Trace) => ("trace", DIM, message),
                Some(Level::Debug) => ("debug", DIM, message),
                Some(Level::Info) => ("info", GREEN, message),
                Some(Level::Warn) => ("warn", YELLOW, message),
                Some(Level::Error) => ("error", RED, message),
            },
            Detail::Fault { cause, outcome, message, file, line, backtrace, input } => {
                let is_stopped = matches!(cause, Cause::Memory | Cause::Budget);
                let cause = match cause {
                    Cause::Panic => "panic",
                    Cause::StackOverflow => "stack overflow",
                    Cause::Memory => "memory fault",
                    Cause::Budget => "over budget",
                };
                let outcome = match outcome {
                    _ if input.is_some() => "only this run ends",
                    Outcome::Restart if is_stopped => "it restarts",
                    Outcome::Restart => "it unwinds and restarts",
                    Outcome::End => "it unwinds and ends",
                    Outcome::Reset => "the board resets",
                };
                let calls: String = backtrace.iter().map(call).collect();
                let place = place(file.as_deref(), line);
                ("fault", RED, format!("{cause}{place}: {message}{calls}\n{outcome}"))
            }
            Detail::Restart { count, recovery_us } => {
                ("restart", CYAN, format!("number {count}, {recovery_us:.1} µs after the fault"))
            }
            Detail::Missed { deadlines: 1 } => ("missed", YELLOW, "a deadline".to_owned()),
            Detail::Missed { deadlines } => ("missed", YELLOW, format!("{deadlines} deadlines")),
            Detail::Throttled { events } => {
                ("storm", YELLOW, format!("not run for {events} events, which came too fast"))
            }
            Detail::Handler { runs, input, .. } => {
                let values: String = input
                    .variables
                    .iter()
                    .map(|(name, value)| format!(", {name} = {value}"))
                    .collect();
                ("usage", DIM, format!("{runs} runs{values}"))
            }
            Detail::Deploy { message, .. } => ("deploy", CYAN, message),
            Detail::Installed(installed) => {
                let tasks =
                    installed.tasks.iter().map(|task| format!("{} {:.8}", task.name, task.hash));
                ("loaded", DIM, tasks.collect::<Vec<_>>().join(", "))
            }
            Detail::Commit => ("commit", DIM, String::new()),
            Detail::Persist { step, message, file, line, .. } => match step {
                PersistStep::Stalled => {
                    let place = one_line(&place(file.as_deref(), line));
                    if self.stalls.len() < MAX_STALLS {
                        self.stalls.insert(format!("`{name}` stalled{place}"));
                    }
                    ("STALLED", RED, format!("no progress{place}\n{message}"))
                }
                PersistStep::Lost => ("persist", RED, message),
                PersistStep::Reset | PersistStep::Evicted => ("persist", YELLOW, message),
                PersistStep::Undone | PersistStep::Replayed => ("persist", DIM, message),
                _ => ("persist", CYAN, message),
            },
            Detail::Outage { length_us: None, .. } => {
                ("outage", CYAN, "the power is off".to_owned())
            }
            Detail::Outage { length_us: Some(length), .. } => {
                ("outage", CYAN, format!("no power for {}", span(length)))
            }
            Detail::Supply { harvester } => match harvester.and_then(|it| it.cycle().ok()) {
                Some(cycle) => ("supply", CYAN, format!("a harvester: {cycle}")),
                None => ("supply", CYAN, "steady".to_owned()),
            },
            Detail::Sensor { value } => (
                "sensor",
                CYAN,
                Sensor::named(&name).map(|it| it.describe(value)).unwrap_or_default(),
            ),
            Detail::Display { on: false, .. } => ("shows", DIM, "nothing".to_owned()),
            Detail::Display { pixels, .. } => ("shows", DIM, picture::draw(&pixels)),
            Detail::Pwm { duty } => ("duty", DIM, format!("{}%", percent(duty))),
            Detail::Exit => ("exit", DIM, String::new()),
            Detail::Pin { high } => ("pin", DIM, if high { "on" } else { "off" }.to_owned()),
            Detail::Gap { lost: None, reason } => ("gap", YELLOW, reason),
            Detail::Gap { lost: Some(lost), reason } => {
                ("gap", YELLOW, format!("{lost} lost: {reason}"))
            }
            Detail::Usage { cpu, stack_used, stack_size, .. } => {
                let cpu = 100.0 * cpu;
                ("usage", DIM, format!("cpu {cpu:.1}%, stack {stack_used} of {stack_size} bytes"))
            }
            Detail::Heap { used, size } => ("heap", DIM, format!("{used} of {size} bytes")),
            Detail::Switch { core, .. } => ("runs", DIM, format!("on core {core}")),
            Detail::HandlerEnter { core, .. } => ("enters", DIM, format!("on core {core}")),
            Detail::HandlerExit { core, .. } => ("leaves", DIM, format!("on core {core}")),
        };
        let time = self.paint(DIM, format!("{:>4}.{:06}", t_us / 1_000_000, t_us % 1_000_000));
        let label = self.paint(color, format!("{label:<7}"));
        let text = harmless(&text).replace('\n', INDENT);
        let _ = writeln!(lines, "{time}  {name:<12} {label} {text}");
    }

    /// Counts an event that is not worth a line.
    pub fn pass_over(&mut self, event: &Event) {
        self.untold_outages += u64::from(matches!(event.detail, Detail::Outage { .. }));
        if let Detail::Display { on, pixels } = &event.detail {
            self.untold_pictures.note(event.t_us, *on, pixels);
        }
    }

    /// What was passed over, and the stalls again, which must not be missed in a long story.
    pub fn ending(&self) -> String {
        let mut lines = self.untold_pictures.ending();
        if self.untold_outages > 0 {
            let count = self.untold_outages;
            let _ =
                writeln!(lines, "\nOutages under the harvester: {count}. --timeline prints each.");
        }
        for stall in &self.stalls {
            let words =
                format!("No progress: {stall}, in a transaction that needs more than one charge.");
            let _ = writeln!(lines, "\n{}", self.paint(RED, words));
        }
        lines
    }

    /// A table of the histograms as they last were, if there were any.
    pub fn latencies(&self) -> String {
        if self.latencies.is_empty() {
            return String::new();
        }
        let title = "Latency in emulated µs";
        let columns = format!("{:>9} {:>10} {:>10} {:>10}", "samples", "p50", "p99", "max");
        let mut table = format!("\n{title:<35} {columns}\n");
        for ((name, metric), row) in &self.latencies {
            let metric = match metric {
                Metric::InterruptToHandler => "interrupt to handler",
                Metric::WakeToRun => "wake to run",
                Metric::FaultToRestart => "fault to restart",
                Metric::RunTime => "length of a run",
            };
            let _ = writeln!(table, "  {name:<12} {metric:<20} {row}");
        }
        table
    }

    fn paint(&self, color: &str, text: String) -> String {
        if self.colors { format!("\x1b[{color}m{text}\x1b[0m") } else { text }
    }
}

fn call(frame: &Frame) -> String {
    let file = frame.file.as_deref().filter(|_| frame.in_project);
    let mut text = format!("\n  in {}{}", frame.function, place(file, frame.line));
    if frame.repeats > 1 {
        let _ = write!(text, " ({} times)", frame.repeats);
    }
    if frame.omitted_after > 0 {
        let _ = write!(text, "\n  … {} more", frame.omitted_after);
    }
    text
}

fn place(file: Option<&str>, line: Option<u32>) -> String {
    match (file, line) {
        (Some(file), Some(line)) => format!(" at {file}:{line}"),
        (Some(file), None) => format!(" at {file}"),
        (None, _) => String::new(),
    }
}
