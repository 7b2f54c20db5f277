//! The flash controller.

use tussock_arch::Processor;

use super::{DEVICES, Register};

const READY: Register = DEVICES.plus(0x1_e400);
const MODE: Register = DEVICES.plus(0x1_e504);
const ERASE_PAGE: Register = DEVICES.plus(0x1_e508);
const CACHE: Register = DEVICES.plus(0x1_e540);
const WRITING: u32 = 1;
const ERASING: u32 = 2;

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

#[inline(always)]
pub fn program(word: Register, value: u32) {
    in_mode(WRITING, || word.write(value));
}

#[inline(always)]
pub fn erase(address: usize) {
    in_mode(ERASING, || ERASE_PAGE.write(address as u32));
}

/// The chip empties it by itself whenever the flash changes.
pub fn start_cache() {
    CACHE.write(1);
}
