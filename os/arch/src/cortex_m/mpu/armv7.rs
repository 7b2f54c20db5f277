//! The MPU of ARMv7-M. A region is an aligned power of two, whose eighths can be turned off.
//!
//! Region 0 is the firmware's flash. A process's flash and its RAM take two regions each, since they may
//! cross from one aligned block into the next, and each buffer takes one.

use core::arch::asm;
use core::ops::Range;

use crate::Permission;
use crate::port::write;

const CONTROL: usize = 0xe000_ed94;
const BASE: usize = 0xe000_ed9c;
const ATTRIBUTES: usize = 0xe000_eda0;

/// On, and privileged code has all that no region covers.
const ON: usize = 0b101;
/// In a base, it has the low bits choose the region.
const NAMES_REGION: usize = 1 << 4;
const NO_EXECUTE: usize = 1 << 28;
const CACHEABLE: usize = 1 << 17;

/// The base and the attributes of regions 1 to 7, and of 7 again.
pub struct Regions([[usize; 2]; 8]);

pub const CLOSED: Regions = {
    let (mut regions, mut index) = ([[NAMES_REGION | 7, 0]; 8], 0);
    while index < 7 {
        regions[index][0] = NAMES_REGION | (index + 1);
        index += 1;
    }
    Regions(regions)
};

const fn size_field(bytes: usize) -> usize {
    (bytes.trailing_zeros() as usize - 1) << 1 | 1
}

pub fn protect_flash(start: usize, bytes: usize) {
    const PRIVILEGED_READ: usize = 0b101 << 24;
    write(BASE, start | NAMES_REGION);
    write(ATTRIBUTES, PRIVILEGED_READ | CACHEABLE | size_field(bytes));
    write(CONTROL, ON);
}

pub fn open(
    regions: &mut Regions,
    slot: usize,
    memory: Range<usize>,
    granule: usize,
    permission: Permission,
) {
    let access = match permission {
        Permission::Code => 0b010 << 24,
        Permission::Read => 0b010 << 24 | NO_EXECUTE,
        Permission::Write => 0b011 << 24 | NO_EXECUTE,
    };
    let (block, shift) = (8 * granule, granule.trailing_zeros());
    let base = memory.start & !(block - 1);
    let eighths = (1 << ((memory.end - base) >> shift)) - (1 << ((memory.start - base) >> shift));
    let places = if slot < 2 { 2 * slot..2 * slot + 2 } else { slot + 2..slot + 3 };
    for (half, region) in regions.0.get_mut(places).into_iter().flatten().enumerate() {
        let disabled: usize = !(eighths >> (8 * half)) & 0xff;
        region[0] = region[0] & 0x1f | (base + half * block);
        region[1] = access | CACHEABLE | disabled << 8 | size_field(block);
    }
    regions.0[7] = regions.0[6];
}

/// It is off meanwhile, so that no handler meets a region with one process's base and another's size.
#[inline(always)]
pub fn load(regions: &Regions) {
    write(CONTROL, 0);
    // SAFETY: three aliases follow the two registers, and only regions above 0 are named.
    unsafe {
        asm!(
            ".rept 4",
            "ldmia {from}!, {{r0-r3}}",
            "stmia {to}, {{r0-r3}}",
            ".endr",
            from = inout(reg) regions.0.as_ptr() => _,
            to = in(reg) BASE,
            out("r0") _, out("r1") _, out("r2") _, out("r3") _,
            options(nostack, preserves_flags),
        )
    };
    write(CONTROL, ON);
}
