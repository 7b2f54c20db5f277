//! A board's supply and outages, and how its persistent tasks get on. Times are nanoseconds of board time.

use std::collections::BTreeMap;

use tussock_api::event::{Breaker, DeployStep, Detail, Event, PersistStep};
use tussock_api::power::{Harvester, Routine};

use super::series::Series;
use crate::state::format;

const OUTAGE_LIMIT: usize = 20_000;
const COMMIT_LIMIT: usize = 50_000;
/// A project has no more tasks than this.
const TASK_LIMIT: usize = 32;
/// A harvester's shorter outages would only make the board's picture flicker.
const VISIBLE_OUTAGE_US: u64 = 400_000;

/// A transaction that outages keep ending, as the board first reported it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stall {
    pub name: String,
    pub t_us: u64,
    /// The cause and the remedy.
    pub message: String,
    pub place: Option<(String, u32)>,
}

/// What one persistent task has done.
#[derive(Default)]
pub struct Progress {
    pub commits: Series<COMMIT_LIMIT>,
    /// The amounts are bytes.
    pub undos: Series<OUTAGE_LIMIT>,
    /// The amounts are bypassed transactions.
    pub replays: Series<OUTAGE_LIMIT>,
    pub stall: Option<Stall>,
}

#[derive(Default)]
pub struct Power {
    pub harvester: Option<Harvester>,
    /// Whether there is one, even if the event that described it is no longer kept.
    pub is_harvested: bool,
    /// Since when the switch has kept the board off.
    pub off_since: Option<u64>,
    /// Whether the board is without power, for long enough to show it.
    pub is_dark: bool,
    /// The amounts are lengths.
    pub outages: Series<OUTAGE_LIMIT>,
    pub tasks: BTreeMap<String, Progress>,
    supplied_us: u64,
    routine: Routine,
}

impl Power {
    /// Takes an event in, and says whether it is news, which what a harvester causes in every cycle is not.
    pub fn apply(&mut self, event: &Event) -> bool {
        let is_routine = self.routine.includes(event);
        let (t_us, name) = (event.t_us, &event.name);
        let time = t_us.saturating_mul(1000);
        match &event.detail {
            Detail::Supply { harvester } => {
                (self.harvester, self.is_harvested) = (*harvester, harvester.is_some());
                self.supplied_us = t_us;
            }
            Detail::Outage { length_us: None, .. } => {
                (self.off_since, self.is_dark) = (Some(time), true);
            }
            Detail::Outage { length_us: Some(length_us), by } => {
                self.outages.push(time, length_us.saturating_mul(1000));
                self.is_dark = *length_us >= VISIBLE_OUTAGE_US;
                match by {
                    Breaker::Switch => self.off_since = None,
                    Breaker::Harvester => self.is_harvested |= t_us > self.supplied_us,
                }
            }
            Detail::Boot { .. } => (self.off_since, self.is_dark) = (None, false),
            Detail::Commit => self.change(name, |task| {
                task.commits.push(time, 0);
                task.stall.take_if(|stall| stall.t_us <= t_us);
            }),
            Detail::Persist { step: PersistStep::Undone, count, .. } => {
                self.change(name, |task| task.undos.push(time, (*count).into()));
            }
            Detail::Persist { step: PersistStep::Replayed, count, .. } => {
                self.change(name, |task| task.replays.push(time, (*count).into()));
            }
            Detail::Persist { step: PersistStep::Stalled, message, file, line, .. } => {
                let (message, place) = (message.clone(), file.clone().zip(*line));
                if self.is_old_stall(event, &place) {
                    return false;
                }
                let stall = Stall { name: name.clone(), t_us, message, place };
                self.change(name, |task| task.stall = Some(stall));
                return true;
            }
            // The code that had stalled is gone.
            Detail::Deploy {
                step:
                    DeployStep::Replaced
                    | DeployStep::Restored
                    | DeployStep::Stopped
                    | DeployStep::Removed,
                ..
            } => drop(self.tasks.get_mut(name).map(|task| task.stall.take())),
            _ => {}
        }
        !is_routine
    }

