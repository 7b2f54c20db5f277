//! Holds a run's events against what a scenario expects.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tussock_api::event::{Detail, Event, PersistStep};

use crate::pattern::kind_of;
use crate::{Action, Expectation, Scenario, words};

/// Inputs are timed from power-on and events by the kernel's clock, which starts up to this much later. So the
/// answer to an input can seem to come before it.
const CLOCK_LAG: Duration = Duration::from_millis(5);
/// How many other events are told in place of one that did not come.
const EXAMPLES: usize = 3;

/// An expectation that did not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmet {
    /// Where its step starts.
    pub line: u32,
    /// What was expected and what was seen, in plain sentences on one line.
    pub words: String,
}

/// It keeps a few words for each expectation, however many events there are.
pub struct Judge {
    tallies: Vec<Tally>,
    now: Duration,
    /// The pins that are high. A board also reports an LED that is switched to what it was.
    high: BTreeMap<String, bool>,
    first_fault: Option<(Duration, String)>,
}

struct Tally {
    wanted: Expectation,
    /// Its times, on the kernel's clock.
    from: Duration,
    until: Duration,
    count: u32,
    first: Option<String>,
    /// The last match before its time, and the first after it.
    early: Option<Duration>,
    late: Option<Duration>,
    /// Events of its kind and in its time that did not match.
    others: Vec<String>,
    has_more_others: bool,
}

impl Judge {
    pub fn new(scenario: &Scenario) -> Self {
        let inputs =
            BTreeSet::from_iter(scenario.steps.iter().flat_map(|step| match step.action {
                Action::Press { hold, .. } => vec![step.at, step.at + hold],
                Action::Type(_) | Action::Signal(_) | Action::Sensor(_) => vec![step.at],
                Action::Deploy(_) | Action::PowerCut(_) | Action::Harvester(_) => Vec::new(),
            }));
        let edge = |time: Duration| match inputs.contains(&time) {
            true => time.saturating_sub(CLOCK_LAG),
            false => time,
        };
        let tally = |wanted: &Expectation| {
            let from = edge(wanted.from);
            let end = |until| if edge(until) > from { edge(until) } else { until };
            Tally {
                wanted: wanted.clone(),
                from,
                until: wanted.until.map_or(Duration::MAX, end),
                count: 0,
                first: None,
                early: None,
                late: None,
                others: Vec::new(),
                has_more_others: false,
            }
        };
        let tallies = scenario.expectations.iter().map(tally).collect();
        Judge { tallies, now: Duration::ZERO, high: BTreeMap::new(), first_fault: None }
    }

    pub fn observe(&mut self, event: &Event) {
        let time = Duration::from_micros(event.t_us);
        self.now = self.now.max(time);
        match event.detail {
            Detail::Boot { .. } => self.high.clear(),
            Detail::Pin { high }
                if self.high.insert(event.name.clone(), high).unwrap_or(false) == high =>
            {
                return;
            }
            Detail::Fault { .. } | Detail::Persist { step: PersistStep::Stalled, .. } => {
                self.first_fault.get_or_insert_with(|| (time, words::happened(event)));
            }
            _ => {}
        }
        let json = LazyCell::new(|| serde_json::to_value(event).expect("every key is a string"));
        let kind = kind_of(event);
        for tally in self.tallies.iter_mut().filter(|it| it.wanted.pattern.kind == kind) {
            tally.add(event, time, tally.wanted.pattern.matches(&event.name, &json));
        }
    }

    /// Whether every expectation holds, whatever the board does from here on.
    pub fn has_passed(&self) -> bool {
        self.tallies
            .iter()
            .all(|it| it.holds() && (it.wanted.most.is_none() || self.now > it.until))
    }

    /// Those that did not hold in a run of that length.
    pub fn conclude(self, length: Duration) -> Vec<Unmet> {
        let mut fault = self.first_fault;
        let unmet = self.tallies.iter().filter_map(|tally| {
            let Expectation { line, from, until, ref pattern, least, most } = tally.wanted;
            let is_cut_short = until.unwrap_or(from) > length;
            let seen = match most {
                Some(0) if tally.count > 0 => format!("but {}", tally.first.as_ref()?),
                Some(most) if tally.count > most => {
                    format!("but that happened {}", words::times(tally.count))
                }
                None if tally.holds() => return None,
                _ if is_cut_short => format!("but the run ended at {}", words::time(length)),
                _ if tally.holds() => return None,
                _ => tally.shortfall(),
            };
            let mut words = format!("{}, {seen}.", words::expected(&tally.wanted));
            // A crash or a stall is the likely reason that something did not come.
            let may_explain = |(time, _): &mut (Duration, String)| {
                tally.count < least && pattern.kind != "fault" && *time <= tally.until
            };
            if let Some((_, crash)) = fault.take_if(may_explain) {
                words += &format!(" This may be why: {crash}.");
            }
            Some(Unmet { line, words })
        });
        unmet.collect()
    }
}

impl Tally {
    fn add(&mut self, event: &Event, time: Duration, matches: bool) {
        match (matches, (self.from..=self.until).contains(&time)) {
            (true, true) => {
                self.count = self.count.saturating_add(1);
                self.first.get_or_insert_with(|| words::happened(event));
            }
            (true, false) if time < self.from => self.early = Some(time),
            (true, false) => self.late = self.late.or(Some(time)),
            (false, true) if self.others.len() < EXAMPLES => {
                self.others.push(words::happened(event))
            }
            (false, true) => self.has_more_others = true,
            (false, false) => {}
        }
    }

    fn holds(&self) -> bool {
        (self.wanted.least..=self.wanted.most.unwrap_or(u32::MAX)).contains(&self.count)
    }

    /// What there was in place of enough matches.
    fn shortfall(&self) -> String {
        let elsewhere = [(self.early, "too early"), (self.late, "too late")];
        let elsewhere =
            elsewhere.map(|(at, flaw)| Some(format!("at {} ({flaw})", words::time(at?))));
        let elsewhere = Vec::from_iter(elsewhere.into_iter().flatten());
        if self.count > 0 {
            format!("but that happened only {}", words::times(self.count))
        } else if !elsewhere.is_empty() {
            format!("but that happened {}", elsewhere.join(" and "))
        } else if !self.others.is_empty() {
            let more = if self.has_more_others { ", and so on" } else { "" };
            format!("but that did not happen. Instead, {}{more}", self.others.join(", "))
        } else if self.wanted.pattern.kind == "log" {
            "but nothing was printed".to_owned()
        } else {
            "but that did not happen".to_owned()
        }
    }
}
