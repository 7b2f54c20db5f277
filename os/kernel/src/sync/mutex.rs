//! Mutual exclusion.

use core::cell::UnsafeCell;
use core::fmt;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::time::Duration;

use tussock_sched::{NEVER, RawMutex};

use super::{Refusal, TimedOut, Waited, may_wait, outcome};
use crate::port::{SCHEDULER, holder};
use crate::time::deadline_after;

/// Gives one task at a time a value. The holder runs at the priority of the most urgent task that waits
/// for it, directly or through other mutexes.
///
/// It is never poisoned: a holder that fails unlocks it as it unwinds, and the value is as it was left.
/// Handlers cannot use it.
pub struct Mutex<T: ?Sized> {
    raw: RawMutex,
    value: UnsafeCell<T>,
}

// SAFETY: only the holder reaches the value.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

/// The value of a locked [`Mutex`]. Dropping it unlocks.
#[must_use = "the mutex unlocks at once if its guard is not kept"]
pub struct MutexGuard<'a, T: ?Sized> {
    pub(super) mutex: &'a Mutex<T>,
    /// The task that locked it must unlock it.
    stays: PhantomData<*mut ()>,
}

// SAFETY: sharing the guard shares the value.
unsafe impl<T: ?Sized + Sync> Sync for MutexGuard<'_, T> {}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Mutex { raw: RawMutex::new(), value: UnsafeCell::new(value) }
    }

    /// The value, which nobody else can have.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Blocks until the caller holds it.
    ///
    /// # Panics
    /// If the caller holds it already.
    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if !self.try_take() {
            let _never_times_out = outcome(acquire(&self.raw, NEVER));
        }
        self.guard()
    }

    /// As [`Self::lock`], for at most that long.
    #[inline(always)]
    pub fn lock_timeout(&self, timeout: Duration) -> Result<MutexGuard<'_, T>, TimedOut> {
        if !self.try_take() {
            outcome(acquire(&self.raw, deadline_after(timeout)))?;
        }
        Ok(self.guard())
    }

    /// Locks it if that needs no wait. For a handler it always would.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.try_take().then(|| self.guard())
    }

    /// The value, which nobody else can have.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// No call may come between this and the guard, or an overflow there would leave the mutex locked.
    #[inline(always)]
    fn try_take(&self) -> bool {
        holder().is_some_and(|holder| self.raw.try_lock(holder))
    }

    #[inline(always)]
    fn guard(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, stays: PhantomData }
    }
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
fn acquire(mutex: &RawMutex, deadline: u64) -> Waited<()> {
    may_wait()?;
    if holder().is_some_and(|holder| mutex.is_held_by(holder)) {
        return Err(Refusal::HeldByCaller);
    }
    Ok(SCHEDULER.lock().acquire(mutex, deadline)?)
}

#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
extern "C" fn hand_over(mutex: &RawMutex) {
    let mut kernel = SCHEDULER.lock();
    kernel.hand_over(mutex);
    kernel.unlock();
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.mutex.raw.try_unlock() {
            hand_over(&self.mutex.raw);
        }
    }
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard's task holds the mutex.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard's task holds the mutex.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Mutex::new(T::default())
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        T::fmt(self, formatter)
    }
}
