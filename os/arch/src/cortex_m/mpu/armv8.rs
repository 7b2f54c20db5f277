//! The MPU of ARMv8-M. A region is any range of 32 bytes, and no two may overlap.
//!
//! Region 0 is the firmware's flash, and a process has the five after it.

use core::ops::Range;

use crate::port::{read, write};
use crate::{Cpu, Permission, Processor, SLOTS};

const CONTROL: usize = 0xe000_ed94;
const NUMBER: usize = 0xe000_ed98;
const BASE: usize = 0xe000_ed9c;
const LIMIT: usize = 0xe000_eda0;
const ATTRIBUTES: usize = 0xe000_edc0;

/// On, and privileged code has all that no region covers.
const ON: usize = 0b101;
const WRITE_THROUGH: usize = 0xaa;
const NO_EXECUTE: usize = 1;
const UNPRIVILEGED: usize = 1 << 1;
const READ_ONLY: usize = 1 << 2;

/// The base and the limit of each.
pub struct Regions([[usize; 2]; SLOTS]);

pub const CLOSED: Regions = Regions([[0; 2]; SLOTS]);

const fn limit(end: usize) -> usize {
    (end - 32) | 1
}

pub fn protect_flash(start: usize, bytes: usize) {
    write(ATTRIBUTES, WRITE_THROUGH);
    write(NUMBER, 0);
    write(BASE, start | READ_ONLY);
    write(LIMIT, limit(start + bytes));
    write(CONTROL, ON);
}

/// A buffer that the running process may only read is read-only for handlers too.
#[inline(always)]
pub fn off_in_handler<R>(work: impl FnOnce() -> R) -> R {
    let set = |control| {
        write(CONTROL, control);
        // SAFETY: these only wait.
        unsafe { core::arch::asm!("dsb", "isb", options(nostack, preserves_flags)) };
    };
    let before = Processor::in_handler().then(|| read(CONTROL)).inspect(|_| set(0));
    let result = work();
    before.inspect(|&control| set(control));
    result
}

pub fn open(
    regions: &mut Regions,
    slot: usize,
    memory: Range<usize>,
    _: usize,
    permission: Permission,
) {
    let access = match permission {
        Permission::Code => READ_ONLY,
        Permission::Read => READ_ONLY | NO_EXECUTE,
        Permission::Write => NO_EXECUTE,
    };
    if let Some(region) = regions.0.get_mut(slot) {
        let limit = if memory.is_empty() { 0 } else { limit(memory.end) };
        *region = [memory.start | UNPRIVILEGED | access, limit];
    }
}

/// It is off meanwhile, so that no handler meets a region with one process's base and another's limit.
#[inline(always)]
pub fn load(regions: &Regions) {
    write(CONTROL, 0);
    for (number, &[base, limit]) in (1..).zip(&regions.0) {
        write(NUMBER, number);
        write(BASE, base);
        write(LIMIT, limit);
    }
    write(CONTROL, ON);
}
