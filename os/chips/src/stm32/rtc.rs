//! The RTC as a slow clock: its fraction of a second counts, and its wake-up timer ends a sleep. Both have half
//! of the rate of the LSI, which every board has.

use super::clocks::{self, POWER, RCC};
use super::{DEVICES, Register, either};

const BACKUP: Register = RCC.plus(either(0x20, 0x70));
const FROM_LSI: u32 = 1 << 15 | 2 << 8;
const RESET_BACKUP: u32 = 1 << 16;
const UNLOCK_BACKUP: u32 = 1 << 8;
const LSI: Register = RCC.plus(either(0x24, 0x74));
const LSI_ON: u32 = 1;
const LSI_READY: u32 = 1 << 1;
/// The least that the data sheets allow.
pub const SLOWEST_HZ: u32 = either(30_000, 17_000) / 2;

const RTC: Register = DEVICES.plus(0x2800);
const CONTROL: Register = RTC.plus(0x08);
/// Reads go past the shadow registers, which would be stale after a sleep, and the wake-up timer has half of the rate.
const AT_REST: u32 = 1 << 5 | 3;
/// That timer runs, and its flag is passed on to EXTI.
const WAKES: u32 = 1 << 10 | 1 << 14;
const STATUS: Register = RTC.plus(0x0c);
const MAY_SET_WAKING: u32 = 1 << 2;
const MAY_SET_UP: u32 = 1 << 6;
const SET_UP: u32 = 1 << 7;
const HAS_WOKEN: u32 = 1 << 10;
const PRESCALERS: Register = RTC.plus(0x10);
const WAKE_AFTER: Register = RTC.plus(0x14);
const KEY: Register = RTC.plus(0x24);
const FRACTION: Register = RTC.plus(0x28);

pub const LAST_COUNT: u32 = 0x7fff;
/// The wake-up timer's line of EXTI.
pub const LINE: u32 = either(20, 22);

/// Looks at a flag before it is given up, which takes over 2 ms. The kernel then finds that the clock stands still.
const PATIENCE: u32 = 100_000;

#[inline(never)]
pub fn wait_for(register: Register, flag: u32) {
    let _has_come = (0..PATIENCE).any(|_| register.read() & flag != 0);
}

/// Lets the backup domain be written.
#[inline(always)]
pub fn unlock() {
    clocks::enable(clocks::APB1, clocks::POWER_BIT);
    POWER.modify(UNLOCK_BACKUP, u32::MAX);
    // The read lets that write arrive first.
    POWER.read();
}

/// It comes before any task runs, since a reset of the backup domain turns off the backup SRAM's regulator.
#[inline(always)]
pub fn start() {
    unlock();
    LSI.modify(LSI_ON, u32::MAX);
    wait_for(LSI, LSI_READY);
    // Its source outlasts a reset, and can be chosen only once.
    if BACKUP.read() != FROM_LSI {
        for step in [RESET_BACKUP, 0, FROM_LSI] {
            BACKUP.write(step);
            BACKUP.read();
        }
    }
    KEY.write(0xca);
    KEY.write(0x53);
    STATUS.write(SET_UP);
    wait_for(STATUS, MAY_SET_UP);
    CONTROL.write(AT_REST);
    // The two prescalers must be written one after the other.
    PRESCALERS.write(LAST_COUNT);
    PRESCALERS.write(1 << 16 | LAST_COUNT);
    STATUS.write(0);
}

/// It counts down, on a clock of its own, so one read may catch it changing.
#[inline(always)]
pub fn count() -> u32 {
    loop {
        let first = FRACTION.read();
        if FRACTION.read() == first {
            return !first & LAST_COUNT;
        }
    }
}

/// Raises [`LINE`] after that many counts, and says whether `sleep` has ended before.
#[inline(always)]
pub fn waking_after(counts: u32, sleep: impl FnOnce()) -> bool {
    wait_for(STATUS, MAY_SET_WAKING);
    WAKE_AFTER.write(counts - 1);
    STATUS.write(0);
    CONTROL.write(AT_REST);
    CONTROL.write(AT_REST | WAKES);
    sleep();
    let is_early = STATUS.read() & HAS_WOKEN == 0;
    CONTROL.write(AT_REST);
    is_early
}
