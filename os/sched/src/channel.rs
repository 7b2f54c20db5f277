//! A bounded queue of values that tasks and handlers share.
//!
//! Each slot has a stamp that says whose turn it is, so a handler can send or receive while it has
//! interrupted someone else doing so. A task holds the lock while it has claimed a slot, only so that it
//! is not switched out with more urgent tasks queued behind that slot.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use crate::list::queue;
use crate::scheduler::RECHECK;
use crate::{Interruption, Locked, Port, Scheduler, ThreadRef, WaitQueue, Want, Word};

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

/// Whose turn it is in a ring, and who waits for one.
pub struct Turns {
    /// A position is a lap, which is a multiple of [`lap_of`], plus a slot's index.
    head: Word,
    tail: Word,
    /// Senders and receivers alike wait for this to change, and then try again.
    pub changes: WaitQueue,
}

const fn lap_of(capacity: usize) -> usize {
    if capacity < 2 { 2 } else { capacity.next_power_of_two() }
}

/// Claims the slot at `cursor` if its stamp is its lap plus `written`. Gives its index and its lap.
#[inline(always)]
fn claim<'a>(
    cursor: &Word,
    (capacity, lap_length): (usize, usize),
    written: usize,
    stamp: impl Fn(usize) -> &'a Word,
) -> Option<(usize, usize)> {
    loop {
        let position = cursor.load();
        let (lap, index) = (position & !(lap_length - 1), position & (lap_length - 1));
        if stamp(index).load() == lap + written {
            let step = if capacity != lap_length && index == capacity - 1 {
                lap_length - index
            } else {
                1
            };
            if cursor.try_replace(position, position.wrapping_add(step)) {
                return Some((index, lap));
            }
        } else if cursor.load() == position {
            return None;
        }
    }
}

/// Room for `N` values.
pub struct Ring<T, const N: usize> {
    /// Waiting goes through this.
    pub turns: Turns,
    slots: [Slot<T>; N],
}

// SAFETY: a slot is touched only by whoever claimed its position, until they stamp it.
unsafe impl<T: Send, const N: usize> Sync for Ring<T, N> {}

impl<T, const N: usize> Ring<T, N> {
    const LAP: usize = lap_of(N);

    crate::constructor! {
        /// An empty ring.
        #[allow(clippy::new_without_default)]
        pub fn new() -> Self {
            const { assert!(N > 0, "a channel needs room for at least one value") };
            #[cfg(not(loom))]
            let slots = [const { Slot::new() }; N];
            #[cfg(loom)]
            let slots = core::array::from_fn(|_| Slot::new());
            Ring { turns: Turns::new(), slots }
        }
    }

    #[inline(always)]
    fn claim(&self, cursor: &Word, written: usize) -> Option<(&Slot<T>, usize)> {
        // SAFETY: a cursor skips the indices from `N` up.
        let slot = |index: usize| unsafe { self.slots.get_unchecked(index) };
        claim(cursor, (N, Self::LAP), written, |index| &slot(index).stamp)
            .map(|(index, lap)| (slot(index), lap))
    }

    /// Moves the value in, if there is room.
    ///
    /// # Safety
    /// `value` is initialised, and is not used again if the result is true.
    #[inline(always)]
    pub unsafe fn push(&self, value: &MaybeUninit<T>) -> bool {
        let Some((slot, lap)) = self.claim(&self.turns.tail, 0) else { return false };
        // SAFETY: the slot is claimed and empty.
        unsafe { slot.value.get().write(core::ptr::read(value)) };
        slot.stamp.store(lap + 1);
        true
    }

    /// Moves the oldest value out, if there is one.
    #[inline(always)]
    pub fn pop(&self, into: &mut MaybeUninit<T>) -> bool {
        let Some((slot, lap)) = self.claim(&self.turns.head, 1) else { return false };
        // SAFETY: the slot is claimed and full.
        *into = unsafe { slot.value.get().read() };
        slot.stamp.store(lap.wrapping_add(Self::LAP));
        true
    }
}

