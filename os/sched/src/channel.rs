//! A bounded queue of values that tasks and handlers share.
//!
//! Each slot has a stamp that says whose turn it is, so a handler can send or receive while it has
//! interrupted someone else doing so. A task holds the lock while it has claimed a slot, only so that it
//! is not switched out with more urgent tasks queued behind that slot.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::scheduler::RECHECK;
use crate::{Interruption, Locked, Port, Scheduler, WaitQueue, Want, Word};

struct Slot<T> {
    /// The lap on which it may be written, plus one once it has been.
    stamp: Word,
    value: UnsafeCell<MaybeUninit<T>>,
}

impl<T> Slot<T> {
    crate::constructor! {
        fn new() -> Self {
            Slot { stamp: Word::new(0), value: UnsafeCell::new(MaybeUninit::uninit()) }
        }
    }
}

/// Room for `N` values.
pub struct Ring<T, const N: usize> {
    /// A position is a lap, which is a multiple of `LAP`, plus a slot's index.
    head: Word,
    tail: Word,
    /// Senders and receivers alike wait for this to change, and then try again.
    changes: WaitQueue,
    slots: [Slot<T>; N],
}

// SAFETY: a slot is touched only by whoever claimed its position, until they stamp it.
unsafe impl<T: Send, const N: usize> Sync for Ring<T, N> {}

impl<T, const N: usize> Ring<T, N> {
    const LAP: usize = if N < 2 { 2 } else { N.next_power_of_two() };

    crate::constructor! {
        /// An empty ring.
        #[allow(clippy::new_without_default)]
        pub fn new() -> Self {
            const { assert!(N > 0, "a channel needs room for at least one value") };
            #[cfg(not(loom))]
            let slots = [const { Slot::new() }; N];
            #[cfg(loom)]
            let slots = core::array::from_fn(|_| Slot::new());
            Ring { head: Word::new(0), tail: Word::new(0), changes: WaitQueue::new(0), slots }
        }
    }

    /// Claims the slot at `cursor` if its stamp is its lap plus `written`. Gives it and its lap.
    #[inline(always)]
    fn claim(&self, cursor: &Word, written: usize) -> Option<(&Slot<T>, usize)> {
        loop {
            let position = cursor.load();
            let (lap, index) = (position & !(Self::LAP - 1), position & (Self::LAP - 1));
            // SAFETY: a cursor skips the indices from `N` up.
            let slot = unsafe { self.slots.get_unchecked(index) };
            if slot.stamp.load() == lap + written {
                let step = if N != Self::LAP && index == N - 1 { Self::LAP - index } else { 1 };
                if cursor.try_replace(position, position.wrapping_add(step)) {
                    return Some((slot, lap));
                }
            } else if cursor.load() == position {
                return None;
            }
        }
    }

    /// Moves the value in, if there is room.
    ///
    /// # Safety
    /// `value` is initialised, and is not used again if the result is true.
    #[inline(always)]
    pub unsafe fn push(&self, value: &MaybeUninit<T>) -> bool {
        let Some((slot, lap)) = self.claim(&self.tail, 0) else { return false };
        // SAFETY: the slot is claimed and empty.
        unsafe { slot.value.get().write(core::ptr::read(value)) };
        slot.stamp.store(lap + 1);
        true
    }

    /// Moves the oldest value out, if there is one.
    #[inline(always)]
    pub fn pop(&self, into: &mut MaybeUninit<T>) -> bool {
        let Some((slot, lap)) = self.claim(&self.head, 1) else { return false };
        // SAFETY: the slot is claimed and full.
        *into = unsafe { slot.value.get().read() };
        slot.stamp.store(lap.wrapping_add(Self::LAP));
        true
    }

    /// Makes one `attempt`, a push or a pop, and wakes whoever waits if it succeeds.
    #[inline(always)]
    pub fn try_once<P: Port>(
        &self,
        scheduler: &Scheduler<P>,
        attempt: impl FnOnce() -> bool,
    ) -> bool {
        let Some(locked) = scheduler.hold() else {
            return self.try_unlocked(scheduler, attempt);
        };
        if attempt() {
            self.announce(locked);
            return true;
        }
        locked.unlock();
        false
    }

    /// For a handler that found the lock taken.
    #[cold]
    #[inline(never)]
    fn try_unlocked<P: Port>(
        &self,
        scheduler: &Scheduler<P>,
        attempt: impl FnOnce() -> bool,
    ) -> bool {
        let done = attempt();
        if done {
            self.changes.word.add(1);
            scheduler.defer(RECHECK);
        }
        done
    }

    /// Repeats `attempt`, blocking the calling thread in between, until it succeeds.
    #[inline(always)]
    pub fn keep_trying<P: Port>(
        &self,
        scheduler: &Scheduler<P>,
        deadline: u64,
        mut attempt: impl FnMut() -> bool,
    ) -> Result<(), Interruption> {
        loop {
            let locked = scheduler.lock();
            let seen = self.changes.word.load();
            if attempt() {
                self.announce(locked);
                return Ok(());
            }
            locked.wait(&self.changes, Want::Change(seen), deadline)?;
        }
    }

    #[inline(always)]
    fn announce<P: Port>(&self, locked: Locked<P>) {
        // With nobody queued there is nothing to tell: whoever comes next tries under the lock first.
        if self.changes.waiters.get(&locked.key).is_some() {
            return wake_all(&self.changes, locked);
        }
        locked.unlock();
    }
}

#[inline(never)]
fn wake_all<P: Port>(changes: &WaitQueue, mut locked: Locked<P>) {
    changes.word.add(1);
    locked.poll(changes, usize::MAX);
    locked.unlock();
}

impl<T, const N: usize> Drop for Ring<T, N> {
    fn drop(&mut self) {
        let mut value = MaybeUninit::uninit();
        while self.pop(&mut value) {
            // SAFETY: `pop` has just filled it.
            unsafe { value.assume_init_drop() };
        }
    }
}
