//! A task's way through its records: bypassing those that are there, and adding the rest.
//!
//! A record is a tag and a result. The tag stands for the call's place in the source and the result's type, and is
//! stored with the sum of the result mixed in. So a replay that takes another path is noticed, and so is damage.

use core::cell::Cell;
use core::panic::Location;

use tussock_wire::trace::payload::Recovery;

use crate::failure::{self, OrFail};
use crate::place::{Place, words_of};
use crate::port;
use crate::schema::Persist;
use crate::slot::{CALLS, FLAGS, HAS_DOUBTS, JOURNAL, SETBACKS, TAIL, tail_word};
use crate::store::{self, RELEASES};

/// The outages in a row after which a transaction is reported as making no progress.
const STALLED_AFTER: u32 = 4;
const ONE_FAILURE: u32 = 1 << 16;
/// Among the setbacks: the last failure has been counted by the run that had it.
pub const IS_COUNTED: u32 = 1 << 15;

/// In a call's tag: its deadline came, and it has no result.
pub const TIMED_OUT: u32 = 1 << 31;

/// What a record is of.
#[derive(Clone, Copy)]
pub enum Kind {
    Transaction = 1,
    Call,
    Loop,
    Lock,
    Unlock,
}

#[track_caller]
#[inline(always)]
pub fn tag<R: Persist>(kind: Kind) -> u32 {
    let place = Location::caller();
    R::SCHEMA >> 1 ^ (kind as u32) << 28 ^ (place.column() << 18 ^ place.line()) & !TIMED_OUT
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// It has passed every record, and its attempts are not being counted.
    Live,
    /// It has not yet begun a transaction that is not bypassed.
    Replaying,
    /// It is in the first such transaction, and has got no further than before.
    Attempting,
    /// That transaction has begun to wait. The end of the wait must be kept, or each boot would wait again.
    Waiting,
}

/// It also ends a row of outages.
pub fn one_more_failure(setbacks: u32) -> u32 {
    setbacks.saturating_add(ONE_FAILURE) & !(ONE_FAILURE - 1)
}

/// An open transaction. It is the key to persistent data, and to every call that outlasts a power failure.
pub struct Transaction {
    pub(crate) base: Place,
    pub(crate) slot: Place,
    /// The size of the slot.
    pub(crate) words: usize,
    /// No other run of a task has had this since the boot.
    pub(crate) id: u32,
    /// Where the next record is, or goes.
    pub(crate) cursor: Cell<usize>,
    /// Where the open transaction's record is.
    pub(crate) start: Cell<usize>,
    /// Where its journal starts.
    pub(crate) floor: Cell<usize>,
    /// A bit for each entry of the journal, by a hash of its offset, so that most changes need no search. In a
    /// replay they are all set.
    pub(crate) logged: Cell<u32>,
    /// Counts the task's transactions.
    pub(crate) serial: Cell<u32>,
    pub(crate) phase: Cell<Phase>,
    /// Whether it has made, freed or changed a box, which leaves work for the commit.
    pub(crate) has_boxes: Cell<bool>,
    /// The transactions that the replay has bypassed, unless the slot is new.
    pub(crate) bypassed: Cell<Option<u32>>,
}

impl Transaction {
    /// How often the task has failed since its last commit. An outage is not a failure.
    ///
    /// After a panic a transaction runs again with the same inputs and messages. This lets it give up on one
    /// that it can never handle, by returning early.
    pub fn failures(&self) -> u32 {
        self.slot.plus(SETBACKS).get() / ONE_FAILURE
    }