    /// Whether the event repeats a task's stall, or has been overtaken by the commit that ended it.
    fn is_old_stall(&self, event: &Event, place: &Option<(String, u32)>) -> bool {
        self.tasks.get(&event.name).is_some_and(|task| {
            task.commits.last().is_some_and(|(time, _)| time / 1000 > event.t_us)
                || task.stall.as_ref().is_some_and(|stall| stall.place == *place)
        })
    }

    /// With the one that has not ended.
    pub fn outage_count(&self) -> u64 {
        self.outages.count + u64::from(self.off_since.is_some())
    }

    pub fn stalls(&self) -> Vec<Stall> {
        self.tasks.values().filter_map(|task| task.stall.clone()).collect()
    }

    /// What its harvester does, in a few words.
    pub fn harvest(&self) -> String {
        let cycle = self.harvester.and_then(|harvester| harvester.cycle().ok());
        cycle.map_or("On a harvester".into(), |cycle| format::sentence(&cycle.to_string()))
    }

    /// How long the board was without power from `start` to `end`.
    pub fn off_within(&self, start: u64, end: u64) -> u64 {
        let open = self.off_since.map_or(0, |since| end.saturating_sub(since.max(start)));
        self.outages.covered(start, end).saturating_add(open)
    }

    /// The outages in a stretch, in words, if it has any.
    pub fn describe(&self, start: u64, end: u64) -> Option<String> {
        let Some((time, length)) = self.outages.touching(start, end) else {
            let since = self.off_since.filter(|&since| since <= end)?;
            return Some(format!("Off since {:.6} s", since as f64 / 1e9));
        };
        let lasted = |nanos| format::duration(nanos as f64 / 1e3);
        Some(match self.outages.within(time, end) {
            (..2, _) => format!("Off for {} from {:.6} s", lasted(length), time as f64 / 1e9),
            (count, sum) => format!("{} outages, {} in all", format::count(count), lasted(sum)),
        })
    }

    fn change(&mut self, name: &str, change: impl FnOnce(&mut Progress)) {
        if self.tasks.len() < TASK_LIMIT && !self.tasks.contains_key(name) {
            self.tasks.insert(name.into(), Progress::default());
        }
        self.tasks.get_mut(name).map(change);
    }
}

pub fn describe_supply(harvester: Option<Harvester>) -> String {
    match harvester.map(Harvester::cycle) {
        Some(cycle) => format!("Harvester: {}", cycle.map_or_else(|why| why, |it| it.to_string())),
        None => "Steady supply".into(),
    }
}

impl Progress {
    /// Before this time, some of its marks have been dropped.
    pub fn kept_since(&self) -> u64 {
        self.commits.kept_since.max(self.undos.kept_since).max(self.replays.kept_since)
    }

