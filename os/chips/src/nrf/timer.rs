//! The timers, which count at 16 MHz.

use tussock_arch::{Cpu, Processor};

use super::{DEVICES, IS_NRF52, SET_INTERRUPTS, clear};

/// An nRF51 has only one timer that is 32 bits wide. An nRF52 leaves its first three to programs.
pub const CLOCK: Timer = Timer(if IS_NRF52 { 26 } else { 8 });
pub const PERIODIC: Timer = Timer(if IS_NRF52 { 27 } else { 9 });

/// The channels of the clock.
pub const ALARM: usize = 0;
const CAPTURING: usize = 1;
pub const SCAN: usize = 2;

const START: usize = 0x000;
const CLEAR: usize = 0x00c;
/// One that is only stopped goes on drawing current (an nRF52's anomaly 78). This loses the count.
const SHUT_DOWN: usize = 0x010;
const SHORTCUTS: usize = 0x200;
const WIDTH: usize = 0x508;
const PRESCALER: usize = 0x510;
/// Each of these has a word for each channel.
const CAPTURE: usize = 0x040;
const MATCHED: usize = 0x140;
const COMPARE: usize = 0x540;
const ON_MATCH: u32 = 1 << 16;

/// A device's ID is its interrupt's number, and gives its address.
#[derive(Clone, Copy)]
pub struct Timer(u8);

impl Timer {
    #[inline(always)]
    fn at(self, offset: usize) -> super::Register {
        DEVICES.plus(0x1000 * usize::from(self.0) + offset)
    }

    #[inline(always)]
    pub fn matched(self, channel: usize) -> super::Register {
        self.at(MATCHED + 4 * channel)
    }

    #[inline(always)]
    pub fn raise(self) {
        Processor::raise(self.0);
    }

    #[inline(always)]
    pub fn start_counting(self) {
        self.at(WIDTH).write(3);
        self.at(PRESCALER).write(0);
        self.at(SET_INTERRUPTS).write(ON_MATCH << ALARM | ON_MATCH << SCAN);
        self.at(START).write(1);
    }

    /// Whoever captures in between leaves a count that is later, and still not in the future.
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.at(CAPTURE + 4 * CAPTURING).write(1);
        self.at(COMPARE + 4 * CAPTURING).read()
    }

    #[inline(always)]
    pub fn ring_in(self, channel: usize, ticks: u32) {
        let start = self.count();
        self.at(COMPARE + 4 * channel).write(start.wrapping_add(ticks));
        // A count that has already passed would match only after a whole wrap.
        if self.count().wrapping_sub(start) >= ticks {
            self.raise();
        }
    }

    #[inline(always)]
    pub fn until(self, channel: usize) -> u32 {
        self.at(COMPARE + 4 * channel).read().wrapping_sub(self.count())
    }

    /// It is 16 bits wide, so a period keeps its 16 leading bits.
    #[inline(always)]
    pub fn start_repeating(self, period: u32) {
        self.stop();
        let prescaler = 16u32.saturating_sub(period.leading_zeros());
        self.at(PRESCALER).write(prescaler);
        self.at(COMPARE).write(period >> prescaler);
        self.at(SHORTCUTS).write(1);
        self.at(SET_INTERRUPTS).write(ON_MATCH);
        self.at(CLEAR).write(1);
        self.at(START).write(1);
    }

    #[inline(always)]
    pub fn stop(self) {
        self.at(SHUT_DOWN).write(1);
        clear(self.matched(0));
    }

    /// Gives the ticks since its period ended.
    #[inline(always)]
    pub fn acknowledge(self) -> u32 {
        clear(self.matched(0));
        self.count() << (self.at(PRESCALER).read() % 16)
    }
}
