//! Cortex-M: ARMv6-M, ARMv7-M and ARMv8-M Mainline.
//!
//! Tasks run on the process stack, privileged unless they are processes. PendSV preempts them and SVC blocks them, both at the
//! lowest priority, so neither ever delays a handler.

#[cfg(not(target_feature = "thumb2"))]
mod atomics;
mod exception;
#[cfg_attr(feature = "armv7-mpu", path = "mpu/armv7.rs")]
#[cfg_attr(feature = "armv8-mpu", path = "mpu/armv8.rs")]
#[cfg_attr(not(any(feature = "armv7-mpu", feature = "armv8-mpu")), path = "mpu/none.rs")]
mod mpu;
mod process;
mod sleep;
mod switch;

use core::arch::asm;
use core::ptr;

use crate::{Cpu, HIGHEST_LEVEL};

const HAS_FPU: bool = cfg!(target_abi = "eabihf");

const NVIC_ENABLE: usize = 0xe000_e100;
const NVIC_DISABLE: usize = 0xe000_e180;
const NVIC_SET_PENDING: usize = 0xe000_e200;
const NVIC_PRIORITY: usize = 0xe000_e400;
const INTERRUPT_CONTROL: usize = 0xe000_ed04;
const RESET_CONTROL: usize = 0xe000_ed0c;
const SVC_PRIORITY: usize = 0xe000_ed1c;
const PENDSV_PRIORITY: usize = 0xe000_ed20;

/// With several cores, the context is kept in BFAR: a word that each core has for itself and that one
/// load reads. Only a bus fault overwrites it, and that is fatal.
#[cfg(feature = "multicore")]
const CONTEXT: *mut *const () = ptr::without_provenance_mut(0xe000_ed38);
#[cfg(not(feature = "multicore"))]
const CONTEXT: *mut *const () = &raw mut __tussock_context;

#[cfg(not(feature = "multicore"))]
#[unsafe(no_mangle)]
static mut __tussock_context: *const () = ptr::null();

/// Returns to thread mode on the process stack, with no floating-point frame.
const RETURN_TO_TASK: usize = 0xffff_fffd;
const THUMB_STATE: usize = 1 << 24;

/// What a switch saves, besides the frame that the processor pushes.
#[repr(C, align(8))]
pub struct Registers {
    /// s16 to s31, saved only once the task has used the FPU.
    floats: [usize; if HAS_FPU { 16 } else { 0 }],
    stack_pointer: usize,
    r4_to_r11: [usize; 8],
    exception_return: usize,
}

/// A Cortex-M core.
pub struct Processor;

#[inline(always)]
fn read(register: usize) -> usize {
    // SAFETY: only this module's constants are passed, which every Cortex-M has.
    unsafe { ptr::with_exposed_provenance::<usize>(register).read_volatile() }
}

#[inline(always)]
fn write(register: usize, value: usize) {
    // SAFETY: the same.
    unsafe { ptr::with_exposed_provenance_mut::<usize>(register).write_volatile(value) }
}

impl Processor {
    /// The address of a vector table from which another core calls `__tussock_boot(1)`.
    pub fn second_core_vectors() -> usize {
        (&raw const switch::__tussock_second_vectors).addr()
    }

    /// Completes the caller's writes, and takes any interrupt that they have raised.
    #[inline(always)]
    pub fn publish() {
        // SAFETY: barriers have no other effect.
        unsafe { asm!("dsb", "isb", options(nostack, preserves_flags)) };
    }

    /// Resets the whole chip. RAM keeps its contents.
    pub fn reset_system() -> ! {
        // SAFETY: a barrier has no other effect.
        unsafe { asm!("dsb") };
        write(RESET_CONTROL, 0x05fa_0004);
        loop {
            // SAFETY: the same.
            unsafe { asm!("dsb", "wfi") };
        }
    }
}