    /// What it did in a stretch, in words, if it did anything.
    pub fn describe(&self, start: u64, end: u64) -> Option<String> {
        let (commits, _) = self.commits.within(start, end);
        let (undos, bytes) = self.undos.within(start, end);
        let (replays, bypassed) = self.replays.within(start, end);
        let parts = [
            (commits, "commit", String::new()),
            (undos, "undo", format!(" of {}", format::bytes(bytes))),
            (replays, "replay", format!(" with {} bypassed", format::count(bypassed))),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        let parts = parts.map(|(count, noun, rest)| format::counted(count, noun) + &rest);
        Some(Vec::from_iter(parts).join(", ")).filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use tussock_api::event::Reset;

    use super::*;
    use crate::state::dashboard::console::Filter;
    use crate::state::dashboard::timeline::MarkKind;
    use crate::state::dashboard::{Dashboard, event};

    fn step(step: PersistStep, count: u32) -> Detail {
        let (file, line) = (Some("tasks/a.rs".into()), Some(7));
        Detail::Persist { step, count, message: format!("{step:?} {count}"), file, line }
    }

    fn boot() -> Detail {
        Detail::Boot { build_id: "ab".into(), reset: Reset::PowerOn }
    }

    fn lines(dashboard: &Dashboard) -> Vec<String> {
        let (lines, _) = dashboard.console.tail(&Filter::default(), usize::MAX);
        lines.iter().map(|line| line.text.clone()).collect()
    }

    #[test]
    fn a_harvesters_cycles_are_counted_and_flood_neither_the_console_nor_the_marks() {
        let mut dashboard = Dashboard::default();
        let harvester = Some(Harvester::Period { on_us: 200, off_us: 800 });
        dashboard.apply(event(0, "a", step(PersistStep::Migrated, 0)));
        dashboard.apply(event(0, "kernel", Detail::Supply { harvester }));
        for cycle in 0..30_000 {
            let outage = Detail::Outage { length_us: Some(800), by: Breaker::Harvester };
            for (offset, name, detail) in [
                (0, "kernel", boot()),
                (10, "a", Detail::Switch { core: 0, ns: 0 }),
                (20, "a", step(PersistStep::Undone, 4)),
                (30, "a", step(PersistStep::Replayed, 2)),
                (40, "a", step(PersistStep::Stalled, 4 + cycle)),
                (200, "kernel", outage),
            ] {
                dashboard.apply(event(u64::from(cycle) * 1000 + offset, name, detail));
            }
        }
        let first_charge =
            ["Powered on, build ab", "Undone 4", "Replayed 2", "No progress: Stalled 4"];
        let supply = "Harvester: on for 200 µs, off for 800 µs";
        assert_eq!(lines(&dashboard), [&["Migrated 0", supply], &first_charge[..]].concat());
        assert_eq!(
            Vec::from_iter(dashboard.timeline.marks().map(|it| it.kind)),
            [MarkKind::Data, MarkKind::Reset]
        );

        let (power, task) = (&dashboard.power, &dashboard.power.tasks["a"]);
        assert_eq!(
            (power.outage_count(), task.undos.sum, task.replays.sum),
            (30_000, 120_000, 60_000)
        );
        assert_eq!(power.outages.within(0, u64::MAX).0, OUTAGE_LIMIT as u64);
        let (start, end) = (20_000_000_000, 20_002_000_000);
        assert_eq!(power.off_within(start, end), 1_600_000);
        assert_eq!(task.describe(start, end).unwrap(), "2 undos of 8 B, 2 replays with 4 bypassed");
        // The task ran until the power went, though no event of its own says so.
        assert_eq!(dashboard.timeline.lanes()[0].busy(start, end, end), 380_000);
    }

    #[test]
    fn the_switch_makes_one_outage_and_is_told_in_full() {
        let mut dashboard = Dashboard::default();
        let outage =
            |length_us| event(5, "kernel", Detail::Outage { length_us, by: Breaker::Switch });
        dashboard.apply(event(1, "led0", Detail::Pin { high: true }));
        dashboard.apply(outage(None));
        assert!(dashboard.power.is_dark && !dashboard.is_high("led0"));
        assert_eq!(
            (dashboard.power.outage_count(), dashboard.power.off_within(0, 9000)),
            (1, 4000)
        );
        dashboard.apply(outage(Some(2)));
        dashboard.apply(event(7, "kernel", boot()));
        dashboard.apply(event(8, "a", step(PersistStep::Replayed, 1)));
        assert_eq!(
            (dashboard.power.outage_count(), dashboard.power.off_within(0, 9000)),
            (1, 2000)
        );
        assert_eq!(dashboard.power.describe(6000, 6000).unwrap(), "Off for 2 µs from 0.000005 s");
        assert!(!dashboard.power.is_dark);
        assert_eq!(
            lines(&dashboard),
            ["Switched off", "The power was off for 2 µs", "Powered on, build ab", "Replayed 1"]
        );
    }

    #[test]
    fn a_stall_ends_with_a_later_commit_of_its_own_task_or_with_its_code() {
        let mut power = Power::default();
        let stalled = || step(PersistStep::Stalled, 4);
        let replaced =
            Detail::Deploy { step: DeployStep::Replaced, counter: 2, message: String::new() };
        for (t_us, name, detail, stalls) in [
            (10, "a", stalled(), 1),
            (11, "b", Detail::Commit, 1),
            (9, "a", Detail::Commit, 1),
            (20, "a", Detail::Commit, 0),
            (19, "a", stalled(), 0),
            (30, "a", stalled(), 1),
            (40, "a", replaced, 0),
        ] {
            power.apply(&event(t_us, name, detail));
            assert_eq!(power.stalls().len(), stalls, "at {t_us}");
        }
        for number in 0..100 {
            power.apply(&event(50, &format!("n{number}"), Detail::Commit));
        }
        assert_eq!(power.tasks.len(), TASK_LIMIT);
    }
}
