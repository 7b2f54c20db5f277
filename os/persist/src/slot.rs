//! A task's block: its replay records, which grow upwards, and its undo journal, which grows down to them.
//!
//! A transaction commits by one store, to [`TAIL`]. The two words that belong to an open transaction start
//! with the tail at which it began, so that same store makes them void.

use tussock_store::Refusal;
use tussock_wire::trace::payload::Recovery;

use crate::failure::Damaged;
use crate::heap::{self, NAMED, SLOT, TAG};
use crate::journal::Entries;
use crate::named::OWNER;
use crate::place::Place;
use crate::port;
use crate::store::{Locked, SLOTS};

const NEXT: usize = 2;
const NAME: usize = 3;
/// Where the records of what is complete end, as a [`tail_word`].
pub const TAIL: usize = 4;
/// The open transaction's start, and below that where its journal starts. It is 0 for none.
pub const JOURNAL: usize = 5;
/// The open transaction's start, and below that where the records of its calls end. It is 0 for none.
pub const CALLS: usize = 6;
/// Since the last commit: failures, and below that the attempts that an outage has ended.
pub const SETBACKS: usize = 7;
pub const FLAGS: usize = 8;
/// The slot's number, and below that where its records start.
const PLACING: usize = 9;
pub const HEADER_WORDS: usize = 10;

/// In a tail: a loop's round has ended, and the round's number, which lies before the tail, may lag behind.
pub const IS_ADVANCING: u32 = 1 << 16;
/// With that, the low bit that the number must have.
pub const PARITY_SHIFT: u32 = 17;

/// The flags. It was spawned, and has not ended.
#[cfg(not(feature = "loaded"))]
pub const IS_RUNNING: u32 = 1;
/// It may own variables.
pub const HAS_CLAIMS: u32 = 2;
/// It may have left boxes in doubt.
pub const HAS_DOUBTS: u32 = 4;

const MAX_SLOTS: usize = 32;

#[inline(always)]
fn tag(name: u32, words: usize) -> u32 {
    heap::checked_tag(SLOT, name, 0, words)
}

/// Its high bits repeat the tail, negated, so that damage does not have a commit made again.
#[inline(always)]
pub fn tail_word(tail: usize) -> u32 {
    (tail as u32).wrapping_sub((tail as u32) << 18)
}

/// Its bit among the slots.
#[inline(always)]
pub fn bit(slot: Place) -> u32 {
    1 << ((slot.plus(PLACING).get() >> 16) % 32)
}

#[inline(always)]
pub fn first_record(slot: Place) -> usize {
    slot.plus(PLACING).get() as usize & 0xffff
}

impl Locked {
    /// The newest comes first.
    #[inline(always)]
    pub fn for_each_slot(
        &self,
        mut visit: impl FnMut(Place) -> Result<(), Damaged>,
    ) -> Result<(), Damaged> {
        self.search_slots(|slot| visit(slot).map(|()| false)).map(drop)
    }

    #[inline(always)]
    fn search_slots(
        &self,
        mut is_it: impl FnMut(Place) -> Result<bool, Damaged>,
    ) -> Result<Option<Place>, Damaged> {
        let mut next = self.header(SLOTS).get();
        for _ in 0..=MAX_SLOTS {
            if next == 0 {
                return Ok(None);
            }
            let slot = self.slot(next)?;
            if is_it(slot)? {
                return Ok(Some(slot));
            }
            next = slot.plus(NEXT).get();
        }
        Err(Damaged)
    }

    #[inline(always)]
    pub fn slot(&self, offset: u32) -> Result<Place, Damaged> {
        let slot = self.block(offset as usize)?;
        let words = heap::size(slot);
        let is_sound =
            words >= HEADER_WORDS && slot.plus(TAG).get() == tag(slot.plus(NAME).get(), words);
        is_sound.then_some(slot).ok_or(Damaged)
    }

    pub fn find_slot(&self, name: u32) -> Result<Option<Place>, Damaged> {
        self.search_slots(|slot| Ok(slot.plus(NAME).get() == name))
    }

    /// It fails if a link that damage has cleared hides one.
    pub fn count_slots(&self) -> Result<usize, Damaged> {
        let (mut listed, mut all) = (0, 0);
        self.for_each_slot(|_| {
            listed += 1;
            Ok(())
        })?;
        self.for_each_block(|block| all += usize::from(heap::kind(block) == SLOT))?;
        (listed == all).then_some(all).ok_or(Damaged)
    }

