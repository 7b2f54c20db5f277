//! Holds a board's timeline back while nobody watches, but for the moments before each fault.

mod cutter;

use std::collections::VecDeque;

use tussock_wire::trace::payload::{Identity, Reset, Withheld};
use tussock_wire::trace::{Header, Kind, Origin, SEQUENCE_MODULUS};

use self::cutter::{Cutter, Record};

/// A record has only the low word of its time, which a decoder can place up to twice this far back.
const OLDEST_TICKS: u32 = 1 << 29;

/// Stands between one run's rings and the server. The run counts as watched at first.
#[derive(Default)]
pub struct Withholder {
    is_unwatched: bool,
    /// It follows that as soon as the timeline is between two records.
    is_holding: bool,
    control: Cutter,
    timeline: Cutter,
    /// The newest records, in unbroken sequence.
    kept: VecDeque<Record>,
    /// What lies between those and the last that was sent.
    omitted: Withheld,
    /// The time of the last fault. A probe reads the timeline first, so the last switches may come a poll later.
    fault_ticks: Option<u32>,
}

fn is_before(ticks: u32, other: u32) -> bool {
    (ticks.wrapping_sub(other) as i32) < 0
}

fn kind(record: &Record) -> Option<Kind> {
    Kind::from_code(record.header.kind.into())
}

fn is_power_on(record: &Record) -> bool {
    kind(record) == Some(Kind::Boot)
        && Identity::parse(record.payload())
            .is_some_and(|(identity, _)| identity.reset == Reset::PowerOn as u32)
}

impl Withholder {
    /// How much of the timeline goes with a fault: about 340 switches.
    pub const KEPT_BYTES: usize = 4096;

    pub fn set_watched(&mut self, is_watched: bool) {
        self.is_unwatched = !is_watched;
    }

    /// Gives what to send of one poll of the rings. Only its timeline may differ.
    pub fn pass(&mut self, [control, log, timeline]: [Vec<u8>; 3]) -> [Vec<u8>; 3] {
        self.is_holding |= self.is_unwatched && self.timeline.pending.is_empty();
        let (news, records) = (self.control.cut(&control), self.timeline.cut(&timeline));
        if !self.is_holding {
            return [control, log, timeline];
        }
        records.into_iter().for_each(|record| self.keep(record));
        let mut timeline = Vec::new();
        // Times from either side of a power cycle cannot be compared.
        let power_on = news.iter().rposition(is_power_on);
        if power_on.is_some() {
            let first = self.kept.iter().rposition(|record| record.header.sequence == 0);
            self.omit(first.unwrap_or(self.kept.len()));
            (self.omitted.is_after_power_on, self.fault_ticks) = (1, None);
        }
        self.recall(&mut timeline);
        for record in &news[power_on.unwrap_or(0)..] {
            self.hear(record, &mut timeline);
        }
        if self.is_unwatched {
            self.trim(self.kept.len());
        } else if !self.kept.is_empty() {
            self.send(self.kept.len(), &mut timeline);
            timeline.extend(&self.timeline.pending);
            (self.is_holding, self.fault_ticks) = (false, None);
        }
        [control, log, timeline]
    }

    fn keep(&mut self, record: Record) {
        if record.is_after_break {
            self.omit(self.kept.len());
            // Numbers that start afresh have lost nothing. Any other break has lost at least one.
            self.count_omitted(usize::from(record.header.sequence != 0));
        }
        self.kept.push_back(record);
    }

    /// Takes a record of the control channel.
    fn hear(&mut self, record: &Record, timeline: &mut Vec<u8>) {
        let now = record.header.ticks;
        let oldest = match kind(record) {
            // A decoder forgets the tasks' names at a boot.
            Some(Kind::Boot) => now,
            _ => now.wrapping_sub(OLDEST_TICKS),
        };
        self.omit(self.count_before(oldest));
        self.fault_ticks.take_if(|ticks| is_before(*ticks, oldest));
        if matches!(kind(record), Some(Kind::Fault | Kind::HandlerFault)) {
            self.fault_ticks = Some(now);
            self.recall(timeline);
        }
    }

    /// Sends what is kept from before the last fault.
    fn recall(&mut self, timeline: &mut Vec<u8>) {
        if let Some(ticks) = self.fault_ticks {
            let count = self.trim(self.count_before(ticks.wrapping_add(1)));
            self.send(count, timeline);
        }
    }

    fn count_before(&self, ticks: u32) -> usize {
        self.kept.iter().take_while(|record| is_before(record.header.ticks, ticks)).count()
    }

    /// Leaves the last [`Self::KEPT_BYTES`] of the first `count` records, and says how many those are.
    fn trim(&mut self, count: usize) -> usize {
        let mut bytes = 0;
        let fits = |record: &&Record| {
            bytes += record.bytes.len();
            bytes <= Self::KEPT_BYTES
        };
        let left = self.kept.range(..count).rev().take_while(fits).count();
        self.omit(count - left);
        left
    }

    fn omit(&mut self, count: usize) {
        self.kept.drain(..count);
        self.count_omitted(count);
    }

    fn count_omitted(&mut self, count: usize) {
        self.omitted.records = self.omitted.records.saturating_add(count as u32);
    }

    fn send(&mut self, count: usize, timeline: &mut Vec<u8>) {
        let Some(first) = self.kept.front().filter(|_| count > 0) else { return };
        let header = Header {
            kind: Kind::Withheld as u8,
            core: 0,
            length: 4 * Withheld::WORDS as u16,
            sequence: first.header.sequence.wrapping_sub(1) % SEQUENCE_MODULUS as u16,
            ticks: first.header.ticks,
            origin: Origin::KERNEL,
        };
        let omitted = std::mem::take(&mut self.omitted).to_words();
        timeline.extend(header.to_words().into_iter().chain(omitted).flat_map(u32::to_le_bytes));
        timeline.extend(self.kept.drain(..count).flat_map(|record| record.bytes));
    }
}
