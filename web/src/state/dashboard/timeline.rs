//! When each task and handler ran. Times are nanoseconds of board time.
//!
//! A span carries the lane's running time before it, so the share of any stretch that a lane ran
//! takes two binary searches. Drawing costs the same however many spans are in view.

use std::collections::{BTreeMap, VecDeque};

use tussock_api::event::{DeployStep, Detail, Event, PersistStep, Reset, Role};

use super::{NAME_LIMIT, rank};

pub const SPAN_LIMIT: usize = 250_000;
const MARK_LIMIT: usize = 2_000;
const NESTING_LIMIT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    start: u64,
    end: u64,
    busy_before: u64,
}

pub struct Lane {
    pub name: String,
    /// A task has a lane on each core that it has run on.
    core: u8,
    pub role: Role,
    priority: u32,
    /// In order, and never overlapping.
    spans: VecDeque<Span>,
    running_since: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkKind {
    Fault,
    Restart,
    Reset,
    Missed,
    /// A loaded task was added, replaced, restored, stopped or removed.
    Deploy,
    /// Persistent data was formatted, migrated, reset, restored, emptied, lost or evicted.
    Data,
    /// Events were lost between [`Timeline::known_until`] and the mark's time.
    Gap,
}

#[derive(Debug, PartialEq)]
pub struct Mark {
    pub time: u64,
    pub name: String,
    pub kind: MarkKind,
}

struct Break {
    time: u64,
    /// Whether what ran last is known to have run until then.
    is_outage: bool,
}

#[derive(Default)]
struct Core {
    task: Option<usize>,
    handlers: Vec<usize>,
}

#[derive(Default)]
pub struct Timeline {
    pub now: u64,
    /// It changes whenever the picture may have.
    pub revision: u64,
    /// Spans before this time have been dropped to bound memory.
    pub kept_since: u64,
    marks: VecDeque<Mark>,
    /// Kept apart, since a late task makes them far faster than faults come.
    misses: VecDeque<Mark>,
    lanes: Vec<Lane>,
    /// The lane of every span, oldest first.
    ages: VecDeque<u8>,
    cores: BTreeMap<u8, Core>,
    last_transition: u64,
    /// Gaps, resets and outages that the transitions have not reached. They travel in separate messages.
    breaks: VecDeque<Break>,
    /// Whether the next boot ends an outage, which needs no mark.
    is_in_outage: bool,
    /// Whether the server no longer has what came before the next transition.
    skipped: bool,
}

impl Timeline {
    pub fn apply(&mut self, event: &Event) {
        let time = event.t_us.saturating_mul(1000);
        let exact = |ns: u16| time.saturating_add(ns.into());
        let name = &event.name;
        match event.detail {
            Detail::Switch { core, ns } => {
                let lane =
                    self.lane(name, core, if name == "idle" { Role::Idle } else { Role::Task });
                self.transition(core, exact(ns), |core| core.task = lane);
            }
            Detail::HandlerEnter { core, ns } => {
                let lane = self.lane(name, core, Role::Handler);
                self.transition(core, exact(ns), |core| {
                    core.handlers.extend(lane.filter(|_| core.handlers.len() < NESTING_LIMIT));
                });
            }
            Detail::HandlerExit { core, ns } => {
                let lane = self.lane(name, core, Role::Handler);
                self.transition(core, exact(ns), |core| core.handlers.retain(|&l| Some(l) != lane));
            }
            Detail::Usage { role, priority, .. } => {
                if self.lanes.iter().all(|lane| lane.name != *name) {
                    self.lane(name, 0, role);
                }
                for lane in self.lanes.iter_mut().filter(|lane| lane.name == *name) {
                    (lane.role, lane.priority) = (role, priority);
                }
            }
            Detail::Fault { .. } => self.mark(time, name, MarkKind::Fault),
            Detail::Restart { .. } => self.mark(time, name, MarkKind::Restart),
            Detail::Missed { .. } => self.mark(time, name, MarkKind::Missed),
            Detail::Deploy {
                step:
                    DeployStep::Confirmed
                    | DeployStep::Erasing
                    | DeployStep::Refused
                    | DeployStep::RolledBack,
                ..
            } => {}
            Detail::Deploy { .. } => self.mark(time, name, MarkKind::Deploy),
            Detail::Commit
            | Detail::Persist {
                step: PersistStep::Undone | PersistStep::Replayed | PersistStep::Stalled,
                ..
            } => {
                // A task's progress is drawn under its lane.
                if self.lanes.iter().all(|lane| lane.name != *name) {
                    self.lane(name, 0, Role::Task);
                }
            }
            Detail::Persist { step: PersistStep::Adopted, .. } => {}
            Detail::Persist { .. } => self.mark(time, name, MarkKind::Data),
            Detail::Outage { .. } => {
                self.is_in_outage = true;
                self.expect_break(Break { time, is_outage: true });
            }
            Detail::Boot { reset: Reset::PowerOn, .. } if self.is_in_outage => {
                self.is_in_outage = false;
                self.expect_break(Break { time, is_outage: false });
            }
            Detail::Boot { .. } => self.interrupt(time, name, MarkKind::Reset),
            Detail::Gap { .. } => self.interrupt(time, name, MarkKind::Gap),
            _ => {}
        }
        self.revision += 1;
        self.now = self.now.max(time).max(self.last_transition);
    }

    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.misses.iter().chain(&self.marks)
    }

