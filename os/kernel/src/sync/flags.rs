//! Waiting for one or all of several events.

use core::time::Duration;

use tussock_sched::{NEVER, WaitQueue, Want};

use super::{TimedOut, change, wait};
use crate::reactor::{Source, until};
use crate::time::deadline_after;

/// 32 flags. One stays set until someone clears it, and every task that waits for it sees it.
pub struct EventFlags(WaitQueue);

impl EventFlags {
    /// With none set.
    pub const fn new() -> Self {
        EventFlags(WaitQueue::new(0))
    }

    /// Sets those flags. A handler may call this.
    pub fn set(&self, flags: u32) {
        change(&self.0, flags as usize, 0, usize::MAX);
    }

    /// Clears those flags, and gives the ones among them that were set. A handler may call this.
    pub fn clear(&self, flags: u32) -> u32 {
        self.0.word.clear_bits(flags as usize) as u32 & flags
    }

    /// The flags that are set.
    pub fn get(&self) -> u32 {
        self.0.word.load() as u32
    }

    /// Blocks until any of those flags is set, and gives the ones that are.
    pub fn wait_any(&self, flags: u32) -> u32 {
        wait(&self.0, Want::AnyBits(flags as usize), NEVER).map_or(0, |word| word as u32 & flags)
    }

    /// As [`Self::wait_any`], for at most that long.
    pub fn wait_any_timeout(&self, flags: u32, timeout: Duration) -> Result<u32, TimedOut> {
        wait(&self.0, Want::AnyBits(flags as usize), deadline_after(timeout))
            .map(|word| word as u32 & flags)
    }

    /// Blocks until all of those flags are set.
    pub fn wait_all(&self, flags: u32) {
        let _never_times_out = wait(&self.0, Want::AllBits(flags as usize), NEVER);
    }

    /// As [`Self::wait_all`], for at most that long.
    pub fn wait_all_timeout(&self, flags: u32, timeout: Duration) -> Result<(), TimedOut> {
        wait(&self.0, Want::AllBits(flags as usize), deadline_after(timeout)).map(drop)
    }

    /// As [`Self::wait_any`], as a future. It misses a flag that is cleared before it is next polled.
    pub async fn wait_any_async(&'static self, flags: u32) -> u32 {
        until(Source::Queue(&self.0), || Some(self.get() & flags).filter(|&set| set != 0)).await
    }

    /// As [`Self::wait_all`], as a future.
    pub async fn wait_all_async(&'static self, flags: u32) {
        until(Source::Queue(&self.0), || (self.get() & flags == flags).then_some(())).await;
    }
}

impl Default for EventFlags {
    fn default() -> Self {
        Self::new()
    }
}