    /// Moves past a record that is not a transaction's, with that many words behind its tag. It gives their place
    /// if the record is there.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn pass(&self, tag: u32, words: usize) -> Option<Place> {
        let (start, next) = (self.cursor.get(), self.cursor.get() + 1 + words);
        if self.phase.get() != Phase::Live && self.is_recorded(tag, next, 0) {
            return Some(self.slot.plus(start + 1));
        }
        self.make_room(start, next);
        None
    }

    #[track_caller]
    #[inline(always)]
    fn make_room(&self, start: usize, next: usize) {
        if next > self.words {
            failure::journal_is_full();
        }
        self.start.set(start);
        self.cursor.set(next);
    }

    #[inline(always)]
    fn tail(&self) -> usize {
        self.slot.plus(TAIL).get() as usize & 0xffff
    }

    /// `words` are those of the result.
    #[track_caller]
    #[inline]
    fn is_recorded(&self, tag: u32, next: usize, words: usize) -> bool {
        let (tail, record) = (self.tail(), self.slot.plus(self.cursor.get()));
        if self.cursor.get() == tail {
            return false;
        } else if next > tail || record.get() != tag ^ record.plus(1).sum(words) {
            self.diverge();
        }
        self.cursor.set(next);
        true
    }

    /// Makes a record count that is not a transaction's, and ends at the cursor.
    #[inline(always)]
    pub(crate) fn keep_record(&self, record: Place, words: usize) {
        let (tail, end) = (self.slot.plus(TAIL), tail_word(self.cursor.get()));
        if store::is_cached() {
            let store = store::lock();
            store.mark(record, words);
            store.set(tail, end);
        } else {
            tail.publish(end);
        }
    }

    /// The replay has reached the end of a loop's round or of the task, so no record may be left.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn expect_no_record(&self) {
        if self.phase.get() != Phase::Live
            && (self.cursor.get() != self.tail() || self.slot.plus(CALLS).get() != 0)
        {
            self.diverge();
        }
    }

    /// The same, just after [`Self::pass`] has made room for a record that is not a transaction's.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn expect_no_calls(&self) {
        if self.phase.get() != Phase::Live && self.slot.plus(CALLS).get() != 0 {
            self.diverge();
        }
    }

    #[cold]
    #[track_caller]
    pub(crate) fn diverge(&self) -> ! {
        let store = store::lock();
        store.start_afresh(self.slot).or_fail();
        RELEASES.raise(store);
        failure::diverged()
    }

    /// Runs `body` as one transaction, unless that has been done.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn run<R: Persist>(&self, body: impl FnOnce(&Transaction) -> R) -> R {
        let (tag, start) = (tag::<R>(Kind::Transaction), self.cursor.get());
        let (record, next) = (self.slot.plus(start), start + 1 + words_of::<R>());
        if self.phase.get() != Phase::Live && self.bypasses(tag, next) {
            // SAFETY: the tag is this type's, and the run that had the value is gone.
            return unsafe { record.plus(1).read() };
        }
        self.make_room(start, next);
        let value = body(self);
        let record = self.slot.plus(self.start.get());
        // SAFETY: that room has been kept. The value is the caller's, and only a later run reads the copy.
        unsafe { record.plus(1).write(core::ptr::read(&raw const value)) };
        record.set(tag ^ record.plus(1).sum(words_of::<R>()));
        self.commit(self.start.get() + 1 + words_of::<R>());
        value
    }

    #[track_caller]
    #[inline(never)]
    fn bypasses(&self, tag: u32, next: usize) -> bool {
        let is_recorded = self.is_recorded(tag, next, next - self.cursor.get() - 1);
        if is_recorded {
            self.bypassed.set(self.bypassed.get().map(|count| count + 1));
        } else {
            self.resume();
        }
        is_recorded
    }

    pub(crate) fn report_replay(&self) {
        self.bypassed.take().inspect(|&count| port::report(Recovery::Replayed, count, ""));
    }

    /// The first transaction after the replay begins. If it has begun after each of the last few boots too, a
    /// charge is too short for it.
    #[track_caller]
    #[inline(always)]
    fn resume(&self) {
        self.report_replay();
        self.phase.set(Phase::Attempting);
        let setbacks = self.slot.plus(SETBACKS).get();
        let (failures, attempts) = (setbacks - setbacks % ONE_FAILURE, setbacks % IS_COUNTED);
        if port::restarts() != 0 {
            // A loaded task that the kernel stops does not unwind.
            let was_stopped =
                cfg!(feature = "loaded") && self.id == 1 && setbacks & IS_COUNTED == 0;
            return self.keep_setbacks(if was_stopped {
                one_more_failure(setbacks)
            } else {
                failures
            });
        } else if attempts >= STALLED_AFTER {
            port::report_stall(attempts, Location::caller());
        }
        self.keep_setbacks(failures + (attempts + 1).min(IS_COUNTED - 1));
    }

    /// The transaction has begun to wait, so this charge was not too short for it.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn note_waiting(&self) {
        if self.phase.get() == Phase::Attempting {
            self.note_progress();
            self.phase.set(Phase::Waiting);
        }
    }

    /// The same for one that has completed a call or a sleep.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn note_progress(&self) {
        if self.phase.get() != Phase::Live {
            self.phase.set(Phase::Live);
            self.keep_setbacks(self.failures() * ONE_FAILURE);
        }
    }

    #[track_caller]
    #[inline(always)]
    fn keep_setbacks(&self, setbacks: u32) {
        #[track_caller]
        #[inline(never)]
        fn flush(setbacks: Place) {
            let mut store = store::lock();
            store.mark(setbacks, 1);
            store.flush().or_fail();
        }
        self.slot.plus(SETBACKS).set(setbacks);
        if store::is_cached() {
            flush(self.slot.plus(SETBACKS));
        }
    }

    #[track_caller]
    #[inline(always)]
    fn commit(&self, tail: usize) {
        let slot = self.slot;
        slot.plus(SETBACKS).set(0);
        if store::is_cached() || self.has_boxes.get() {
            self.commit_under_lock(tail);
        } else {
            slot.plus(TAIL).publish(tail_word(tail));
            slot.plus(JOURNAL).set(0);
            slot.plus(CALLS).set(0);
        }
        self.cursor.set(tail);
        self.floor.set(self.words);
        self.logged.set(0);
        self.serial.set(self.serial.get().wrapping_add(1));
        self.phase.set(Phase::Live);
        port::report_commit();
    }

    #[track_caller]
    #[inline(never)]
    fn commit_under_lock(&self, tail: usize) {
        let (mut store, slot, entries) = (store::lock(), self.slot, self.entries());
        let has_boxes = self.has_boxes.take();
        if has_boxes {
            entries.seal_boxes(self.base);
        }
        store.mark(slot.plus(self.start.get()), tail - self.start.get());
        store.mark(slot.plus(SETBACKS), 1);
        store.set(slot.plus(TAIL), tail_word(tail));
        entries.close(&store, slot);
        store.set(slot.plus(CALLS), 0);
        if has_boxes && slot.plus(FLAGS).get() & HAS_DOUBTS != 0 {
            store.settle_boxes(slot).or_fail();
            store.set_flag(slot, HAS_DOUBTS, false);
        }
        store.flush().or_fail();
    }
}
