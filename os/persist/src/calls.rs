//! Calls inside a transaction. Each takes effect at once, together with its record. It stays done if the
//! transaction is undone, and is bypassed when that runs again. One that waits has changed nothing.

use core::marker::PhantomData;

use crate::clock::NEVER;
use crate::failure;
use crate::place::{Place, words_of};
use crate::port::Want;
use crate::schema::Persist;
use crate::slot::CALLS;
use crate::store::{self, Change, Locked, Signal};
use crate::transaction::{Kind, Phase, TIMED_OUT, Transaction, tag};

/// What a call that cannot go on waits for.
#[derive(Clone, Copy)]
pub struct Blocked {
    pub want: Want,
    /// The time at which it tries again in any case.
    pub again: u64,
}

impl From<Want> for Blocked {
    #[inline(always)]
    fn from(want: Want) -> Self {
        Blocked { want, again: NEVER }
    }
}

/// What a call changes. An attempt also writes the result, and sets its signal's word.
pub type Attempt<const N: usize> = Result<[Change; N], Blocked>;

/// A call's record. A result is read from there, whether it is new or not, so that it is copied only once.
pub struct Call<R> {
    record: Place,
    tag: u32,
    /// [`TIMED_OUT`], if it has a deadline.
    either: u32,
    is_bypassed: bool,
    result: PhantomData<R>,
}

impl<R: Copy> Call<R> {
    #[inline(always)]
    fn place(&self) -> Place {
        self.record.plus(1)
    }

    #[inline(always)]
    pub fn write(&self, result: R) {
        // SAFETY: `open_call` has kept that room.
        unsafe { self.place().write(result) };
        self.seal();
    }

    /// Takes the result from there, and gives the sum of its words.
    ///
    /// # Safety
    /// An `R` is there.
    #[inline(always)]
    pub unsafe fn copy(&self, from: Place) -> u32 {
        // SAFETY: the caller's promise, and `open_call` has kept that room.
        unsafe { from.copy_to(self.place(), words_of::<R>()) };
        self.seal()
    }

    #[inline(always)]
    fn seal(&self) -> u32 {
        let sum = self.place().sum(words_of::<R>());
        self.record.set(head(self.tag, self.either, sum));
        sum
    }

    /// # Safety
    /// It is bypassed or has been written, and has not timed out.
    #[inline(always)]
    unsafe fn read(&self) -> R {
        // SAFETY: the caller's promise, and the tag is this type's.
        unsafe { self.place().read() }
    }
}

