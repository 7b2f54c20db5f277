//! Tells the time by a slow oscillator, while the kernel's own clock stands still.
//!
//! Such an oscillator may be half as fast as its name says, and follows the temperature. So its rate is
//! measured against the kernel's clock, again and again.

/// The bits of a rate that are a fraction.
const FRACTION: u32 = 12;

/// The rate of a slow clock, whose ticks last from 16 to 2,048 of the kernel's.
#[derive(Clone, Copy)]
pub struct SlowClock {
    /// The kernel's ticks in one of its own.
    rate: u32,
    /// The part of a tick that conversions have left over.
    rest: u32,
    /// The measurement that is under way, by both clocks.
    sample: (u32, u32),
}

impl SlowClock {
    /// The most of the kernel's ticks that one sleep may last.
    pub const LONGEST: u32 = 1 << 27;
    /// Its ticks that one measurement takes, in one piece or in several.
    pub const SAMPLE: u32 = 1024;

    /// One whose tick lasts at most that many of the kernel's.
    pub const fn new(longest_tick: u32) -> Self {
        SlowClock { rate: longest_tick << FRACTION, rest: 0, sample: (0, 0) }
    }

    /// How many of its ticks pass within that many of the kernel's, or within [`Self::LONGEST`].
    #[inline(always)]
    pub fn ticks_within(&self, ticks: u32) -> u32 {
        (ticks.min(Self::LONGEST) << 4) / ((self.rate >> (FRACTION - 4)) + 1)
    }

    /// The kernel's ticks in that many of its own. No fraction is lost between calls.
    #[inline(always)]
    pub fn convert(&mut self, slow: u32) -> u32 {
        let exact = u64::from(slow) * u64::from(self.rate) + u64::from(self.rest);
        self.rest = exact as u32 % (1 << FRACTION);
        (exact >> FRACTION) as u32
    }

    /// Takes one span of time by both clocks, and says whether that has completed a measurement.
    #[inline(always)]
    pub fn measure(&mut self, slow: u32, ticks: u32) -> bool {
        let (slow, ticks) = (self.sample.0 + slow, self.sample.1.wrapping_add(ticks));
        let is_complete = slow >= Self::SAMPLE;
        self.sample = if is_complete { (0, 0) } else { (slow, ticks) };
        if is_complete {
            self.rate = ((ticks / slow) << FRACTION) + ((ticks % slow) << FRACTION) / slow;
        }
        is_complete
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn at_any_rate_it_never_oversleeps_and_keeps_time_over_many_sleeps() {
        let mut seed = 1u64;
        let mut below = |limit: u32| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as u32 % limit
        };
        for _ in 0..500 {
            let rate = 64.0 + f64::from(below(1_984_000)) / 1000.0;
            let truly = |slow: u32| f64::from(slow) * rate;
            let mut clock = SlowClock::new(rate as u32 + 1 + below(200));
            loop {
                let room = 10_000 + below(1 << 20);
                let slow = clock.ticks_within(room).min(SlowClock::SAMPLE);
                assert!(truly(slow) <= room.into());
                if clock.measure(slow, truly(slow).round() as u32) {
                    break;
                }
            }
            let (mut told, mut passed) = (0.0, 0.0);
            for _ in 0..1000 {
                let room = below(u32::MAX) >> below(24);
                let slow = clock.ticks_within(room);
                let ticks = clock.convert(slow);
                assert!(ticks <= room);
                let unused = f64::from(room.min(SlowClock::LONGEST) - ticks);
                assert!(unused <= f64::from(room) / 1000.0 + rate + 2.0);
                (told, passed) = (told + f64::from(ticks), passed + truly(slow));
            }
            assert!((told / passed - 1.0).abs() < 30e-6, "{rate}: {told} for {passed}");
        }
    }
}
