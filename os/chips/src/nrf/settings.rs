//! An nRF52's lasting settings. Erasing the whole chip loses them, and they take effect at a reset.

use tussock_arch::Processor;

use super::{DEVICES, Register, flash};
use crate::shares_clocks;
use crate::wiring::{self, Wiring};

// SAFETY: the factory's configuration is here, and it is only read.
const FACTORY: Register = unsafe { Register::at(0x1000_0000) };
const PART: Register = FACTORY.plus(0x100);
const VARIANT: Register = FACTORY.plus(0x104);

// SAFETY: these words of flash hold nothing but the settings.
const USER: Register = unsafe { Register::at(0x1000_1200) };
const RESET_PINS: [Register; 2] = [USER, USER.plus(4)];
const RESET_PIN: u32 = 18;
const PROTECTION: Register = USER.plus(8);
const OPEN: u32 = 0x5a;
const ANTENNA: Register = USER.plus(12);
const ANTENNA_PINS: [u32; 2] = [9, 10];
const NO_ANTENNA: u32 = !1;

const OPEN_DEBUG_PORT: Register = DEVICES.plus(0x558);

#[inline(always)]
pub fn is_52840() -> bool {
    PART.read() == 0x5_2840
}

/// Says whether the word was erased and now holds the value, so that a failed write cannot reset the chip for ever.
#[inline(never)]
fn fill(word: Register, value: u32) -> bool {
    word.read() == u32::MAX && {
        flash::program(word, value);
        word.read() == value
    }
}

/// Makes those that the board needs, and resets the chip if any is new.
#[inline(always)]
pub fn apply<W: Wiring>() {
    let mut is_new = false;
    // Later revisions shut out the probe at each power-on, unless both the setting and the firmware say
    // otherwise. On earlier ones the same word would lock the chip.
    let first_that_locks = if is_52840() { b'F' } else { b'B' };
    if (first_that_locks..=b'Z').contains(&((VARIANT.read() >> 8) as u8)) {
        is_new |= fill(PROTECTION, OPEN);
        OPEN_DEBUG_PORT.write(PROTECTION.read());
    }
    if ANTENNA_PINS.into_iter().any(wiring::names::<W>) {
        is_new |= fill(ANTENNA, NO_ANTENNA);
    }
    // A HAL may want that pin.
    if !wiring::names::<W>(RESET_PIN) && !shares_clocks() {
        is_new |= fill(RESET_PINS[0], RESET_PIN) | fill(RESET_PINS[1], RESET_PIN);
    }
    if is_new {
        Processor::reset_system();
    }
}