/// The first word of a completed call's record. A bit that is kept for [`TIMED_OUT`] is folded into the others.
#[inline(always)]
fn head(tag: u32, either: u32, sum: u32) -> u32 {
    tag ^ sum.wrapping_sub((sum & either) >> 31) & !either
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
        let call = self.open_call(NEVER);
        if !call.is_bypassed {
            call.write(make());
            self.close_call(call.record, words_of::<R>());
        }
        // SAFETY: see above.
        unsafe { call.read() }
    }

    #[track_caller]
    #[inline(always)]
    fn open_call<R: Persist + Copy>(&self, deadline: u64) -> Call<R> {
        let (tag, cursor) = (tag::<R>(Kind::Call), self.cursor.get());
        let (record, next) = (self.slot.plus(cursor), cursor + 1 + words_of::<R>());
        let either = if deadline == NEVER { 0 } else { TIMED_OUT };
        let is_bypassed =
            self.phase.get() != Phase::Live && self.is_call_recorded(tag, either, next);
        if !is_bypassed {
            if next > self.floor.get() {
                failure::journal_is_full();
            }
            self.cursor.set(next);
        }
        Call { record, tag, either, is_bypassed, result: PhantomData }
    }

    #[track_caller]
    #[inline(never)]
    fn is_call_recorded(&self, tag: u32, either: u32, next: usize) -> bool {
        let (cursor, end) = (self.cursor.get(), self.calls_end());
        let record = self.slot.plus(cursor);
        let matches = || {
            record.get() == head(tag, either, record.plus(1).sum(next - cursor - 1))
                || either != 0 && record.get() == tag | TIMED_OUT
        };
        if cursor >= end {
            return false;
        } else if next > end || !matches() {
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

    /// The change that makes the open call's record count.
    #[inline(always)]
    fn call_is_done(&self) -> Change {
        (self.slot.plus(CALLS), (self.start.get() << 16 | self.cursor.get()) as u32)
    }

    /// Records a call that has changed nothing in this store.
    #[track_caller]
    #[inline(always)]
    fn close_call(&self, record: Place, words: usize) {
        let (calls, end) = self.call_is_done();
        if store::is_cached() {
            let store = store::lock();
            store.mark(record, 1 + words);
            store.set(calls, end);
        } else {
            calls.publish(end);
        }
        self.note_progress();
    }

    /// Makes a call that others may see or wait for. It gives `None` if the persistent clock reaches `deadline`.
    ///
    /// `peek` may give the result without the lock, if the call changes nothing.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn call<R: Persist + Copy, const N: usize>(
        &self,
        signal: &Signal,
        deadline: u64,
        peek: impl FnOnce() -> Option<R>,
        attempt: impl Fn(&mut Locked, &Call<R>) -> Attempt<N>,
    ) -> Option<R> {
        let call = self.open_call(deadline);
        match (!call.is_bypassed).then(peek) {
            None => {}
            Some(None) => self.complete(&call, signal, deadline, attempt),
            Some(Some(result)) => {
                call.write(result);
                self.close_call(call.record, words_of::<R>());
            }
        }
        let has_timed_out = deadline != NEVER && call.record.get() & TIMED_OUT != 0;
        // SAFETY: an attempt that succeeds writes the result.
        (!has_timed_out).then(|| unsafe { call.read() })
    }

    #[track_caller]
    #[inline(always)]
    fn complete<R: Persist + Copy, const N: usize>(
        &self,
        call: &Call<R>,
        signal: &Signal,
        deadline: u64,
        attempt: impl Fn(&mut Locked, &Call<R>) -> Attempt<N>,
    ) {
        loop {
            let mut store = store::lock();
            match attempt(&mut store, call) {
                Ok(changes) => {
                    store.mark(call.record, 1 + words_of::<R>());
                    store.apply(changes, self.call_is_done());
                    if N == 0 {
                        drop(store)
                    } else {
                        signal.wake(store)
                    }
                    return self.note_progress();
                }
                Err(Blocked { want, again: NEVER })
                    if deadline == NEVER && self.phase.get() != Phase::Attempting =>
                {
                    signal.wait(store, want)
                }
                Err(blocked) if self.wait(store, signal, deadline, blocked) => {}
                Err(_) => {
                    call.record.set(call.tag | TIMED_OUT);
                    return self.close_call(call.record, 0);
                }
            }
        }
    }

    /// A call that has no deadline.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn insist<R: Persist + Copy, const N: usize>(
        &self,
        signal: &Signal,
        attempt: impl Fn(&mut Locked) -> Result<(R, [Change; N]), Blocked>,
    ) -> R {
        completed(self.call(
            signal,
            NEVER,
            || None,
            |store, call| {
                attempt(store).map(|(result, changes)| {
                    call.write(result);
                    changes
                })
            },
        ))
    }

    /// Waits, and says whether the deadline was still to come.
    #[track_caller]
    #[inline(never)]
    pub(crate) fn wait(
        &self,
        mut store: Locked,
        signal: &Signal,
        deadline: u64,
        blocked: Blocked,
    ) -> bool {
        if store.has_reached(deadline) {
            return false;
        }
        let until = store.wake_time(deadline.min(blocked.again));
        drop(store);
        self.note_waiting();
        signal.0.wait(blocked.want, until);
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
