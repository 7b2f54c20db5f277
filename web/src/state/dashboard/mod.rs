//! What a board's events add up to. Every collection is bounded, since a board can send anything.

pub mod console;
pub mod faults;
pub mod handlers;
pub mod latency;
pub mod panel;
pub mod power;
pub mod rows;
pub mod series;
pub mod timeline;
pub mod viewport;

use std::collections::BTreeMap;

use tussock_api::event::{Activity, DeployStep, Detail, Event, LoadedTask, Metric, Role, WITHHELD};

use self::console::Console;
use self::faults::Faults;
use self::handlers::Handlers;
use self::latency::Histogram;
use self::panel::Panel;
use self::power::Power;
use self::timeline::Timeline;
use super::format;

/// The most tasks, pins, lanes or histograms that are kept. A project has at most 32 tasks.
const NAME_LIMIT: usize = 128;

/// What a task or handler last reported of itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub role: Role,
    pub priority: u32,
    pub cpu: f64,
    pub stack_used: u32,
    pub stack_size: u32,
    pub faults: u32,
    pub ended: bool,
}

/// One run of one board.
#[derive(Default)]
pub struct Dashboard {
    pub console: Console,
    pub timeline: Timeline,
    pub faults: Faults,
    pub handlers: Handlers,
    pub panel: Panel,
    pub power: Power,
    pub histograms: BTreeMap<(Metric, String), Histogram>,
    /// Bytes used, and bytes in all.
    pub heap: Option<(u32, u32)>,
    usage: BTreeMap<String, Usage>,
    pins: BTreeMap<String, bool>,
    missed: BTreeMap<String, u64>,
    /// When each task last started again after a fault.
    restarts: BTreeMap<String, u64>,
    /// When each task last ended. An exit can overtake the task's last report.
    exits: BTreeMap<String, u64>,
    /// The time of the latest summary, which can overtake the boot that came before it.
    summarised_us: u64,
    booted_us: Option<u64>,
    /// The events that were lost since then. It is absent if one loss was not counted.
    lost: Option<u64>,
}

impl Dashboard {
    pub fn apply(&mut self, event: Event) {
        if self.panel.apply(&event) {
            return;
        }
        let is_news = self.power.apply(&event);
        self.timeline.apply(&event);
        if is_news {
            self.console.apply(&event);
        }
        self.faults.apply(&event);
        self.handlers.apply(&event);
        if matches!(event.detail, Detail::Usage { .. } | Detail::Latency { .. }) {
            self.summarised_us = event.t_us;
        }
        let name = event.name;
        match event.detail {
            Detail::Boot { .. } => {
                (self.booted_us, self.lost) = (Some(event.t_us), Some(0));
                self.pins.clear();
                self.missed.clear();
                if event.t_us > self.summarised_us {
                    self.histograms.clear();
                    // Under a harvester the table would come and go with each charge.
                    if is_news {
                        self.usage.clear();
                    }
                }
            }
            Detail::Outage { .. } => self.pins.clear(),
            Detail::Supply { harvester: Some(_) } => self.usage.clear(),
            Detail::Usage { role, priority, cpu, stack_used, stack_size, faults } => {
                let ended = self.exits.get(&name).is_some_and(|&exit| exit >= event.t_us);
                let cpu = if ended { 0.0 } else { cpu };
                let usage = Usage { role, priority, cpu, stack_used, stack_size, faults, ended };
                insert_bounded(&mut self.usage, name, usage);
            }
            Detail::Restart { .. } => insert_bounded(&mut self.restarts, name, event.t_us),
            Detail::Exit | Detail::Deploy { step: DeployStep::Removed, .. } => {
                if let Some(usage) = self.usage.get_mut(&name) {
                    usage.ended = true;
                    usage.cpu = 0.0;
                }
                insert_bounded(&mut self.exits, name, event.t_us);
            }
            Detail::Latency { metric, count, p50_us, p99_us, max_us, buckets } if count > 0 => {
                let histogram = Histogram { count, p50_us, p99_us, max_us, buckets };
                insert_bounded(&mut self.histograms, (metric, name), histogram);
            }
            Detail::Missed { deadlines } => {
                let total = self.missed(&name).saturating_add(deadlines.into());
                insert_bounded(&mut self.missed, name, total);
            }
            Detail::Gap { lost, reason } if reason != WITHHELD => {
                self.lost = self.lost.zip(lost).map(|(all, more)| all.saturating_add(more));
            }
            Detail::Pin { high } => insert_bounded(&mut self.pins, name, high),
            Detail::Heap { used, size } => self.heap = Some((used, size)),
            _ => {}
        }
    }

    /// Notes that the server no longer keeps the events about here.
    pub fn skip(&mut self) {
        self.timeline.skip();
    }

    /// What the histograms cover, in sentences.
    pub fn coverage(&self) -> String {
        let Some(booted_us) = self.booted_us else { return "Since the last reset.".to_owned() };
        let lost = match self.lost {
            Some(0) => "No events were".to_owned(),
            Some(1) => "1 event was".to_owned(),
            Some(lost) => format!("{} events were", format::count(lost)),
            None => "Some events were".to_owned(),
        };
        format!("Since the reset at {} s. {lost} lost.", format::board_time(booted_us))
    }

    /// How many deadlines a task has missed since the board's last reset.
    pub fn missed(&self, task: &str) -> u64 {
        self.missed.get(task).copied().unwrap_or(0)
    }

