//! Tasks in user mode, behind the physical memory protection.
//!
//! Entries 0 to 9 are a process's five ranges. Entry 11 is locked, and makes the firmware's flash
//! read-only for the kernel. That would open it to a process too, so while one runs, entry 10 hides it.

use core::arch::asm;
use core::ops::Range;

use super::{Processor, Registers, STACK_POINTER, STATUS};
use crate::{Isolation, Permission, SLOTS};

const RETURN_ADDRESS: usize = 1;
const FIRST_ARGUMENT: usize = 10;
const CLASS: usize = 14;

/// In `mstatus`: interrupts are on after the return, which is to user mode.
const TO_USER_MODE: usize = 1 << 7;

const READ: u8 = 1;
const WRITE: u8 = 2;
const EXECUTE: u8 = 4;
const TOP_OF_RANGE: u8 = 1 << 3;
const POWER_OF_TWO: u8 = 3 << 3;
const LOCKED: u8 = 1 << 7;
const FIRMWARE: u8 = LOCKED | POWER_OF_TWO | READ | EXECUTE;

/// The addresses of ten entries, and the settings of twelve.
pub struct Regions {
    addresses: [[usize; 2]; SLOTS],
    settings: [[u8; 4]; 3],
}

pub fn protect_flash(start: usize, bytes: usize) {
    let address = start >> 2 | (bytes / 8 - 1);
    // SAFETY: it only denies writes.
    unsafe {
        asm!(
            "csrw pmpaddr10, {0}", "csrw pmpaddr11, {0}", "csrw pmpcfg2, {1}",
            in(reg) address, in(reg) u32::from_le_bytes([0, 0, 0, FIRMWARE]),
        )
    };
}

impl Isolation for Processor {
    type Regions = Regions;

    const CLOSED: Regions = Regions {
        addresses: [[0; 2]; SLOTS],
        settings: [[0; 4], [0; 4], [0, 0, POWER_OF_TWO, FIRMWARE]],
    };

    fn open(
        regions: &mut Regions,
        slot: usize,
        memory: Range<usize>,
        _: usize,
        permission: Permission,
    ) {
        let access = match permission {
            Permission::Code => READ | EXECUTE,
            Permission::Read => READ,
            Permission::Write => READ | WRITE,
        };
        if let Some(addresses) = regions.addresses.get_mut(slot) {
            *addresses = [memory.start >> 2, memory.end >> 2];
            regions.settings.as_flattened_mut()[2 * slot + 1] = TOP_OF_RANGE | access;
        }
    }

    #[inline(always)]
    unsafe fn confine(regions: &Regions) {
        let [first, second, third] = regions.settings.map(u32::from_le_bytes);
        // SAFETY: entries that are not locked deny machine mode nothing.
        unsafe {
            asm!(
                ".irp entry, 0,1,2,3,4,5,6,7,8,9",
                "lw {word}, 4 * \\entry({addresses})",
                "csrw pmpaddr\\entry, {word}",
                ".endr",
                "csrw pmpcfg0, {first}",
                "csrw pmpcfg1, {second}",
                "csrw pmpcfg2, {third}",
                addresses = in(reg) &regions.addresses,
                word = out(reg) _,
                first = in(reg) first,
                second = in(reg) second,
                third = in(reg) third,
                options(nostack),
            )
        };
    }

    #[inline(always)]
    unsafe fn release() {
        // SAFETY: this only lets the locked entry be seen again.
        unsafe {
            asm!("csrw pmpcfg2, {}", in(reg) u32::from_le_bytes([0, 0, 0, FIRMWARE]), options(nostack))
        };
    }

    unsafe fn prepare_process(
        registers: &mut Registers,
        top: usize,
        entry: usize,
        arguments: [usize; 4],
    ) {
        let words = &mut registers.0;
        *words = [0; _];
        (words[0], words[STACK_POINTER], words[STATUS]) = (entry, top, TO_USER_MODE);
        words[FIRST_ARGUMENT..CLASS].copy_from_slice(&arguments);
    }

    #[inline(always)]
    unsafe fn call(registers: &mut Registers, _: (usize, usize)) -> Option<(u8, &mut [usize; 4])> {
        let class = u8::try_from(registers.0[CLASS]).unwrap_or(u8::MAX);
        Some((class, registers.0[FIRST_ARGUMENT..].first_chunk_mut()?))
    }

    #[inline(always)]
    unsafe fn repeat_call(registers: &mut Registers) {
        registers.0[0] -= 4;
    }

    #[inline(always)]
    unsafe fn conclude_call(registers: &mut Registers) -> &mut [usize; 4] {
        registers.0[0] += 4;
        // SAFETY: four registers follow the first argument.
        unsafe { registers.0[FIRST_ARGUMENT..].first_chunk_mut().unwrap_unchecked() }
    }

    unsafe fn upcall(registers: &mut Registers, function: usize) {
        registers.0[RETURN_ADDRESS] = core::mem::replace(&mut registers.0[0], function);
    }

    unsafe fn place(registers: &Registers, _: (usize, usize)) -> [usize; 2] {
        [registers.0[0], registers.0[RETURN_ADDRESS]]
    }

    fn stack_pointer(registers: &Registers) -> usize {
        registers.0[STACK_POINTER]
    }
}