impl Cpu for Processor {
    #[inline(always)]
    unsafe fn prepare(registers: &mut Registers, top: usize, entry: unsafe extern "C" fn() -> !) {
        let frame = ptr::with_exposed_provenance_mut::<usize>(top - 32);
        // SAFETY: the stack is unused. The words are lr, pc and xPSR; the others may be anything.
        unsafe { frame.add(5).cast::<[usize; 3]>().write([0, entry as usize & !1, THUMB_STATE]) };
        registers.stack_pointer = frame.addr();
        registers.exception_return = RETURN_TO_TASK;
        *Self::saved_limit(registers) = 0;
    }

    #[inline(always)]
    fn saved_limit(registers: &mut Registers) -> &mut usize {
        &mut registers.r4_to_r11[5]
    }

    unsafe fn saved_address(registers: &Registers) -> usize {
        // SAFETY: the processor's frame is at the saved stack pointer.
        unsafe { ptr::with_exposed_provenance::<usize>(registers.stack_pointer).add(6).read() }
    }

    #[inline(always)]
    fn context() -> *const () {
        // SAFETY: it is one aligned word, and whoever interrupts puts it back.
        unsafe { CONTEXT.read_volatile() }
    }

    #[inline(always)]
    unsafe fn set_context(context: *const ()) {
        // SAFETY: the same.
        unsafe { CONTEXT.write_volatile(context) }
    }

    fn start() {
        write(SVC_PRIORITY, usize::from(encode(0)) << 24);
        write(PENDSV_PRIORITY, usize::from(encode(0)) << 16);
    }

    #[inline(always)]
    fn protect_flash(start: usize, bytes: usize) {
        mpu::protect_flash(start, bytes);
    }

    unsafe fn become_idle(top: usize) -> ! {
        // SAFETY: the caller's promise.
        unsafe { switch::__tussock_become_idle(top) }
    }

    #[inline(always)]
    unsafe fn switch_now() {
        // SAFETY: the caller's promise. Every register comes back as it was.
        unsafe { asm!("svc 0", options(preserves_flags)) };
    }

    #[inline(always)]
    fn request_switch() {
        write(INTERRUPT_CONTROL, 1 << 28);
        // A task must not run on past a more urgent one that it has woken.
        Self::publish();
    }

    #[inline(always)]
    fn relax(_: impl FnOnce() -> bool) {
        // SAFETY: a hint. An emulator whose cores take turns runs the other one on it.
        unsafe { asm!("yield", options(nostack, preserves_flags)) };
    }

    fn enable(line: u8, level: u8) {
        // ARMv6-M allows only whole words here.
        let (word, shift) = (NVIC_PRIORITY + usize::from(line & !3), 8 * (line & 3));
        write(word, read(word) & !(0xff << shift) | usize::from(encode(level)) << shift);
        write(NVIC_ENABLE + 4 * usize::from(line / 32), 1 << (line % 32));
    }

    #[inline(always)]
    fn disable(line: u8) {
        write(NVIC_DISABLE + 4 * usize::from(line / 32), 1 << (line % 32));
    }

    #[inline(always)]
    fn raise(line: u8) {
        write(NVIC_SET_PENDING + 4 * usize::from(line / 32), 1 << (line % 32));
        Self::publish();
    }

    #[inline(always)]
    fn in_handler() -> bool {
        let exception: usize;
        // SAFETY: it only reads a register.
        unsafe {
            asm!("mrs {}, ipsr", out(reg) exception, options(nomem, nostack, preserves_flags))
        };
        exception != 0
    }

    #[inline(always)]
    fn interrupts_masked() -> bool {
        let mask: usize;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, primask", out(reg) mask, options(nostack, preserves_flags)) };
        mask != 0
    }

    #[inline(always)]
    unsafe fn unmask_interrupts() {
        // SAFETY: the caller's promise.
        unsafe { asm!("cpsie i", options(nostack, preserves_flags)) };
    }

    #[inline(always)]
    fn mask_interrupts() {
        // SAFETY: masking harms only latency.
        unsafe { asm!("cpsid i", options(nostack, preserves_flags)) };
    }
}

/// The NVIC counts the other way, in the top bits of a byte.
const fn encode(level: u8) -> u8 {
    (HIGHEST_LEVEL - level) << 6
}