    pub fn skip(&mut self) {
        self.skipped = true;
    }

    /// The last time before `time` at which anything is known to have started or stopped.
    pub fn known_until(&self, time: u64) -> u64 {
        let edges = self.lanes.iter().flat_map(|lane| {
            let begun = lane.spans.partition_point(|span| span.start < time);
            let span = lane.spans.get(begun.saturating_sub(1));
            [span.map(|span| span.start), span.map(|span| span.end), lane.running_since]
        });
        edges.flatten().filter(|&edge| edge < time).max().unwrap_or(0)
    }

    /// Core by core: handlers, then tasks from the most urgent, then idle.
    pub fn lanes(&self) -> Vec<&Lane> {
        let mut lanes: Vec<_> = self.lanes.iter().collect();
        lanes.sort_by_key(|lane| (lane.core, rank(lane.role, lane.priority), &lane.name));
        lanes
    }

    /// The lane's name, after its core's number once the board has shown more than one core.
    pub fn label(&self, lane: &Lane) -> String {
        let has_cores = self.lanes.iter().any(|lane| lane.core != 0);
        if has_cores { format!("{} · {}", lane.core, lane.name) } else { lane.name.clone() }
    }

    fn lane(&mut self, name: &str, core: u8, role: Role) -> Option<usize> {
        let known = self.lanes.iter().position(|lane| lane.name == name && lane.core == core);
        if known.is_some() || self.lanes.len() == NAME_LIMIT {
            return known;
        }
        let (name, spans) = (name.into(), VecDeque::new());
        self.lanes.push(Lane { name, core, role, priority: 0, spans, running_since: None });
        Some(self.lanes.len() - 1)
    }

    /// Only the innermost handler of a core runs, or its task when there is none.
    fn transition(&mut self, core: u8, time: u64, change: impl FnOnce(&mut Core)) {
        if std::mem::take(&mut self.skipped) {
            self.interrupt(time, "kernel", MarkKind::Gap);
        }
        while let Some(reached) = self.breaks.pop_front_if(|it| it.time <= time) {
            // Nothing is known of what ran between the last transition and a gap or a reset.
            let end = if reached.is_outage { reached.time } else { self.last_transition };
            (0..self.lanes.len()).for_each(|lane| self.stop(lane, end));
            self.cores.clear();
        }
        let running = |core: &Core| core.handlers.last().copied().or(core.task);
        let core = self.cores.entry(core).or_default();
        let before = running(core);
        change(core);
        let after = running(core);
        self.last_transition = self.last_transition.max(time);
        if before != after {
            before.inspect(|&lane| self.stop(lane, time));
            if let Some(lane) = after.map(|index| &mut self.lanes[index]) {
                let earliest = lane.spans.back().map_or(0, |span| span.end);
                lane.running_since.get_or_insert(time.max(earliest));
            }
        }
    }

