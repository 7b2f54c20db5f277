//! The flash controller.

use tussock_arch::Processor;

use super::{DEVICES, Register};

const READY: Register = DEVICES.plus(0x1_e400);
const MODE: Register = DEVICES.plus(0x1_e504);
const ERASE_PAGE: Register = DEVICES.plus(0x1_e508);
const CACHE: Register = DEVICES.plus(0x1_e540);
const WRITING: u32 = 1;
const ERASING: u32 = 2;

// SAFETY: the factory's and the user's configuration are here, and only `PROTECTION` is written.
const FACTORY: Register = unsafe { Register::at(0x1000_0000) };
const PART: Register = FACTORY.plus(0x100);
const VARIANT: Register = FACTORY.plus(0x104);
const PROTECTION: Register = FACTORY.plus(0x1208);
const OPEN_DEBUG_PORT: Register = DEVICES.plus(0x558);
const OPEN: u32 = 0x5a;

/// The processor stands still until the flash is ready, since it runs from there.
#[inline(always)]
fn in_mode(mode: u32, change: impl FnOnce()) {
    MODE.write(mode);
    // The controller and the flash are on different buses, so their writes could overtake each other.
    Processor::publish();
    change();
    Processor::publish();
    while READY.read() == 0 {}
    MODE.write(0);
    Processor::publish();
}

/// # Safety
/// Nothing runs from that word or relies on it.
#[inline(always)]
pub unsafe fn write(address: usize, word: u32) {
    // SAFETY: the caller's promise.
    in_mode(WRITING, || unsafe { Register::at(address) }.write(word));
}

#[inline(always)]
pub fn erase(address: usize) {
    in_mode(ERASING, || ERASE_PAGE.write(address as u32));
}

/// The chip empties it by itself whenever the flash changes.
pub fn start_cache() {
    CACHE.write(1);
}

/// Later revisions of the nRF52 shut out the probe at each power-on, unless both the user's configuration
/// and the firmware say otherwise. On earlier ones the same word would lock the chip.
pub fn keep_debug_port_open() {
    let first_that_locks = if PART.read() == 0x5_2833 { b'B' } else { b'F' };
    if (first_that_locks..=b'Z').contains(&((VARIANT.read() >> 8) as u8)) {
        if PROTECTION.read() == u32::MAX {
            in_mode(WRITING, || PROTECTION.write(OPEN));
        }
        OPEN_DEBUG_PORT.write(PROTECTION.read());
    }
}
