//! Puts the records of the three channels in the order that they were written.

use std::collections::VecDeque;

use tussock_wire::rtt::Channel;
use tussock_wire::trace::Kind;
use tussock_wire::trace::payload::{Reset, Withheld};

use crate::clock::Clock;
use crate::framer::{Framer, Item, Record, next_sequence};

/// How many records may wait for the rest of one that was cut in two.
const MAX_WAITING_RECORDS: usize = 16_384;

/// The room for records that a lane keeps when it is empty.
const IDLE_RECORDS: usize = 32;

/// Within one tick, a task is named before it is switched to, and runs before it logs.
const TIE_ORDER: [Channel; 3] = [Channel::Control, Channel::Timeline, Channel::Log];

struct Lane {
    framer: Framer,
    items: VecDeque<Item>,
    /// The sequence number that should come out next, if it is known.
    expected: Option<u16>,
}

pub enum Next {
    /// A record, and how many before it went missing on the way from the board.
    Record(Record, u16),
    Garbage,
}

pub struct Merge {
    lanes: [Lane; 3],
    /// Power-on boots that wait in the control lane.
    power_ons: usize,
}

impl Merge {
    pub fn new(cores: u8) -> Self {
        let lane = |channel| Lane {
            framer: Framer::new(channel, cores),
            items: VecDeque::new(),
            expected: None,
        };
        Merge { lanes: Channel::ALL.map(lane), power_ons: 0 }
    }

    pub fn push(&mut self, channels: [&[u8]; 3]) {
        for (lane, bytes) in self.lanes.iter_mut().zip(channels) {
            let before = lane.items.len();
            lane.framer.push(bytes, &mut lane.items);
            self.power_ons += lane.items.range(before..).filter(|item| is_power_on(item)).count();
        }
    }

    /// Whether the oldest record may be one that has only partly arrived. The wait is bounded, so that
    /// a damaged channel cannot silence the others.
    pub fn must_wait(&self, clock: Option<&Clock>) -> bool {
        let far_ahead = |lane: &Lane| match (lane.items.back(), clock) {
            (Some(Item::Record(last)), Some(clock)) if self.power_ons == 0 => {
                clock.is_over_a_second_ahead(clock.ticks_of(last))
            }
            _ => false,
        };
        self.lanes.iter().any(|lane| lane.items.is_empty() && lane.framer.is_cut())
            && self.lanes.iter().map(|lane| lane.items.len()).sum::<usize>() < MAX_WAITING_RECORDS
            && !self.lanes.iter().any(far_ahead)
    }

    /// Gives back the room that a burst took.
    pub fn shrink(&mut self) {
        for lane in self.lanes.iter_mut().filter(|lane| lane.items.is_empty()) {
            lane.items.shrink_to(IDLE_RECORDS);
        }
    }

    /// The first boot or heartbeat that waits.
    pub fn first_identity(&self) -> Option<&Record> {
        self.lanes[Channel::Control as usize].items.iter().find_map(|item| match item {
            Item::Record(record) if record.identity().is_some() => Some(record),
            _ => None,
        })
    }

    pub fn pop(&mut self, clock: &Clock) -> Option<(Channel, Next)> {
        let ranked = |channel| Some((self.rank(channel, clock)?, channel));
        let (_, channel) =
            TIE_ORDER.into_iter().filter_map(ranked).min_by_key(|(rank, _)| *rank)?;
        let item = self.lanes[channel as usize].items.pop_front()?;
        if is_power_on(&item) {
            self.power_ons -= 1;
            self.lanes.iter_mut().for_each(|lane| lane.expected = Some(0));
        }
        let expected = &mut self.lanes[channel as usize].expected;
        let Item::Record(record) = item else {
            *expected = None;
            return Some((channel, Next::Garbage));
        };
        let sequence = record.header.sequence;
        let missing = expected.replace(next_sequence(sequence)).map_or(0, |expected| {
            sequence.wrapping_sub(expected) % tussock_wire::trace::SEQUENCE_MODULUS as u16
        });
        Some((channel, Next::Record(record, missing)))
    }

    /// Orders the lanes' first items. Clocks from either side of a power cycle cannot be compared, so
    /// its boot comes after all that is older, and before any lane whose numbering has restarted.
    fn rank(&self, channel: Channel, clock: &Clock) -> Option<(u8, u64)> {
        let lane = &self.lanes[channel as usize];
        let item = lane.items.front()?;
        let Item::Record(record) = item else { return Some((0, 0)) };
        if is_power_on(item) {
            return Some((1, 0));
        }
        let boot_is_next =
            || self.lanes[Channel::Control as usize].items.front().is_some_and(is_power_on);
        let restarted = self.power_ons > 0
            && channel != Channel::Control
            && is_first_since_power_on(record)
            && (lane.expected != Some(0) || boot_is_next());
        Some(if restarted { (2, 0) } else { (0, clock.ticks_of(record)) })
    }
}

/// Whether it may be, for all that its lane can tell.
fn is_first_since_power_on(record: &Record) -> bool {
    match record.kind() {
        Some(Kind::Withheld) => {
            Withheld::parse(&record.payload).is_some_and(|(it, _)| it.is_after_power_on != 0)
        }
        _ => record.header.sequence == 0,
    }
}

fn is_power_on(item: &Item) -> bool {
    let Item::Record(record) = item else { return false };
    record.kind() == Some(Kind::Boot)
        && record.identity().is_some_and(|(identity, _)| identity.reset == Reset::PowerOn as u32)
}
