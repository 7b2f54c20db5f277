//! Sums one run's events into samples. No sample spans a change of what the board runs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tussock_api::event::{DeployStep, Detail, Event, Metric, Role, Standing};

use super::histogram::Histogram;
use super::samples::{Sample, Totals};
use crate::debt::Debt;

const SECOND_US: u64 = 1_000_000;
/// A board's erase stalls it for up to two seconds, and the next summary tells of that.
const ERASE_US: u64 = 3 * SECOND_US;
/// Far more than a board has room for, so only one that invents names loses any.
const COMPONENTS: usize = 64;
/// The same for all that a run has ever had.
const NAMES: usize = 256;
/// Board time is the board's to claim, so the server's own clock limits its rows. Past that, samples get longer.
const ROW_TIME: Duration = Duration::from_millis(25);
const ROW_BURST: Duration = Duration::from_secs(10);
const MOST_MISSED: u64 = u32::MAX as u64;

#[derive(Default)]
pub struct Tally {
    /// The board times of the stretch that is being summed.
    stretch: Option<(u64, u64)>,
    totals: BTreeMap<String, Totals>,
    /// The last order, and whether the board has gone back from it.
    order: Option<(u32, bool)>,
    disturbed_until_us: u64,
    /// A board's histograms count from its boot or from their owner's start, so only their growth is news.
    meters: BTreeMap<String, Meter>,
    has_seen_boot: bool,
    /// A loaded task has that name, so the kernel has no task `gateway`.
    has_own_gateway: bool,
    names: BTreeSet<String>,
    /// Each row costs `ROW_TIME`.
    debt: Debt,
}

#[derive(Default)]
struct Meter {
    metric: Option<Metric>,
    last: Histogram,
}

impl Tally {
    pub fn take(&mut self, events: &[Event], mut seconds: u64) -> Vec<Sample> {
        let mut samples = Vec::new();
        for event in events {
            let (_, end) = self.stretch.get_or_insert((event.t_us, event.t_us));
            *end = event.t_us.max(*end);
            if let Detail::Installed(installed) = &event.detail {
                let order = (installed.counter, installed.standing == Standing::RolledBack);
                if self.order.is_some_and(|old| old != order) && self.debt.left() < 2 * ROW_BURST {
                    samples.extend(self.cut());
                }
                self.order = Some(order);
                self.has_own_gateway = installed.tasks.iter().any(|task| task.name == "gateway");
            }
            if matches!(event.detail, Detail::Fault { .. }) {
                seconds = 1;
            }
            self.count(event);
        }
        if self.stretch.is_some_and(|(start, end)| end - start >= seconds * SECOND_US)
            && self.debt.left() < ROW_BURST
        {
            samples.extend(self.cut());
        }
        samples
    }

    fn count(&mut self, Event { t_us, name, detail }: &Event) {
        match detail {
            Detail::Boot { .. } => (self.meters, self.has_seen_boot) = (BTreeMap::new(), true),
            // A board has not proved itself for the time that it was off.
            Detail::Outage { length_us: Some(length), .. } => {
                self.stretch = self.stretch.map(|(start, end)| (start + length, end + length));
            }
            Detail::Deploy { step: DeployStep::Erasing, .. } => {
                self.disturbed_until_us = t_us.saturating_add(ERASE_US)
            }
            Detail::Deploy { step: DeployStep::Removed, .. } => drop(self.meters.remove(name)),
            Detail::Deploy { step, .. }
                if super::moments::starts_afresh(*step) && self.meters.len() < COMPONENTS =>
            {
                self.meters.insert(name.clone(), Meter::default());
            }
            Detail::Usage { role: Role::Task | Role::Handler, .. } => self.change(name, |_| {}),
            Detail::Fault { .. } => self.change(name, |totals| totals.faults += 1),
            Detail::Restart { .. } => self.change(name, |totals| totals.restarts += 1),
            Detail::Missed { deadlines } => {
                self.change(name, |totals| {
                    totals.missed = MOST_MISSED.min(totals.missed + u64::from(*deadlines))
                });
            }
            // The kernel's task of that name has the lowest priority, and waits for the loader in each update.
            Detail::Latency { .. } if name == "gateway" && !self.has_own_gateway => {}
            Detail::Latency { metric, buckets, .. } if *metric != Metric::FaultToRestart => {
                self.measure(name, *metric, Histogram::of(buckets));
            }
            _ => {}
        }
    }

    fn measure(&mut self, name: &str, metric: Metric, now: Histogram) {
        let earlier = match self.meters.get(name) {
            // A handler that has both is judged by the one that its code decides.
            Some(meter) if meter.metric > Some(metric) => return,
            Some(meter) if meter.metric.is_none_or(|old| old == metric) => Some(meter.last.clone()),
            None if self.meters.len() >= COMPONENTS => return,
            _ => self.has_seen_boot.then(Histogram::default),
        };
        if let Some(earlier) = earlier {
            self.change(name, |totals| totals.latency.add_growth(&earlier, &now));
        }
        self.meters.insert(name.to_owned(), Meter { metric: Some(metric), last: now });
    }

