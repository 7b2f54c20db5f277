//! Unprivileged tasks.

use core::arch::asm;
use core::ops::Range;
use core::ptr;

use super::{HAS_FPU, Processor, RETURN_TO_TASK, Registers, THUMB_STATE, mpu, write};
use crate::{Isolation, Permission};

/// The words of the frame that the processor pushes, without the FPU's.
const FRAME_WORDS: usize = 8;
const LINK: usize = 5;
const ADDRESS: usize = 6;

/// A process always has the FPU's registers in its frame, so that it never sees anyone else's.
const WHOLE_FRAME_WORDS: usize = if HAS_FPU { 26 } else { FRAME_WORDS };
const NO_FPU_FRAME: usize = if HAS_FPU { 1 << 4 } else { 0 };

const FPU_CONTEXT_CONTROL: usize = 0xe000_ef34;
const SAVES_FPU: usize = 1 << 31;
const SAVES_LAZILY: usize = 1 << 30;

/// The frame, if it is in that RAM. Elsewhere another process might change it meanwhile.
#[inline(always)]
fn frame(registers: &Registers, (start, length): (usize, usize)) -> Option<*mut usize> {
    let offset = registers.stack_pointer.wrapping_sub(start);
    (offset < length).then(|| ptr::with_exposed_provenance_mut(registers.stack_pointer))
}

impl Isolation for Processor {
    type Regions = mpu::Regions;

    const CLOSED: mpu::Regions = mpu::CLOSED;

    fn open(
        regions: &mut mpu::Regions,
        slot: usize,
        memory: Range<usize>,
        granule: usize,
        permission: Permission,
    ) {
        mpu::open(regions, slot, memory, granule, permission);
    }

    #[cfg(feature = "armv8-mpu")]
    #[inline(always)]
    fn unconfined<R>(work: impl FnOnce() -> R) -> R {
        mpu::off_in_handler(work)
    }

    #[inline(always)]
    unsafe fn confine(regions: &mpu::Regions) {
        mpu::load(regions);
        if HAS_FPU {
            // A lazy save would go to the process's stack later, and fault inside the kernel if that is bad.
            write(FPU_CONTEXT_CONTROL, SAVES_FPU);
        }
        // SAFETY: handlers stay privileged, and returning from them puts this into effect.
        unsafe { asm!("msr control, {}", "dsb", in(reg) 1, options(nostack, preserves_flags)) };
    }

    #[inline(always)]
    unsafe fn release() {
        // The process's flash would be read-only for the kernel too.
        mpu::load(&mpu::CLOSED);
        if HAS_FPU {
            write(FPU_CONTEXT_CONTROL, SAVES_FPU | SAVES_LAZILY);
        }
        // SAFETY: the caller's promise.
        unsafe { asm!("msr control, {}", "dsb", in(reg) 0, options(nostack, preserves_flags)) };
    }

    unsafe fn prepare_process(
        registers: &mut Registers,
        top: usize,
        entry: usize,
        [a, b, c, d]: [usize; 4],
    ) {
        let frame = ptr::with_exposed_provenance_mut::<usize>(top - 4 * WHOLE_FRAME_WORDS);
        // SAFETY: the caller's promise. Zeros are valid registers, and returning from `entry` faults.
        unsafe {
            frame.write_bytes(0, WHOLE_FRAME_WORDS);
            frame.cast::<[usize; FRAME_WORDS]>().write([a, b, c, d, 0, 1, entry & !1, THUMB_STATE]);
            ptr::from_mut(registers).write_bytes(0, 1);
        }
        registers.stack_pointer = frame.addr();
        registers.exception_return = RETURN_TO_TASK & !NO_FPU_FRAME;
    }

    #[inline(always)]
    unsafe fn call(
        registers: &mut Registers,
        ram: (usize, usize),
    ) -> Option<(u8, &mut [usize; 4])> {
        let frame = frame(registers, ram)?;
        // SAFETY: the processor has just pushed the frame, with the address behind an `svc` that it has
        // fetched. That ends in its number.
        unsafe {
            let class = ptr::with_exposed_provenance::<u8>(*frame.add(ADDRESS) - 2).read();
            Some((class, ptr::NonNull::new_unchecked(frame).cast().as_mut()))
        }
    }

    #[inline(always)]
    unsafe fn repeat_call(registers: &mut Registers) {
        // SAFETY: the caller's promise.
        unsafe {
            *ptr::with_exposed_provenance_mut::<usize>(registers.stack_pointer).add(ADDRESS) -= 2
        };
    }

    #[inline(always)]
    unsafe fn conclude_call(registers: &mut Registers) -> &mut [usize; 4] {
        let frame = ptr::with_exposed_provenance_mut::<usize>(registers.stack_pointer);
        // SAFETY: the caller's promise.
        unsafe {
            *frame.add(ADDRESS) += 2;
            &mut *frame.cast()
        }
    }

    unsafe fn upcall(registers: &mut Registers, function: usize) {
        let frame = ptr::with_exposed_provenance_mut::<usize>(registers.stack_pointer);
        // SAFETY: the caller's promise.
        unsafe { *frame.add(LINK) = frame.add(ADDRESS).replace(function & !1) | 1 };
    }

    unsafe fn place(registers: &Registers, (start, length): (usize, usize)) -> [usize; 2] {
        let frame = frame(registers, (start, length.saturating_sub(4 * FRAME_WORDS)));
        // SAFETY: the frame is in the process's RAM.
        frame.map_or([0; 2], |frame| unsafe { [*frame.add(ADDRESS), *frame.add(LINK)] })
    }

    fn stack_pointer(registers: &Registers) -> usize {
        registers.stack_pointer.wrapping_add(4 * WHOLE_FRAME_WORDS)
    }
}