    /// It hides any other of that name.
    #[cold]
    pub fn make_slot(&mut self, name: u32, record_words: usize) -> Result<Place, Refusal> {
        let count = self.count_slots()?;
        if count == MAX_SLOTS {
            return Err(Refusal::Full);
        }
        let slot = self.find_room(HEADER_WORDS.saturating_add(record_words))?;
        self.set(slot.plus(NEXT), self.header(SLOTS).get());
        self.set(slot.plus(NAME), name);
        self.set(slot.plus(FLAGS), 0);
        self.set(slot.plus(JOURNAL), 0);
        self.set(slot.plus(PLACING), (count << 16) as u32);
        self.clear_records(slot, HEADER_WORDS);
        self.apply(
            [(slot.plus(TAG), tag(name, heap::size(slot)))],
            (self.header(SLOTS), self.offset(slot)),
        );
        Ok(slot)
    }

    /// Leaves a slot whose journal is empty with no records. They will start at `first`.
    pub fn clear_records(&self, slot: Place, first: usize) {
        let placing = slot.plus(PLACING).get() & !0xffff | first as u32;
        let cleared = [(CALLS, 0), (SETBACKS, 0), (PLACING, placing)];
        self.apply(
            cleared.map(|(at, value)| (slot.plus(at), value)),
            (slot.plus(TAIL), tail_word(first)),
        );
    }

    pub fn set_flag(&self, slot: Place, flag: u32, is_set: bool) {
        let flags = slot.plus(FLAGS).get();
        if (flags & flag != 0) != is_set {
            self.set(slot.plus(FLAGS), flags ^ flag);
        }
    }

    /// Undoes the slot's open transaction, and finishes whatever else was cut short. It may be cut short itself.
    #[inline(never)]
    pub fn recover_slot(&self, slot: Place) -> Result<(), Damaged> {
        let (word, words) = (slot.plus(TAIL).get(), heap::size(slot));
        let (tail, first) = (word as usize & 0xffff, first_record(slot));
        let is_whole = word & !(IS_ADVANCING | 1 << PARITY_SHIFT) == tail_word(tail);
        if !is_whole || first < HEADER_WORDS || !(first..=words).contains(&tail) {
            return Err(Damaged);
        }
        if word & IS_ADVANCING != 0 {
            let round = slot.plus(tail - 1);
            self.set(round, round.get().wrapping_add((round.get() ^ word >> PARITY_SHIFT) & 1));
            self.set(slot.plus(TAIL), tail_word(tail));
        }
        if let journal @ 1.. = slot.plus(JOURNAL).get() as usize {
            let entries = Entries::checked(self, slot, journal & 0xffff)?;
            if journal >> 16 == tail {
                port::report(Recovery::Undone, entries.undo(self.base), "");
            }
            entries.close(self, slot);
        }
        match slot.plus(CALLS).get() as usize {
            0 => {}
            calls if calls >> 16 != tail => self.set(slot.plus(CALLS), 0),
            calls if calls & 0xffff > words => return Err(Damaged),
            _ => {}
        }
        if slot.plus(FLAGS).get() & HAS_DOUBTS != 0 {
            self.settle_boxes(slot)?;
            self.set_flag(slot, HAS_DOUBTS, false);
        }
        Ok(())
    }

    /// Gives up a slot's variables and mutexes.
    #[cold]
    pub fn release_claims(&self, slot: Place) -> Result<(), Damaged> {
        self.for_each_block(|block| {
            let is_named = heap::kind(block) == NAMED && heap::size(block) > OWNER;
            if is_named && block.plus(OWNER).get() == self.offset(slot) {
                self.set(block.plus(OWNER), 0);
            }
        })?;
        self.set_flag(slot, HAS_CLAIMS, false);
        Ok(())
    }

    /// Has a slot that has been recovered start from the top, with nothing to bypass.
    #[cold]
    pub fn start_afresh(&self, slot: Place) -> Result<(), Damaged> {
        // A mutex may be held, which only these records would give up.
        self.set_flag(slot, HAS_CLAIMS, true);
        self.clear_records(slot, first_record(slot));
        self.release_claims(slot)
    }
}
