//! Waiting for a mutex's value to meet a condition.

use core::time::Duration;

use tussock_sched::{NEVER, WaitQueue, Want};

use super::{MutexGuard, TimedOut, change, wait};
use crate::time::deadline_after;

/// A condition variable. A wait may also end without a notification, so check the condition again, as
/// [`Self::wait_while`] does.
pub struct Condvar(WaitQueue);

impl Condvar {
    /// One that nobody waits on.
    pub const fn new() -> Self {
        Condvar(WaitQueue::new(0))
    }

    /// Unlocks the mutex, blocks until notified, and locks it again.
    pub fn wait<'a, T: ?Sized>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.wait_until(guard, NEVER).0
    }

    /// Waits for as long as `condition` holds.
    pub fn wait_while<'a, T: ?Sized>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        while condition(&mut guard) {
            guard = self.wait(guard);
        }
        guard
    }

    /// As [`Self::wait`], for at most that long. The mutex is locked again either way.
    pub fn wait_timeout<'a, T: ?Sized>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> (MutexGuard<'a, T>, Result<(), TimedOut>) {
        self.wait_until(guard, deadline_after(timeout))
    }

    fn wait_until<'a, T: ?Sized>(
        &self,
        guard: MutexGuard<'a, T>,
        deadline: u64,
    ) -> (MutexGuard<'a, T>, Result<(), TimedOut>) {
        // A notification that comes after this read changes the word, so it cannot be missed.
        let (mutex, notifications) = (guard.mutex, self.0.word.load());
        drop(guard);
        let result = wait(&self.0, Want::Change(notifications), deadline).map(drop);
        (mutex.lock(), result)
    }

    /// Wakes the most urgent waiter. A handler may call this.
    pub fn notify_one(&self) {
        change(&self.0, 0, 1, 1);
    }

    /// Wakes every waiter. A handler may call this.
    pub fn notify_all(&self) {
        change(&self.0, 0, 1, usize::MAX);
    }
}

impl Default for Condvar {
    fn default() -> Self {
        Self::new()
    }
}
