//! Faults, grouped by task, cause and place, so that a crash loop is one entry that stays still.

use tussock_api::event::{Cause, Detail, Event, Frame, Outcome};

const GROUP_LIMIT: usize = 50;

/// Every fault of one task with one cause at one place. The details are those of the latest.
#[derive(Clone, Debug, PartialEq)]
pub struct FaultGroup {
    /// The position of the group's first fault among all faults.
    pub number: u64,
    pub name: String,
    pub cause: Cause,
    pub place: Option<(String, u32)>,
    pub count: u64,
    pub t_us: u64,
    pub message: String,
    pub outcome: Outcome,
    pub backtrace: Vec<Frame>,
    /// Whether an eBPF handler failed, which ends only one run of it.
    pub is_of_bpf: bool,
    /// Absent until the task has started again.
    pub recovery_us: Option<f64>,
}

#[derive(Default)]
pub struct Faults {
    /// In order of first occurrence.
    pub groups: Vec<FaultGroup>,
    pub total: u64,
}

impl Faults {
    pub fn apply(&mut self, event: &Event) {
        match &event.detail {
            Detail::Fault { cause, outcome, message, file, line, backtrace, input } => {
                self.record(FaultGroup {
                    number: self.total,
                    name: event.name.clone(),
                    cause: *cause,
                    place: file.clone().zip(*line),
                    count: 1,
                    t_us: event.t_us,
                    message: message.clone(),
                    outcome: *outcome,
                    backtrace: backtrace.clone(),
                    is_of_bpf: input.is_some(),
                    recovery_us: None,
                });
            }
            Detail::Restart { recovery_us, .. } => {
                let of_task = self.groups.iter_mut().filter(|group| group.name == event.name);
                if let Some(group) = of_task.max_by_key(|group| group.t_us) {
                    group.recovery_us.get_or_insert(*recovery_us);
                }
            }
            _ => {}
        }
    }

    fn record(&mut self, fault: FaultGroup) {
        self.total += 1;
        let same = |group: &&mut FaultGroup| {
            group.name == fault.name && group.cause == fault.cause && group.place == fault.place
        };
        if let Some(group) = self.groups.iter_mut().find(same) {
            *group = FaultGroup { number: group.number, count: group.count + 1, ..fault };
            return;
        }
        if self.groups.len() == GROUP_LIMIT {
            let stalest = (0..GROUP_LIMIT).min_by_key(|&index| self.groups[index].t_us);
            self.groups.remove(stalest.unwrap_or(0));
        }
        self.groups.push(fault);
    }
}

pub fn cause_title(cause: Cause) -> &'static str {
    match cause {
        Cause::Panic => "Panic",
        Cause::StackOverflow => "Stack overflow",
        Cause::Memory => "Memory fault",
        Cause::Budget => "Over budget",
    }
}

/// The cause and the board's message on one line, saying the cause only once.
pub fn describe_cause(cause: Cause, message: &str) -> String {
    let title = cause_title(cause);
    match message.split_at_checked(title.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(title) => format!("{title}{rest}"),
        _ if message.is_empty() => title.into(),
        _ => format!("{title}: {message}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::dashboard::event;

    fn fault(t_us: u64, name: &str, line: u32) -> Event {
        let detail = Detail::Fault {
            cause: Cause::Panic,
            outcome: Outcome::Restart,
            message: format!("at {t_us}"),
            file: Some("src/main.rs".into()),
            line: Some(line),
            backtrace: Vec::new(),
            input: None,
        };
        event(t_us, name, detail)
    }

    #[test]
    fn a_crash_loop_is_one_group_with_the_latest_details() {
        let mut faults = Faults::default();
        for t_us in 1..=3 {
            faults.apply(&fault(t_us, "parser", 7));
        }
        let [group] = &faults.groups[..] else { panic!("{:?}", faults.groups) };
        assert_eq!((group.number, group.count, group.message.as_str()), (0, 3, "at 3"));
    }

    #[test]
    fn a_restart_belongs_to_the_latest_fault_of_its_own_task() {
        let mut faults = Faults::default();
        faults.apply(&fault(1, "parser", 7));
        faults.apply(&fault(2, "parser", 9));
        faults.apply(&fault(3, "other", 9));
        faults.apply(&event(4, "parser", Detail::Restart { count: 1, recovery_us: 80.0 }));
        let recoveries: Vec<_> = faults.groups.iter().map(|group| group.recovery_us).collect();
        assert_eq!(recoveries, [None, Some(80.0), None]);
    }

    #[test]
    fn past_the_limit_the_group_that_has_been_quiet_longest_goes() {
        let mut faults = Faults::default();
        for line in 0..GROUP_LIMIT as u32 {
            faults.apply(&fault(line.into(), "parser", line));
        }
        faults.apply(&fault(100, "parser", 0));
        faults.apply(&fault(101, "parser", 999));
        let lines: Vec<_> = faults.groups.iter().flat_map(|group| group.place.clone()).collect();
        assert_eq!((lines.len(), lines[0].1, lines[1].1), (GROUP_LIMIT, 0, 2));
    }

    #[test]
    fn a_cause_is_said_once() {
        let overflow = |message| describe_cause(Cause::StackOverflow, message);
        assert_eq!(overflow("stack overflow in f"), "Stack overflow in f");
        assert_eq!(overflow("needs 8 bytes"), "Stack overflow: needs 8 bytes");
        assert_eq!(overflow(""), "Stack overflow");
    }
}