    fn change(&mut self, name: &str, change: impl FnOnce(&mut Totals)) {
        let is_known = self.names.contains(name)
            || self.names.len() < NAMES && self.names.insert(name.to_owned());
        // The loader is the kernel's, and is slow by design.
        if is_known
            && name != "loader"
            && (self.totals.len() < COMPONENTS || self.totals.contains_key(name))
        {
            change(self.totals.entry(name.to_owned()).or_default());
        }
    }

    fn cut(&mut self) -> Vec<Sample> {
        let Some((start, end)) = self.stretch else { return Vec::new() };
        self.stretch = Some((end, end));
        self.debt.add(ROW_TIME * self.totals.len() as u32);
        let sample = |(component, totals)| Sample {
            component,
            counter: self.order.map(|(counter, _)| counter),
            is_disturbed: start < self.disturbed_until_us,
            totals: Totals { seconds: (end - start) as f64 / 1e6, ..totals },
        };
        std::mem::take(&mut self.totals).into_iter().map(sample).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn event(seconds: u64, mut detail: Value) -> Event {
        (detail["t_us"], detail["name"]) = (json!(seconds * SECOND_US), json!("motor"));
        serde_json::from_str(&detail.to_string()).unwrap()
    }

    fn latency(seconds: u64, count: u32) -> Event {
        let buckets = json!([{ "from_us": 0, "to_us": 10, "count": count }]);
        let detail = json!({ "kind": "latency", "metric": "wake-to-run", "count": count, "p50_us": 10, "p99_us": 10, "max_us": 10, "buckets": buckets });
        event(seconds, detail)
    }

    fn installed(seconds: u64, counter: u32) -> Event {
        let detail = json!({ "kind": "installed", "counter": counter, "standing": "confirmed", "key_id": 0, "abi": 1, "tasks": [] });
        event(seconds, detail)
    }

    fn step(seconds: u64, step: &str) -> Event {
        event(seconds, json!({ "kind": "deploy", "step": step, "counter": 2, "message": "" }))
    }

    fn summary(samples: Vec<Sample>) -> Vec<(Option<u32>, f64, u64)> {
        samples
            .iter()
            .map(|it| (it.counter, it.totals.seconds, it.totals.latency.samples()))
            .collect()
    }

    #[test]
    fn what_came_before_the_server_joined_is_not_counted_and_a_new_version_counts_from_nothing() {
        let mut tally = Tally::default();
        assert!(
            tally.take(&[installed(100, 1), latency(100, 5000), latency(110, 5010)], 60).is_empty()
        );
        let update = [step(120, "replaced"), installed(120, 2), latency(121, 7000)];
        assert_eq!(summary(tally.take(&update, 1)), [(Some(1), 20.0, 10), (Some(2), 1.0, 7000)]);
        assert_eq!(summary(tally.take(&[latency(181, 7003)], 60)), [(Some(2), 60.0, 3)]);
    }

    #[test]
    fn the_seconds_after_an_erase_are_marked() {
        let mut tally = Tally::default();
        tally.take(&[latency(0, 1), step(0, "erasing")], 60);
        let marks = [2, 4, 6].map(|at| tally.take(&[latency(at, at as u32)], 1)[0].is_disturbed);
        assert_eq!(marks, [true, true, false]);
    }

    #[test]
    fn a_board_that_invents_names_and_hours_gets_few_rows() {
        let missed = event(0, json!({ "kind": "missed", "deadlines": 1 }));
        let mut tally = Tally::default();
        let rows = (0..2000).flat_map(|hour| {
            let event = |n| Event {
                name: format!("task{}", hour % 9 * 100 + n),
                t_us: hour * 3600 * SECOND_US,
                ..missed.clone()
            };
            tally.take(&Vec::from_iter((0..100).map(event)), 60)
        });
        let names = Vec::from_iter(rows.map(|sample| sample.component));
        assert!((COMPONENTS..5000).contains(&names.len()), "{}", names.len());
        assert!(BTreeSet::from_iter(names).len() <= NAMES);
    }

    #[test]
    fn the_latency_of_the_kernels_gateway_is_not_counted() {
        let samples = |name: &str| {
            let events = [step(0, "added"), latency(1, 5), latency(9, 7)];
            let events = events.map(|event| Event { name: name.into(), ..event });
            let taken = Tally::default().take(&events, 1);
            taken.iter().map(|it| it.totals.latency.samples()).sum::<u64>()
        };
        assert_eq!((samples("motor"), samples("gateway")), (7, 0));
    }
}
