//! The flash interface. The installer reads back what it writes, so errors are only cleared here.

use tussock_arch::Processor;

use super::{DEBUG, DEVICES, IS_F4, Register, either};

const ORIGIN: usize = 0x0800_0000;

const ACCESS: Register = DEVICES.plus(either(0x2_2000, 0x2_3c00));
const PREFETCH: u32 = either(1 << 4, 1 << 8);
const CACHES: u32 = either(0, 3 << 9);
const EMPTY_CACHES: u32 = 3 << 11;

const KEY: Register = ACCESS.plus(0x04);
const STATUS: Register = ACCESS.plus(0x0c);
const BUSY: u32 = either(1, 1 << 16);
const OUTCOMES: u32 = either(0x34, 0xf3);

const CONTROL: Register = ACCESS.plus(0x10);
const PROGRAM: u32 = 1;
const ERASE: u32 = 1 << 1;
const START: u32 = either(1 << 6, 1 << 16);
const LOCK: u32 = either(1 << 7, 1 << 31);
/// For a supply of 2.7 V or more.
const BY_WORDS: u32 = either(0, 2 << 8);
/// An F0's.
const ADDRESS: Register = ACCESS.plus(0x14);

/// They hold only once they read back.
#[inline(always)]
pub fn set_wait_states(count: u32) {
    // The F407's revision A cannot prefetch. It may give itself out as an F2.
    let is_first_f407 =
        |identity: u32| identity & 0xfff == 0x411 || identity & 0xffff_0fff == 0x1000_0413;
    let prefetch = if IS_F4 && is_first_f407(DEBUG.read()) { 0 } else { PREFETCH };
    ACCESS.write(count | prefetch | CACHES);
    while ACCESS.read() & 7 != count {}
}

/// The processor stands still until the flash is ready, since it runs from there.
#[inline(always)]
fn wait() {
    Processor::publish();
    while STATUS.read() & BUSY != 0 {}
}

#[inline(always)]
fn in_mode(mode: u32, change: impl FnOnce()) {
    wait();
    // A key that is not needed is a bus fault.
    if CONTROL.read() & LOCK != 0 {
        KEY.write(0x4567_0123);
        KEY.write(0xcdef_89ab);
    }
    STATUS.write(OUTCOMES);
    CONTROL.write(mode | BY_WORDS);
    Processor::publish();
    change();
    wait();
    CONTROL.write(LOCK);
    if IS_F4 {
        // The caches may hold what was there, and can be emptied only while they are off.
        let access = ACCESS.read();
        for step in [access & !CACHES, access & !CACHES | EMPTY_CACHES, access & !CACHES, access] {
            ACCESS.write(step);
        }
    }
}

/// # Safety
/// Nothing runs from that word or relies on it.
#[inline(always)]
pub unsafe fn write(address: usize, word: u32) {
    in_mode(PROGRAM, || {
        if IS_F4 {
            // SAFETY: the caller's promise.
            return unsafe { Register::at(address) }.write(word);
        }
        // An F0 takes only halves, and refuses one that has been written.
        for (offset, half) in [(0, word as u16), (2, (word >> 16) as u16)] {
            if half != u16::MAX {
                // SAFETY: the caller's promise.
                unsafe {
                    core::ptr::with_exposed_provenance_mut::<u16>(address + offset)
                        .write_volatile(half)
                };
                wait();
            }
        }
    });
}

#[inline(always)]
pub fn erase(address: usize) {
    // An F4 has four sectors of 16 KiB and one of 64, and then they have 128.
    let sector = match address - ORIGIN {
        offset @ ..0x1_0000 => offset >> 14,
        offset => 4 + (offset >> 17),
    };
    let mode = ERASE | either(0, (sector as u32) << 3);
    in_mode(mode, || {
        if !IS_F4 {
            ADDRESS.write(address as u32);
        }
        CONTROL.write(mode | BY_WORDS | START);
        // An F0 may not yet say that it is busy in the next cycle.
        CONTROL.read();
    });
}
