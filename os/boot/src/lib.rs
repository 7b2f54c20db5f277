//! The bootloader. It is flashed once and never replaced, so all that it decides is in `tussock_update::swap`, which
//! the host tests. It touches no device but flash and the watchdog, so the kernel starts as it would from a reset.

#![no_std]
#![feature(lang_items)]
#![allow(internal_features, unsafe_code)]

use core::arch::{asm, naked_asm};
use core::{ptr, slice};

use tussock_boards::Hardware;
use tussock_boards::loader::{IDENTITY, SLOTS};
use tussock_chips::Chip;
use tussock_update::swap::{self, Start};
use tussock_update::{Flash, FlashFailed, Slots};
use tussock_wire::kernel::{HEADER_BYTES, WATCHDOG_SECONDS};

const KERNELS: Slots = Slots::new(SLOTS.expect("this board has no bootloader"));
const VECTOR_TABLE: usize = 0xe000_ed08;

/// `swap` asks only for the slots and the identity page.
struct Internal;

impl Flash for Internal {
    fn read(&self, address: u32, length: u32) -> &[u8] {
        // SAFETY: it is flash, which changes only through a mutable borrow of this.
        unsafe {
            slice::from_raw_parts(ptr::with_exposed_provenance(address as usize), length as usize)
        }
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed> {
        let words = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        for (address, word) in
            (address as usize..).step_by(4).zip(words).filter(|it| it.1 != u32::MAX)
        {
            // SAFETY: no kernel runs yet.
            unsafe { Hardware::write_flash(address, word) };
        }
        Ok(())
    }

    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed> {
        Hardware::feed_watchdog(WATCHDOG_SECONDS);
        // SAFETY: the same.
        unsafe { Hardware::erase_flash(address as usize, length as usize) };
        Ok(())
    }
}

/// Turns on the FPU, whose registers compiled code may use for anything.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn __tussock_bootloader_reset() -> ! {
    naked_asm!(
        "movw r0, #0xed88",
        "movt r0, #0xe000",
        "mov r1, #0xf00000",
        "str r1, [r0]",
        "dsb",
        "isb",
        "b {}",
        sym boot,
    )
}

extern "C" fn boot() -> ! {
    match swap::prepare(&mut Internal, KERNELS, IDENTITY) {
        Ok(Start::Proven) => {}
        Ok(Start::OnTrial) => Hardware::start_watchdog(WATCHDOG_SECONDS),
        // Neither slot is whole in the middle of a swap, so there is nothing to do but to try again.
        Err(FlashFailed) => Hardware::reset(),
    }
    // SAFETY: the slot has a kernel, whose vectors start with its stack and its entry.
    unsafe {
        asm!(
            "str r0, [r1]",
            "dsb",
            "isb",
            "ldm r0, {{r2, r3}}",
            "msr msp, r2",
            "bx r3",
            in("r0") KERNELS.active.start + HEADER_BYTES,
            in("r1") VECTOR_TABLE,
            options(noreturn),
        )
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tussock_bootloader_fault() -> ! {
    Hardware::reset()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    Hardware::reset()
}

/// Nothing unwinds here, but rustc wants one.
#[lang = "eh_personality"]
extern "C" fn personality() {}