    fn stop(&mut self, index: usize, time: u64) {
        let lane = &mut self.lanes[index];
        let Some(start) = lane.running_since.take().filter(|&start| start < time) else { return };
        let busy_before = lane.spans.back().map_or(0, |s| s.busy_before + (s.end - s.start));
        lane.spans.push_back(Span { start, end: time, busy_before });
        self.ages.push_back(index as u8);
        if self.ages.len() > SPAN_LIMIT
            && let Some(oldest) = self.ages.pop_front()
        {
            let spans = &mut self.lanes[usize::from(oldest)].spans;
            self.kept_since = self.kept_since.max(spans.pop_front().map_or(0, |span| span.end));
            if spans.capacity() > 4 * spans.len() {
                spans.shrink_to(2 * spans.len());
            }
        }
    }

    fn interrupt(&mut self, time: u64, name: &str, kind: MarkKind) {
        self.expect_break(Break { time, is_outage: false });
        self.mark(time, name, kind);
    }

    fn expect_break(&mut self, coming: Break) {
        if coming.time > self.last_transition && self.breaks.len() < MARK_LIMIT {
            self.breaks.push_back(coming);
        }
    }

    /// How far the runs that have not ended are known to reach.
    pub fn running_until(&self) -> u64 {
        self.breaks.iter().find(|it| it.is_outage).map_or(self.now, |outage| outage.time)
    }

    fn mark(&mut self, time: u64, name: &str, kind: MarkKind) {
        let marks = if kind == MarkKind::Missed { &mut self.misses } else { &mut self.marks };
        if marks.len() == MARK_LIMIT {
            marks.pop_front();
        }
        marks.push_back(Mark { time, name: name.into(), kind });
    }
}

impl Lane {
    /// How long the lane ran from `start` to `end`, if the board has reported as far as `now`.
    pub fn busy(&self, start: u64, end: u64, now: u64) -> u64 {
        let open =
            self.running_since.map_or(0, |since| end.min(now).saturating_sub(since.max(start)));
        self.busy_until(end).saturating_sub(self.busy_until(start)) + open
    }

    fn busy_until(&self, time: u64) -> u64 {
        let begun = self.spans.partition_point(|span| span.start < time);
        let span = self.spans.get(begun.saturating_sub(1));
        span.map_or(0, |span| span.busy_before + span.end.min(time).saturating_sub(span.start))
    }

