//! An F407's backup SRAM. It keeps its contents in Stop mode and through any reset, and while VDD is off if VBAT has
//! power and its regulator is on.

use super::clocks::{self, POWER};
use super::{Register, rtc};

const CLOCK_BIT: u32 = 18;
const POWER_STATUS: Register = POWER.plus(4);
const REGULATOR_READY: u32 = 1 << 3;
const REGULATOR_ON: u32 = 1 << 9;

/// If the regulator does not become ready, the memory still works for as long as VDD lasts.
#[inline(never)]
pub fn open() {
    rtc::unlock();
    clocks::enable(clocks::AHB, CLOCK_BIT);
    POWER_STATUS.modify(REGULATOR_ON, u32::MAX);
    rtc::wait_for(POWER_STATUS, REGULATOR_READY);
}

/// A HAL resets the backup domain to choose the RTC's source. That spares the memory, but turns off its regulator.
#[inline(always)]
pub fn keep_open() {
    if clocks::AHB.read() >> CLOCK_BIT & 1 != 0 && POWER_STATUS.read() & REGULATOR_ON == 0 {
        open();
    }
}