impl Turns {
    crate::constructor! {
        fn new() -> Self {
            Turns { head: Word::new(0), tail: Word::new(0), changes: WaitQueue::new(0) }
        }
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

    /// The most urgent thread that waits, if no value is in the ring. A sender may give its value straight
    /// to a receiver there, since it then overtakes nothing.
    #[inline(always)]
    pub fn waiter_if_empty<P: Port>(&self, locked: &Locked<P>) -> Option<ThreadRef> {
        self.changes
            .waiters
            .get(&locked.key)
            .filter(|first| self.is_empty() && !first.is_stand_in(&locked.key))
    }

    /// Whether every value that was sent, or is being sent, has been claimed by a receiver.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head.load() == self.tail.load()
    }

    /// Wakes that thread, and releases the lock.
    #[inline(always)]
    pub fn release_waiter<P: Port>(&self, mut locked: Locked<P>) {
        if let Some(waiter) = queue(&self.changes.waiters).pop(&locked.key) {
            locked.wake(waiter);
        }
        locked.unlock();
    }

    /// Wakes whoever waits, after an attempt has succeeded, and releases the lock.
    #[inline(always)]
    pub fn announce<P: Port>(&self, locked: Locked<P>) {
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

/// A ring whose size is not known until it is made. Its values are words, of which the last may be partial.
pub struct ByteRing {
    /// Waiting goes through this.
    pub turns: Turns,
    /// The capacity, and the length of a lap.
    shape: (usize, usize),
    item_bytes: usize,
    slot_bytes: usize,
    slots: *mut u8,
}

// SAFETY: as for a `Ring`.
unsafe impl Sync for ByteRing {}

#[cfg(not(loom))]
impl ByteRing {
    const fn slot_bytes(item_bytes: usize) -> usize {
        size_of::<Word>() + item_bytes.next_multiple_of(size_of::<Word>())
    }

    /// The memory that one needs.
    pub const fn bytes_for(item_bytes: usize, capacity: usize) -> usize {
        capacity * Self::slot_bytes(item_bytes)
    }

    /// # Safety
    /// `slots` is that many zeros, aligned to a word, and is this ring's for as long as it is used. A value
    /// has at least one byte.
    pub const unsafe fn new(item_bytes: usize, capacity: usize, slots: *mut u8) -> Self {
        let (shape, slot_bytes) = ((capacity, lap_of(capacity)), Self::slot_bytes(item_bytes));
        ByteRing { turns: Turns::new(), shape, item_bytes, slot_bytes, slots }
    }

    /// The bytes of one value.
    #[inline(always)]
    pub fn item_bytes(&self) -> usize {
        // SAFETY: see `new`. It spares each check of a process's memory the case of no bytes.
        unsafe { core::hint::assert_unchecked(self.item_bytes != 0) };
        self.item_bytes
    }

    /// Copies one value.
    ///
    /// # Safety
    /// Both are valid for that, and they do not overlap.
    #[inline(always)]
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise. Volatile accesses keep a call to `memcpy` out of the common case.
        unsafe {
            if (from.addr() | to.addr() | self.item_bytes).is_multiple_of(4) {
                let mut offset = self.item_bytes;
                while let Some(lower) = offset.checked_sub(4) {
                    to.add(lower)
                        .cast::<u32>()
                        .write_volatile(from.add(lower).cast::<u32>().read());
                    offset = lower;
                }
            } else {
                to.copy_from_nonoverlapping(from, self.item_bytes);
            }
        }
    }

    /// Copies a value in from `item`, or out to it, unless the ring is full or empty.
    ///
    /// # Safety
    /// `item` is valid for that, and nothing else uses it meanwhile.
    #[inline(always)]
    pub unsafe fn transfer(&self, item: *mut u8, sends: bool) -> bool {
        let slot = |index: usize| self.slots.wrapping_add(index * self.slot_bytes);
        // SAFETY: each slot starts with its stamp.
        let stamp = |index| unsafe { &*slot(index).cast::<Word>() };
        let cursor = if sends { &self.turns.tail } else { &self.turns.head };
        let Some((index, lap)) = claim(cursor, self.shape, usize::from(!sends), stamp) else {
            return false;
        };
        let value = slot(index).wrapping_add(size_of::<Word>());
        let (from, to) = if sends { (item, value) } else { (value, item) };
        // SAFETY: the slot is claimed.
        unsafe { self.copy(from, to) };
        stamp(index).store(lap.wrapping_add(if sends { 1 } else { self.shape.1 }));
        true
    }
}