    /// The start and end of the first finished run that touches the stretch.
    pub fn run_within(&self, start: u64, end: u64) -> Option<(u64, u64)> {
        let span = self.spans.get(self.spans.partition_point(|span| span.end < start))?;
        (span.start <= end).then_some((span.start, span.end))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::state::dashboard::event;

    const SWITCH: Detail = Detail::Switch { core: 0, ns: 0 };
    const ENTER: Detail = Detail::HandlerEnter { core: 0, ns: 0 };
    const EXIT: Detail = Detail::HandlerExit { core: 0, ns: 0 };
    const GAP: Detail = Detail::Gap { lost: None, reason: String::new() };

    fn timeline<'a>(events: impl IntoIterator<Item = (u64, &'a str, Detail)>) -> Timeline {
        let mut timeline = Timeline::default();
        events.into_iter().for_each(|(t, name, detail)| timeline.apply(&event(t, name, detail)));
        timeline
    }

    fn busy_us(timeline: &Timeline, name: &str, start: u64, end: u64) -> u64 {
        let lane = timeline.lanes.iter().find(|lane| lane.name == name).unwrap();
        lane.busy(start * 1000, end * 1000, timeline.now) / 1000
    }

    #[test]
    fn nested_handlers_take_their_time_from_what_they_interrupt() {
        let timeline = timeline([
            (0, "work", SWITCH),
            (10, "timer", ENTER),
            (12, "uart", ENTER),
            (13, "uart", EXIT),
            (15, "timer", EXIT),
            (20, "idle", SWITCH),
            (50, "kernel", Detail::Heap { used: 0, size: 1 }),
        ]);
        let busy = ["work", "timer", "uart", "idle"].map(|name| busy_us(&timeline, name, 0, 100));
        assert_eq!(busy, [15, 4, 1, 30]);
        assert_eq!(busy_us(&timeline, "work", 8, 17), 4);
    }

    #[test]
    fn nothing_runs_in_a_gap_even_if_it_is_announced_early() {
        let timeline = timeline([
            (90, "kernel", GAP),
            (0, "work", SWITCH),
            (10, "idle", SWITCH),
            (90, "work", SWITCH),
            (95, "idle", SWITCH),
        ]);
        assert_eq!(busy_us(&timeline, "idle", 0, 95), 0);
        assert_eq!(busy_us(&timeline, "work", 0, 95), 15);
        assert_eq!(timeline.known_until(timeline.marks[0].time), 10_000);
    }

    #[test]
    fn a_deploy_is_marked_where_a_task_changes() {
        let deploy = |step| Detail::Deploy { step, counter: 2, message: String::new() };
        let timeline = timeline([
            (5, "kernel", deploy(DeployStep::Erasing)),
            (10, "display", deploy(DeployStep::Replaced)),
            (20, "display", deploy(DeployStep::RolledBack)),
            (30, "display", deploy(DeployStep::Restored)),
            (40, "kernel", deploy(DeployStep::Confirmed)),
        ]);
        let mark = |time| Mark { time, name: "display".into(), kind: MarkKind::Deploy };
        assert_eq!(timeline.marks, [10_000, 30_000].map(mark));
    }

    #[test]
    fn a_long_run_drops_its_oldest_spans_and_says_since_when() {
        let count = SPAN_LIMIT as u64 + 101;
        let timeline = timeline((0..count).map(|t| (t, ["a", "b"][t as usize % 2], SWITCH)));
        assert_eq!(timeline.lanes.iter().map(|lane| lane.spans.len()).sum::<usize>(), SPAN_LIMIT);
        assert_eq!(timeline.kept_since, 100_000);
        assert_eq!(busy_us(&timeline, "a", 0, 200), 50);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_order_of_events_makes_a_lane_more_than_fully_busy(
            steps in prop::collection::vec((0..200u64, 0..3usize, 0..4usize, 0..2u8), 0..60),
            start in 0..200_000u64,
            width in 0..200_000u64,
        ) {
            let timeline = timeline(steps.into_iter().map(|(t, name, kind, core)| {
                let details = [
                    Detail::Switch { core, ns: 7 },
                    Detail::HandlerEnter { core, ns: 0 },
                    Detail::HandlerExit { core, ns: 999 },
                    GAP,
                ];
                (t, ["a", "b", "c"][name], details[kind].clone())
            }));
            for lane in timeline.lanes() {
                prop_assert!(lane.busy(start, start + width, timeline.now) <= width);
            }
        }
    }

    #[test]
    fn each_core_has_lanes_of_its_own() {
        let mut timeline = Timeline::default();
        for (t_us, name, core) in
            [(0, "a", 0), (0, "idle", 1), (4, "idle", 0), (4, "a", 1), (10, "idle", 1)]
        {
            timeline.apply(&Event {
                t_us,
                name: name.into(),
                detail: Detail::Switch { core, ns: 0 },
            });
        }
        let busy = |lane: &&Lane| (timeline.label(lane), lane.busy(0, 10_000, 10_000));
        let lanes: Vec<_> = timeline.lanes().iter().map(busy).collect();
        let expected = [("0 · a", 4000), ("0 · idle", 6000), ("1 · a", 6000), ("1 · idle", 4000)];
        assert_eq!(lanes, expected.map(|(label, busy)| (label.to_owned(), busy)));
    }
}
