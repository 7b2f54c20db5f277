//! Calls inside a transaction. Each takes effect at once, together with its record. It stays done if the
//! transaction is undone, and is bypassed when that runs again. One that waits has changed nothing.

use crate::clock::NEVER;
use crate::failure;
use crate::place::{Place, words_of};
use crate::schema::Persist;
use crate::slot::CALLS;
use crate::store::{self, Change, Locked, Signal};
use crate::transaction::{Kind, Phase, Transaction, tag};

/// A call's result and what it changes, or else the time at which to try again if nothing else happens.
pub type Attempt<R, const N: usize> = Result<(R, [Change; N]), u64>;

pub enum Call<R> {
    Bypassed(R),
    /// Where its record goes.
    Open(Place),
}

impl Transaction {
    /// Reads something from outside, such as a sensor, the clock or a setting. If the transaction runs again,
    /// this gives the same value without calling `read`.
    ///
    /// `read` may still run twice, if the power fails before its result is recorded.
    #[track_caller]
    #[inline(always)]
    pub fn input<R: Persist + Copy>(&self, read: impl FnOnce() -> R + Send) -> R {
        self.record(read)
    }

    /// `make` makes no call of its own.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn record<R: Persist + Copy>(&self, make: impl FnOnce() -> R) -> R {
        match self.open_call() {
            Call::Bypassed(result) => result,
            Call::Open(record) => self.close_call(record, make()),
        }
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn open_call<R: Persist + Copy>(&self) -> Call<R> {
        let (tag, record) = (tag::<R>(Kind::Call), self.slot.plus(self.cursor.get()));
        let next = self.cursor.get() + 1 + words_of::<R>();
        if self.phase.get() != Phase::Live && self.is_call_recorded(tag, next) {
            // SAFETY: the tag is this type's.
            return Call::Bypassed(unsafe { record.plus(1).read() });
        } else if next > self.floor.get() {
            failure::journal_is_full();
        }
        record.set(tag);
        self.cursor.set(next);
        Call::Open(record)
    }

    #[track_caller]
    #[inline(never)]
    fn is_call_recorded(&self, tag: u32, next: usize) -> bool {
        let end = self.calls_end();
        if self.cursor.get() >= end {
            return false;
        } else if next > end || self.slot.plus(self.cursor.get()).get() != tag {
            store::lock().set(self.slot.plus(CALLS), 0);
            failure::diverged();
        }
        self.cursor.set(next);
        true
    }

    /// Where the records of the open transaction's completed calls end, or 0.
    #[inline(always)]
    pub(crate) fn calls_end(&self) -> usize {
        self.slot.plus(CALLS).get() as usize & 0xffff
    }

    /// Gives the change that makes the record count.
    #[inline(always)]
    fn write_result<R: Persist + Copy>(&self, record: Place, result: R) -> Change {
        // SAFETY: `open_call` has kept that room.
        unsafe { record.plus(1).write(result) };
        (self.slot.plus(CALLS), (self.start.get() << 16 | self.cursor.get()) as u32)
    }

    /// Records a call that has changed nothing in this store.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn close_call<R: Persist + Copy>(&self, record: Place, result: R) -> R {
        let (calls, end) = self.write_result(record, result);
        if store::is_cached() {
            let store = store::lock();
            store.mark(record, 1 + words_of::<R>());
            store.set(calls, end);
        } else {
            calls.publish(end);
        }
        self.note_progress();
        result
    }

    /// Makes a call that others may see or wait for. It gives `None` if the persistent clock reaches `deadline`.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn call<R: Persist + Copy, const N: usize>(
        &self,
        signal: &Signal,
        deadline: u64,
        attempt: impl Fn(&mut Locked) -> Attempt<R, N>,
    ) -> Option<R> {
        let record = match self.open_call() {
            Call::Bypassed(result) => return result,
            Call::Open(record) => record,
        };
        loop {
            let mut store = store::lock();
            match attempt(&mut store) {
                Ok((result, changes)) => {
                    store.mark(record, 1 + words_of::<Option<R>>());
                    store.apply(changes, self.write_result(record, Some(result)));
                    signal.raise(store);
                    self.note_progress();
                    return Some(result);
                }
                Err(again) if self.wait(store, signal, deadline, again) => {}
                Err(_) => return self.close_call(record, None),
            }
        }
    }

    /// The same, with no deadline.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn insist<R: Persist + Copy, const N: usize>(
        &self,
        signal: &Signal,
        attempt: impl Fn(&mut Locked) -> Attempt<R, N>,
    ) -> R {
        completed(self.call(signal, NEVER, attempt))
    }

    /// Waits for the signal or for `again`, and says whether the deadline was still to come.
    #[track_caller]
    #[inline(never)]
    pub(crate) fn wait(
        &self,
        mut store: Locked,
        signal: &Signal,
        deadline: u64,
        again: u64,
    ) -> bool {
        if store.has_reached(deadline) {
            return false;
        } else if self.phase.get() == Phase::Attempting {
            // That may need the lock, so the caller looks once more.
            drop(store);
            self.note_waiting();
            return true;
        }
        let until = store.wake_time(deadline.min(again));
        signal.wait(store, until);
        true
    }
}

/// The result of a call that had no deadline.
#[track_caller]
#[inline(always)]
pub fn completed<R>(result: Option<R>) -> R {
    match result {
        Some(result) => result,
        None => failure::refused(tussock_store::Refusal::Damaged),
    }
}
