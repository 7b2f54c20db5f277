//! What the test programs share. The harness adds `SOAK`.

#![allow(dead_code)]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::task::Builder;
use tussock::time::{Duration, Instant, sleep};

/// Plain counters would let the optimiser show a lost cleanup too, but tasks share these.
static MADE: AtomicU32 = AtomicU32::new(0);
static DROPPED: AtomicU32 = AtomicU32::new(0);

/// Counts its own drop.
pub struct Guard(());

impl Guard {
    #[inline(always)]
    pub fn new() -> Self {
        MADE.fetch_add(1, Relaxed);
        Guard(())
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        DROPPED.fetch_add(1, Relaxed);
    }
}

pub fn guards_made() -> u32 {
    MADE.load(Relaxed)
}

pub fn guards_alive() -> i32 {
    MADE.load(Relaxed).wrapping_sub(DROPPED.load(Relaxed)) as i32
}

pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn nap(count: u64) {
    sleep(ms(count));
}

/// Keeps the processor for that long.
pub fn work(count: u64) {
    let until = Instant::now() + ms(count);
    while Instant::now() < until {}
}

/// A small task on the first core, so that the order of events is the same on every board.
pub fn task(name: &str, priority: u8) -> Builder<'_> {
    Builder::new(name).priority(priority).stack(448).affinity(1)
}

/// Gives a task that has been joined the time to leave its stack.
pub fn settled_heap() -> usize {
    nap(2);
    tussock::heap::used()
}
