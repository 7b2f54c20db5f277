//! RV32 in machine mode.
//!
//! `gp` holds the context. `mscratch` holds the top of the handlers' stack while a task runs, and 0 while
//! a handler does. A process may put anything in `gp`, so a trap takes the context from that top.
//!
//! A trap masks interrupts until it has saved the registers and chosen a handler, and
//! again while it restores them. Handlers and the switch run unmasked.

mod controller;
mod process;
mod trap;

use core::arch::asm;

pub use self::controller::post;
use crate::Cpu;

/// The bit of `mstatus` that lets interrupts through.
const UNMASKED: usize = 1 << 3;

/// Software, timer and external interrupts, and the supervisor's timer, which is an emulator's alarm.
const SOURCES: usize = 1 << 3 | 1 << 5 | 1 << 7 | 1 << 11;

/// What a trap saves: the address in place of x0, then x1 to x31, and `mstatus`.
#[repr(C, align(8))]
pub struct Registers([usize; 34]);

const STACK_POINTER: usize = 2;
const CONTEXT: usize = 3;
const LIMIT: usize = 4;
const STATUS: usize = 32;

/// In `mstatus`: interrupts are on after the return, which is to machine mode.
const TO_MACHINE_MODE: usize = 0x1880;

/// An RV32 hart.
pub struct Processor;

impl Processor {
    /// The calling hart's number.
    #[inline(always)]
    pub fn hart() -> usize {
        let hart;
        // SAFETY: it only reads a register.
        unsafe { asm!("csrr {}, mhartid", out(reg) hart, options(nostack)) };
        hart
    }
}

impl Cpu for Processor {
    #[inline(always)]
    unsafe fn prepare(registers: &mut Registers, top: usize, entry: unsafe extern "C" fn() -> !) {
        (registers.0[0], registers.0[STACK_POINTER], registers.0[LIMIT]) = (entry as usize, top, 0);
        registers.0[CONTEXT] = core::ptr::from_mut(registers).wrapping_add(1).addr();
        registers.0[STATUS] = TO_MACHINE_MODE;
    }

    #[inline(always)]
    fn saved_limit(registers: &mut Registers) -> &mut usize {
        &mut registers.0[LIMIT]
    }

    unsafe fn saved_address(registers: &Registers) -> usize {
        registers.0[0]
    }

    #[inline(always)]
    fn context() -> *const () {
        let context;
        // SAFETY: it only reads a register.
        unsafe { asm!("mv {}, gp", out(reg) context, options(nostack)) };
        context
    }

    #[inline(always)]
    unsafe fn set_context(context: *const ()) {
        // SAFETY: the compiler never allocates gp, and the linker is not asked to use it.
        unsafe { asm!("mv gp, {}", in(reg) context, options(nostack)) };
    }

    fn start() {
        Self::enable(controller::SWITCH, 0);
        // SAFETY: interrupts stay masked until the hart becomes idle.
        unsafe { asm!("csrw mie, {}", in(reg) SOURCES, options(nostack)) };
    }

    #[inline(always)]
    fn protect_flash(start: usize, bytes: usize) {
        process::protect_flash(start, bytes);
    }

    unsafe fn become_idle(top: usize) -> ! {
        // SAFETY: the caller's promise. The boot's frames stay on the handlers' stack, which has room.
        unsafe {
            asm!("addi sp, sp, -16", "sw gp, 0(sp)", "csrw mscratch, sp", "mv sp, {}", "ecall", "1: wfi", "j 1b", in(reg) top, options(noreturn))
        }
    }

    #[inline(always)]
    unsafe fn switch_now() {
        // SAFETY: the caller's promise. Every register comes back as it was.
        unsafe { asm!("ecall") };
    }

    #[inline(always)]
    fn request_switch() {
        Self::raise(controller::SWITCH);
    }

    #[inline(always)]
    fn relax(may_sleep: impl FnOnce() -> bool) {
        let status: usize;
        // SAFETY: the mask is put back as it was. A pending interrupt ends the sleep even while masked.
        unsafe {
            asm!("csrrci {}, mstatus, {}", out(reg) status, const UNMASKED, options(nostack));
            if may_sleep() {
                asm!("wfi", options(nostack));
            }
            asm!("csrs mstatus, {}", in(reg) status & UNMASKED, options(nostack));
        }
        if status & UNMASKED == 0 {
            controller::answer_host();
        }
    }

    fn enable(line: u8, level: u8) {
        controller::enable(line, level);
    }

    #[inline(always)]
    fn disable(line: u8) {
        controller::disable(line);
    }

    #[inline(always)]
    fn raise(line: u8) {
        post(Self::hart(), line);
    }

    #[inline(always)]
    fn in_handler() -> bool {
        let scratch: usize;
        // SAFETY: it only reads a register.
        unsafe { asm!("csrr {}, mscratch", out(reg) scratch, options(nomem, nostack)) };
        scratch == 0
    }

    #[inline(always)]
    fn interrupts_masked() -> bool {
        let status: usize;
        // SAFETY: it only reads a register.
        unsafe { asm!("csrr {}, mstatus", out(reg) status, options(nostack)) };
        status & UNMASKED == 0
    }

    #[inline(always)]
    unsafe fn unmask_interrupts() {
        // SAFETY: the caller's promise.
        unsafe { asm!("csrsi mstatus, {}", const UNMASKED, options(nostack)) };
    }

    #[inline(always)]
    fn mask_interrupts() {
        // SAFETY: masking harms only latency.
        unsafe { asm!("csrci mstatus, {}", const UNMASKED, options(nostack)) };
    }
}
