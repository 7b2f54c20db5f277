//! Turns a run's batches into what is to be stored.

use std::collections::BTreeMap;

use tussock_api::agent::TraceBatch;
use tussock_api::event::{Detail, Event};
use tussock_api::panel::{HEIGHT, PanelChange, WIDTH};
use tussock_api::power::{Routine, Supply};
use tussock_trace::Decoder;

use crate::boards::updates::{self, Lane, Update};
use crate::deploys::reports::Reports;
use crate::telemetry::{Findings, Recorder};

/// What an agent numbers, and repeats until it is stored.
pub enum Batch {
    Trace(TraceBatch),
    Supply(u64, Supply),
    Panel(u64, PanelChange),
}

impl Batch {
    fn sequence(&self) -> u64 {
        match self {
            Batch::Trace(TraceBatch { sequence, .. })
            | Batch::Supply(sequence, _)
            | Batch::Panel(sequence, _) => *sequence,
        }
    }

    /// What it counts for in a board's allowance.
    pub fn bytes(&self) -> usize {
        match self {
            Batch::Trace(batch) => batch.control.len() + batch.log.len() + batch.timeline.len(),
            Batch::Supply(..) => size_of::<Supply>(),
            Batch::Panel(..) => WIDTH * HEIGHT / 4,
        }
    }
}

/// What the server wants of a run.
#[derive(Clone, Copy, PartialEq)]
pub struct Wishes {
    /// The counter of the newest order.
    pub ordered: i64,
    /// Whether anyone follows it.
    pub watched: bool,
    /// How long a sample may be. It is short while a rollout is judging the board.
    pub sample_seconds: i32,
}

/// A run's decoder, and how far it has come.
pub struct Decoding {
    pub decoder: Decoder,
    pub batch: u64,
    pub board_time_us: u64,
    /// Only a fleet's board has one.
    pub recorder: Option<Recorder>,
    pub routine: Routine,
}

pub struct Decoded {
    pub is_heard: bool,
    pub updates: Vec<Update>,
    /// The last event of the display and of each sensor, if there was one.
    pub panel: Vec<Event>,
    pub said: Reports,
    pub findings: Findings,
    /// How many faults there were, and the last.
    pub faults: Option<(usize, Event)>,
}

impl Decoding {
    pub fn decode(&mut self, batches: Vec<Batch>, is_last: bool, wishes: Wishes) -> Decoded {
        let (mut events, mut panel) = (Vec::new(), BTreeMap::new());
        for batch in batches {
            if batch.sequence() <= self.batch {
                continue;
            }
            if batch.sequence() > self.batch + 1 {
                events.push(self.decoder.gap("part of the trace did not reach the server"));
            }
            self.batch = batch.sequence();
            events.extend(match batch {
                Batch::Trace(it) => self.decoder.feed([&it.control, &it.log, &it.timeline]),
                Batch::Supply(_, supply) => self.decoder.supply(supply),
                Batch::Panel(_, change) => {
                    let event = Event::from(change);
                    panel.insert(event.name.clone(), event);
                    continue;
                }
            });
        }
        if is_last {
            events.extend(self.decoder.finish());
        }
        self.board_time_us =
            events.iter().map(|event| event.t_us).fold(self.board_time_us, u64::max);
        let findings = self.recorder.as_mut().map(|recorder| {
            recorder.take(&events, if is_last { 1 } else { wishes.sample_seconds as u64 })
        });
        let faults = events.iter().filter(|event| matches!(event.detail, Detail::Fault { .. }));
        let sorted = Vec::from_iter(events.iter().map(|it| (Lane::of(it, &mut self.routine), it)));
        let story = sorted.iter().filter(|(lane, _)| *lane == Lane::Story);
        let is_hosts = |it: &Event| {
            matches!(it.detail, Detail::Gap { .. } | Detail::Outage { .. } | Detail::Supply { .. })
        };
        Decoded {
            faults: faults.clone().next_back().map(|last| (faults.count(), last.clone())),
            is_heard: !events.iter().all(is_hosts),
            updates: updates::pack(&sorted, wishes.watched || self.recorder.is_none()),
            panel: panel.into_values().collect(),
            said: Reports::of(story.map(|(_, event)| *event)),
            findings: findings.unwrap_or_default(),
        }
    }
}
