//! The clock, and waiting for it.

use core::ops::{Add, AddAssign, Sub};
use core::time::Duration;

use tussock_boards::TICK_HZ;

use crate::clock::block_until;
pub(crate) use crate::clock::ticks;
use crate::reactor::until_tick;
use crate::sync::{self, TimedOut};

const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// A tick and a nanosecond in a common unit, so that conversions stay within 32 bits.
const COMMON: u32 = greatest_common_divisor(TICK_HZ, NANOS_PER_SECOND);
const TICKS_PER_STEP: u32 = TICK_HZ / COMMON;
const NANOS_PER_STEP: u32 = NANOS_PER_SECOND / COMMON;

const fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Rounded up. A duration too long to count is for ever.
#[inline]
#[allow(clippy::modulo_one)]
pub const fn to_ticks(duration: Duration) -> u64 {
    let nanos = duration.subsec_nanos();
    let part = (nanos % NANOS_PER_STEP * TICKS_PER_STEP).div_ceil(NANOS_PER_STEP);
    let fraction = nanos / NANOS_PER_STEP * TICKS_PER_STEP + part;
    duration.as_secs().saturating_mul(TICK_HZ as u64).saturating_add(fraction as u64)
}

#[cfg(not(feature = "loaded"))]
pub(crate) const fn millis(count: u32) -> u64 {
    count as u64 * (TICK_HZ / 1000) as u64
}

/// Rounded down.
// On most boards a step is one tick.
#[allow(clippy::modulo_one)]
pub fn to_duration(ticks: u64) -> Duration {
    let fraction = (ticks % u64::from(TICK_HZ)) as u32;
    let nanos = fraction / TICKS_PER_STEP * NANOS_PER_STEP
        + fraction % TICKS_PER_STEP * NANOS_PER_STEP / TICKS_PER_STEP;
    Duration::new(ticks / u64::from(TICK_HZ), nanos)
}

#[inline]
pub(crate) fn deadline_after(timeout: Duration) -> u64 {
    (Instant::now() + timeout).0
}

/// The ticks since the board started, for drivers.
#[doc(hidden)]
pub fn now_in_ticks() -> u64 {
    ticks()
}

/// Blocks the calling task until that count of them.
#[doc(hidden)]
#[inline]
pub fn sleep_until_tick(tick: u64) {
    sleep_until(Instant(tick));
}

/// A moment since the board started. It never runs backwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(pub(crate) u64);

impl Instant {
    /// The present.
    pub fn now() -> Self {
        Instant(ticks())
    }

    /// The time since this moment.
    pub fn elapsed(&self) -> Duration {
        Instant::now() - *self
    }

    /// The time from `earlier` to this moment, or zero if that is later.
    pub fn duration_since(&self, earlier: Instant) -> Duration {
        to_duration(self.0.saturating_sub(earlier.0))
    }

    /// The time from the board's start to this moment.
    pub fn since_boot(&self) -> Duration {
        to_duration(self.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Instant;

    /// A moment too late to count never comes.
    #[inline]
    fn add(self, duration: Duration) -> Instant {
        Instant(self.0.saturating_add(to_ticks(duration)))
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Instant) -> Duration {
        self.duration_since(earlier)
    }
}

/// Blocks the calling task for at least that long.
#[inline]
pub fn sleep(duration: Duration) {
    sleep_until(Instant::now() + duration);
}

/// Blocks the calling task until that moment, if it is still to come.
#[inline]
pub fn sleep_until(deadline: Instant) {
    let _: Result<(), TimedOut> = sync::outcome(block_until(deadline.0));
}

/// A future that ends at least that long after this call.
pub fn sleep_async(duration: Duration) -> impl Future<Output = ()> {
    until_tick(deadline_after(duration))
}

/// A future that ends at that moment.
pub fn sleep_until_async(deadline: Instant) -> impl Future<Output = ()> {
    until_tick(deadline.0)
}

/// Paces a loop without drift: each deadline is a whole number of periods after the first.
///
/// ```ignore
/// let mut periodic = Periodic::new(Duration::from_millis(10));
/// loop {
///     periodic.wait();
///     step();
/// }
/// ```
#[derive(Debug)]
pub struct Periodic {
    next: u64,
    period: u64,
}

impl Periodic {
    /// The first period starts now.
    ///
    /// # Panics
    /// If the period is zero.
    #[track_caller]
    pub fn new(period: Duration) -> Self {
        assert!(!period.is_zero(), "a period must be longer than zero");
        Periodic { next: deadline_after(period), period: to_ticks(period) }
    }

    /// Blocks until the next period starts, and gives the number of deadlines missed since the last call.
    ///
    /// Work that runs past the end of its period has missed that deadline. The call then returns at
    /// once, periods that are wholly past are skipped, and the dashboard counts the misses.
    pub fn wait(&mut self) -> u32 {
        let missed = self.missed();
        if missed == 0 {
            sleep_until(Instant(self.next));
        }
        self.advance(missed)
    }

    /// As [`Self::wait`], as a future. One that is dropped leaves the deadline as it was.
    pub async fn wait_async(&mut self) -> u32 {
        let missed = self.missed();
        if missed == 0 {
            until_tick(self.next).await;
        }
        self.advance(missed)
    }

    #[inline]
    fn missed(&self) -> u64 {
        ticks().checked_sub(self.next).map_or(0, |late| late / self.period + 1)
    }

    #[inline]
    fn advance(&mut self, missed: u64) -> u32 {
        self.next = self.next.saturating_add(self.period.saturating_mul(missed.max(1)));
        let missed = u32::try_from(missed).unwrap_or(u32::MAX);
        if missed > 0 {
            crate::trace::missed_deadlines(missed);
        }
        missed
    }
}
