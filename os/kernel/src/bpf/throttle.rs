//! Holds work to a rate.

use core::cell::Cell;

/// Work is paid for with time, and may be a little ahead of the clock.
pub(super) struct Throttle<const BURST_TICKS: u64> {
    paid_until: Cell<u64>,
}

impl<const BURST_TICKS: u64> Throttle<BURST_TICKS> {
    pub const fn new() -> Self {
        Throttle { paid_until: Cell::new(0) }
    }

    #[inline(always)]
    pub fn allows(&self, now: u64) -> bool {
        self.paid_until.get() <= now + BURST_TICKS
    }

    /// The first tick at which it allows more.
    pub fn opens_at(&self) -> u64 {
        self.paid_until.get().saturating_sub(BURST_TICKS)
    }

    /// Work that began at `now` has cost that much.
    #[inline(always)]
    pub fn charge(&self, now: u64, ticks: u32) {
        self.paid_until.set(self.paid_until.get().max(now) + u64::from(ticks));
    }

    /// Charges for work if it is allowed, and says whether it is.
    #[inline(always)]
    pub fn take(&self, now: u64, ticks: u64) -> bool {
        self.allows(now).then(|| self.charge(now, ticks as u32)).is_some()
    }
}
