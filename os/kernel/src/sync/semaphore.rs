//! Counting signals.

use core::time::Duration;

use tussock_sched::{NEVER, WaitQueue, Want};

use super::{TimedOut, Waited, may_wait, outcome};
use crate::port::SCHEDULER;
use crate::time::deadline_after;

#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
fn give(tokens: &WaitQueue) {
    SCHEDULER.give_token(tokens, usize::MAX);
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
fn take(tokens: &WaitQueue) -> Waited<()> {
    may_wait()?;
    Ok(SCHEDULER.lock().wait(tokens, Want::Token, NEVER).map(drop)?)
}

fn take_within(tokens: &WaitQueue, timeout: Duration) -> Result<(), TimedOut> {
    super::wait(tokens, Want::Token, deadline_after(timeout)).map(drop)
}

/// Wakes a task. Notifications are counted, so none is lost while nobody waits.
pub struct Mailbox(WaitQueue);

impl Mailbox {
    /// A mailbox with no notification in it.
    pub const fn new() -> Self {
        Mailbox(WaitQueue::new(0))
    }

    /// Leaves a notification. A handler may call this.
    #[inline(always)]
    pub fn notify(&self) {
        give(&self.0);
    }

    /// Blocks until there is a notification, and takes it.
    #[inline(always)]
    pub fn wait(&self) {
        let _never_times_out = outcome(take(&self.0));
    }

    /// As [`Self::wait`], for at most that long.
    #[inline]
    pub fn wait_timeout(&self, timeout: Duration) -> Result<(), TimedOut> {
        take_within(&self.0, timeout)
    }

    /// Takes a notification if there is one. A handler may call this.
    #[inline]
    pub fn try_wait(&self) -> bool {
        self.0.take_token()
    }
}

impl Default for Mailbox {
    fn default() -> Self {
        Self::new()
    }
}

/// Counts permits. Unlike a mutex it has no owner, so a task that fails does not give its permits back.
pub struct Semaphore(WaitQueue);

impl Semaphore {
    /// A semaphore with that many permits.
    pub const fn new(permits: usize) -> Self {
        Semaphore(WaitQueue::new(permits))
    }

    /// Adds a permit. A handler may call this.
    #[inline(always)]
    pub fn release(&self) {
        give(&self.0);
    }

    /// Blocks until there is a permit, and takes it.
    #[inline(always)]
    pub fn acquire(&self) {
        let _never_times_out = outcome(take(&self.0));
    }

    /// As [`Self::acquire`], for at most that long.
    #[inline]
    pub fn acquire_timeout(&self, timeout: Duration) -> Result<(), TimedOut> {
        take_within(&self.0, timeout)
    }

    /// Takes a permit if there is one. A handler may call this.
    #[inline]
    pub fn try_acquire(&self) -> bool {
        self.0.take_token()
    }

    /// The permits that are there now.
    #[inline]
    pub fn available(&self) -> usize {
        self.0.word.load()
    }
}
