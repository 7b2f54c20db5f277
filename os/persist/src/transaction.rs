//! A task's way through its records: bypassing those that are there, and adding the rest.
//!
//! A record is a tag and a result. The tag stands for the call's place in the source and the result's type, so
//! a replay that takes another path is noticed.

use core::cell::Cell;
use core::panic::Location;

use tussock_wire::trace::payload::Recovery;

use crate::failure::{self, OrFail};
use crate::place::{Place, words_of};
use crate::port;
use crate::schema::Persist;
use crate::slot::{CALLS, HAS_DOUBTS, JOURNAL, SETBACKS, TAIL};
use crate::store::{self, RELEASES};

/// The outages in a row after which a transaction is reported as making no progress.
const STALLED_AFTER: u32 = 4;
const ONE_FAILURE: u32 = 1 << 16;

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
    R::SCHEMA ^ (kind as u32) << 28 ^ place.column() << 18 ^ place.line()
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
    /// Counts the task's transactions.
    pub(crate) serial: Cell<u32>,
    pub(crate) phase: Cell<Phase>,
    pub(crate) has_doubts: Cell<bool>,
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

    /// Moves past a record with that many words of result, and gives the result's place if the record is there.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn pass(&self, tag: u32, words: usize) -> Option<Place> {
        let (start, next) = (self.cursor.get(), self.cursor.get() + 1 + words);
        if self.phase.get() != Phase::Live && self.is_recorded(tag, next) {
            return Some(self.slot.plus(start + 1));
        }
        if next > self.words {
            failure::journal_is_full();
        }
        self.start.set(start);
        self.cursor.set(next);
        None
    }

    #[track_caller]
    #[inline(never)]
    fn is_recorded(&self, tag: u32, next: usize) -> bool {
        let tail = self.slot.plus(TAIL).get() as usize;
        if self.cursor.get() == tail {
            return false;
        } else if next > tail || self.slot.plus(self.cursor.get()).get() != tag {
            self.diverge();
        }
        self.cursor.set(next);
        true
    }

    /// The replay has reached the end of a loop's round or of the task, so no record may be left.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn expect_no_record(&self) {
        if self.phase.get() != Phase::Live
            && (self.cursor.get() != self.slot.plus(TAIL).get() as usize
                || self.slot.plus(CALLS).get() != 0)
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
    fn diverge(&self) -> ! {
        let store = store::lock();
        store.start_afresh(self.slot).or_fail();
        RELEASES.raise(store);
        failure::diverged()
    }

    /// Runs `body` as one transaction, unless that has been done.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn run<R: Persist>(&self, body: impl FnOnce(&Transaction) -> R) -> R {
        let tag = tag::<R>(Kind::Transaction);
        if let Some(result) = self.pass(tag, words_of::<R>()) {
            self.bypassed.set(self.bypassed.get().map(|count| count + 1));
            // SAFETY: the tag is this type's, and the run that had the value is gone.
            return unsafe { result.read() };
        }
        if self.phase.get() != Phase::Live {
            self.resume();
        }
        let value = body(self);
        let record = self.slot.plus(self.start.get());
        // SAFETY: `pass` has kept that room. The value is the caller's, and only a later run reads the copy.
        unsafe { record.plus(1).write(core::ptr::read(&raw const value)) };
        record.set(tag);
        self.commit(self.start.get() + 1 + words_of::<R>());
        value
    }

    pub(crate) fn report_replay(&self) {
        self.bypassed.take().inspect(|&count| port::report(Recovery::Replayed, count, ""));
    }

    /// The first transaction after the replay begins. If it has begun after each of the last few boots too, a
    /// charge is too short for it.
    #[cold]
    #[track_caller]
    #[inline(never)]
    fn resume(&self) {
        self.report_replay();
        self.phase.set(Phase::Attempting);
        let setbacks = self.slot.plus(SETBACKS).get();
        let attempts = setbacks % ONE_FAILURE;
        if port::restarts() != 0 {
            return self.keep_setbacks(
                (setbacks - attempts).saturating_add(ONE_FAILURE) & !(ONE_FAILURE - 1),
            );
        } else if attempts >= STALLED_AFTER {
            port::report_stall(attempts, Location::caller());
        }
        self.keep_setbacks(setbacks + u32::from(attempts < ONE_FAILURE - 1));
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
    #[inline]
    fn commit(&self, tail: usize) {
        let slot = self.slot;
        slot.plus(SETBACKS).set(0);
        if store::is_cached() || self.has_doubts.get() {
            self.commit_under_lock(tail);
        } else {
            slot.plus(TAIL).publish(tail as u32);
            slot.plus(JOURNAL).set(0);
            slot.plus(CALLS).set(0);
        }
        self.cursor.set(tail);
        self.floor.set(self.words);
        self.serial.set(self.serial.get().wrapping_add(1));
        self.phase.set(Phase::Live);
        port::report_commit();
    }

    #[track_caller]
    #[inline(never)]
    fn commit_under_lock(&self, tail: usize) {
        let (mut store, slot, entries) = (store::lock(), self.slot, self.entries());
        store.mark(slot.plus(self.start.get()), tail - self.start.get());
        store.mark(slot.plus(SETBACKS), 1);
        store.set(slot.plus(TAIL), tail as u32);
        entries.close(&store, slot);
        store.set(slot.plus(CALLS), 0);
        if self.has_doubts.take() {
            store.settle_boxes(slot).or_fail();
            store.set_flag(slot, HAS_DOUBTS, false);
        }
        store.flush().or_fail();
    }
}
