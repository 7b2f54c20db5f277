//! The kernel's one lock, and the cells that it guards.

#[cfg(not(loom))]
use core::cell::Cell;
use core::marker::PhantomData;

#[cfg(loom)]
use loom::cell::Cell;

use crate::Word;

const HELD: usize = 1;
/// Shifted left by a core, it says that the lock is lent to that core.
const LENT: usize = 1 << 4;

/// The low bit says that it is held. Each bit above is a core whose switch handler found it held, and
/// which the holder therefore asks to try again. The word is 0 whenever the lock is free.
///
/// With one core, whoever interrupts has given the lock back by the time that the interrupted code goes
/// on, so plain loads and stores are enough.
pub(crate) struct Lock(Word);

/// Proof that the lock is held. A program has one scheduler, so any key fits any cell.
pub struct Key(PhantomData<*mut ()>);

impl Key {
    /// # Safety
    /// The caller holds the lock, or has the cells that it uses to itself.
    #[inline(always)]
    pub(crate) unsafe fn assume() -> Self {
        Key(PhantomData)
    }
}

impl Lock {
    crate::constructor! {
        pub fn new() -> Self {
            Lock(Word::new(0))
        }
    }

    /// With several cores, it may fail although the lock is free.
    #[inline(always)]
    pub fn try_acquire(&self, cores: usize) -> Option<Key> {
        if cores == 1 {
            return (self.0.load() == 0).then(|| self.seize());
        }
        self.0.try_replace(0, HELD).then_some(Key(PhantomData))
    }

    /// Takes the lock for a thread on the only core, which finds it free whenever it runs.
    #[inline(always)]
    pub fn seize(&self) -> Key {
        self.0.store(HELD);
        Key(PhantomData)
    }

    /// Takes the lock, or has its holder interrupt `core` as it releases it.
    #[inline(always)]
    pub fn acquire_or_queue(&self, core: usize, cores: usize) -> Option<Key> {
        loop {
            if let Some(key) = self.try_acquire(cores) {
                return Some(key);
            }
            if self.queue(core) {
                return None;
            }
        }
    }

    /// If the lock is held, has its holder interrupt `core` as it releases it.
    #[inline(always)]
    pub fn queue(&self, core: usize) -> bool {
        self.0.update(|word| (word != 0).then_some(word | 2 << core)).is_ok()
    }

    /// Releases it unless a core has queued. It may fail although none has.
    #[inline(always)]
    pub fn try_release(&self, key: Key) -> Result<(), Key> {
        if self.0.try_replace(HELD, 0) { Ok(()) } else { Err(key) }
    }

    /// Empties the queue, and gives its cores, a bit each.
    #[inline(always)]
    pub fn take_queued(&self, _: &Key) -> usize {
        self.0.swap(HELD) >> 1
    }

    pub fn lend(&self, _: Key, core: usize) {
        self.0.set_bits(LENT << core);
    }

    pub fn end_loan(&self, core: usize) {
        self.0.clear_bits(LENT << core);
    }

    #[inline(always)]
    pub fn is_lent(&self) -> bool {
        self.0.load() >= LENT
    }

    #[inline(always)]
    pub fn borrow(&self, core: usize) -> Option<Key> {
        (self.0.load() & LENT << core != 0).then_some(Key(PhantomData))
    }

    /// With one core, nobody queues.
    #[inline(always)]
    pub fn release_alone(&self, _: Key) {
        self.0.store(0);
    }
}

/// A value that only the lock's holder touches.
pub struct LockCell<T>(Cell<T>);

// SAFETY: every access takes a `Key`, and only one exists at a time.
unsafe impl<T: Send> Sync for LockCell<T> {}

impl<T: Copy> LockCell<T> {
    crate::constructor! {
        /// A cell with that value.
        pub fn new(value: T) -> Self {
            LockCell(Cell::new(value))
        }
    }

    /// The value.
    #[inline(always)]
    pub fn get(&self, _: &Key) -> T {
        self.0.get()
    }

    /// Sets the value.
    #[inline(always)]
    pub fn set(&self, _: &Key, value: T) {
        self.0.set(value);
    }
}