    /// The microseconds since a running task was loaded or last restarted, if that is known.
    pub fn uptime_us(&self, task: &LoadedTask) -> Option<u64> {
        let since = task.since_us.filter(|_| task.activity == Activity::Running)?;
        let restarted = self.restarts.get(&task.name).copied().unwrap_or(0);
        Some(
            (self.timeline.now / 1000)
                .saturating_sub(since.max(restarted).max(self.booted_us.unwrap_or(0))),
        )
    }

    pub fn is_high(&self, pin: &str) -> bool {
        self.pins.get(pin).copied().unwrap_or(false)
    }

    /// Handlers, then tasks from the most urgent, then idle: the order in which they preempt.
    pub fn usage(&self) -> Vec<(&str, &Usage)> {
        let mut rows: Vec<_> =
            self.usage.iter().map(|(name, usage)| (name.as_str(), usage)).collect();
        rows.sort_by_key(|(_, usage)| rank(usage.role, usage.priority));
        rows
    }
}

fn rank(role: Role, priority: u32) -> (u8, std::cmp::Reverse<u32>) {
    let group = match role {
        Role::Handler => 0,
        Role::Task => 1,
        Role::Idle => 2,
    };
    (group, std::cmp::Reverse(priority))
}

fn insert_bounded<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: V) {
    if map.len() < NAME_LIMIT || map.contains_key(&key) {
        map.insert(key, value);
    }
}

#[cfg(test)]
pub(crate) fn event(t_us: u64, name: &str, detail: Detail) -> Event {
    Event { t_us, name: name.into(), detail }
}

/// What a board's times are measured by. A virtual board that calls a gateway has an agent, as a real one does.
pub fn clock_note(has_agent: bool, board_type: Option<&str>) -> &'static str {
    match has_agent && !board_type.is_some_and(|name| name.starts_with("virtual-")) {
        true => "By the board's own clock",
        false => "Emulated time, not hardware latency",
    }
}

#[cfg(test)]
mod tests {
    use tussock_api::event::Reset;

    use super::*;

    fn usage(role: Role, priority: u32) -> Detail {
        Detail::Usage { role, priority, cpu: 0.1, stack_used: 8, stack_size: 64, faults: 0 }
    }

    #[test]
    fn usage_is_listed_in_order_of_preemption() {
        let mut dashboard = Dashboard::default();
        dashboard.apply(event(0, "idle", usage(Role::Idle, 0)));
        dashboard.apply(event(0, "a-slow", usage(Role::Task, 1)));
        dashboard.apply(event(0, "urgent", usage(Role::Task, 9)));
        dashboard.apply(event(0, "timer", usage(Role::Handler, 0)));
        let names: Vec<_> = dashboard.usage().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["timer", "urgent", "a-slow", "idle"]);
    }

    #[test]
    fn a_task_has_ended_whether_its_exit_or_its_last_report_arrives_first() {
        let (report, exit) =
            (event(5, "main", usage(Role::Task, 1)), event(6, "main", Detail::Exit));
        for events in [[report.clone(), exit.clone()], [exit, report]] {
            let mut dashboard = Dashboard::default();
            events.into_iter().for_each(|event| dashboard.apply(event));
            assert!(dashboard.usage["main"].ended && dashboard.usage["main"].cpu == 0.0);
            dashboard.apply(event(7, "main", usage(Role::Task, 1)));
            assert!(!dashboard.usage["main"].ended);
        }
    }

    #[test]
    fn a_reset_puts_out_the_leds_and_forgets_the_tasks() {
        let mut dashboard = Dashboard::default();
        dashboard.apply(event(1, "led0", Detail::Pin { high: true }));
        dashboard.apply(event(2, "blink", usage(Role::Task, 1)));
        assert!(dashboard.is_high("led0"));
        let boot = Detail::Boot { build_id: "ab".into(), reset: Reset::Fault };
        dashboard.apply(event(3, "kernel", boot));
        assert!(!dashboard.is_high("led0"));
        assert!(dashboard.usage().is_empty());
        for (lost, words) in [(Some(0), "No"), (Some(3), "3"), (None, "Some"), (Some(1), "Some")] {
            dashboard.apply(event(4, "kernel", Detail::Gap { lost, reason: String::new() }));
            assert_eq!(
                dashboard.coverage(),
                format!("Since the reset at 0.000 s. {words} events were lost.")
            );
        }
    }

    #[test]
    fn missed_deadlines_add_up_and_push_no_other_mark_off_the_timeline() {
        let mut dashboard = Dashboard::default();
        dashboard.apply(event(0, "late", Detail::Restart { count: 1, recovery_us: 1.0 }));
        (0..5000).for_each(|t| dashboard.apply(event(t, "late", Detail::Missed { deadlines: 2 })));
        assert_eq!((dashboard.missed("late"), dashboard.missed("other")), (10_000, 0));
        assert!(dashboard.timeline.marks().any(|mark| mark.kind == timeline::MarkKind::Restart));
        assert!(dashboard.timeline.marks().count() < 5000);
    }

    #[test]
    fn a_board_that_invents_names_cannot_grow_the_page() {
        let mut dashboard = Dashboard::default();
        for number in 0..1000 {
            let name = format!("n{number}");
            dashboard.apply(event(number, &name, usage(Role::Task, 1)));
            dashboard.apply(event(number, &name, Detail::Pin { high: true }));
            dashboard.apply(event(number, &name, Detail::Switch { core: 0, ns: 0 }));
        }
        assert_eq!(dashboard.usage.len(), NAME_LIMIT);
        assert_eq!(dashboard.pins.len(), NAME_LIMIT);
        assert_eq!(dashboard.timeline.lanes().len(), NAME_LIMIT);
    }
}
