//! Remembers a run's last events, so that a fault is kept with what led to it.

use std::collections::{BTreeMap, VecDeque};

use tussock_api::event::{DeployStep, Detail, Event};
use tussock_api::limits::FAULT_GROUPS;
use tussock_update::MAX_TASKS;

use super::faults::Fault;

/// They are counted apart, so that a busy timeline does not push out the logs.
const STORY_EVENTS: usize = 40;
const TIMELINE_EVENTS: usize = 100;

pub struct Moments {
    firmware: String,
    /// The hash of each loaded component. One that has just been replaced has none until the board lists it.
    hashes: BTreeMap<String, Option<String>>,
    story: VecDeque<Event>,
    timeline: VecDeque<Event>,
    /// Faults whose version is not known yet: a new task may fail before the loader has had its turn to report.
    held: Vec<Fault>,
}

/// Whether the step starts a component that may be another version than before.
pub fn starts_afresh(step: DeployStep) -> bool {
    matches!(
        step,
        DeployStep::Added | DeployStep::Replaced | DeployStep::Moved | DeployStep::Restored
    )
}

impl Moments {
    pub fn new(firmware: String) -> Self {
        let (story, timeline) = Default::default();
        Moments { firmware, hashes: BTreeMap::new(), story, timeline, held: Vec::new() }
    }

    pub fn take(&mut self, events: &[Event]) -> Vec<Fault> {
        let mut faults = Vec::new();
        for event in events {
            match &event.detail {
                Detail::Deploy { step, .. }
                    if starts_afresh(*step) && self.hashes.len() < 2 * MAX_TASKS =>
                {
                    self.hashes.insert(event.name.clone(), None);
                }
                Detail::Installed(installed) => {
                    let tasks = installed.tasks.iter();
                    self.hashes =
                        tasks.map(|task| (task.name.clone(), Some(task.hash.clone()))).collect();
                    for fault in std::mem::take(&mut self.held) {
                        let hash = self.hashes.get(&fault.event.name).cloned().flatten();
                        add(&mut faults, Fault { hash: hash.unwrap_or_default(), ..fault });
                    }
                }
                Detail::Fault { .. } => {
                    let mut before: Vec<_> =
                        self.story.iter().chain(&self.timeline).cloned().collect();
                    before.sort_by_key(|event| event.t_us);
                    let fault = Fault {
                        hash: String::new(),
                        is_linked: false,
                        count: 1,
                        event: event.clone(),
                        before,
                    };
                    match self.hashes.get(&event.name) {
                        Some(None) => add(&mut self.held, fault),
                        Some(Some(hash)) => add(&mut faults, Fault { hash: hash.clone(), ..fault }),
                        None => add(
                            &mut faults,
                            Fault { hash: self.firmware.clone(), is_linked: true, ..fault },
                        ),
                    }
                }
                _ => {}
            }
            self.remember(event);
        }
        faults
    }

    fn remember(&mut self, event: &Event) {
        let (events, most) = match event.detail {
            _ if event.detail.is_timeline() => (&mut self.timeline, TIMELINE_EVENTS),
            Detail::Latency { .. }
            | Detail::Usage { .. }
            | Detail::Heap { .. }
            | Detail::Handler { .. }
            | Detail::Installed(_) => return,
            _ => (&mut self.story, STORY_EVENTS),
        };
        if events.len() == most {
            events.pop_front();
        }
        events.push_back(event.clone());
    }
}

/// A fault takes the place of an earlier one of its group, and its count.
fn add(faults: &mut Vec<Fault>, fault: Fault) {
    if let Some(old) = faults.iter_mut().find(|old| old.group() == fault.group()) {
        *old = Fault { count: old.count + fault.count, ..fault };
    } else if faults.len() < FAULT_GROUPS {
        faults.push(fault);
    }
}
