//! Nested interrupts with priorities, in software: the base architecture has neither.

use core::arch::asm;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use super::Processor;
use crate::Cpu;

/// The line of the switch handler, after all of a board's.
pub const SWITCH: u8 = 15;

const HARTS: usize = if cfg!(feature = "multicore") { 2 } else { 1 };

unsafe extern "Rust" {
    /// The chip ends the interrupt that has this `mcause`, and gives the lines that it stands for.
    safe fn __tussock_collect_interrupts(cause: usize) -> u32;
    /// The chip raises a hart's software interrupt.
    safe fn __tussock_interrupt_hart(hart: usize);
}

unsafe extern "C" {
    static __tussock_vectors: [usize; SWITCH as usize];
    fn __tussock_preempt() -> *const ();
}

/// Lines are bits.
struct Hart {
    pending: AtomicU32,
    enabled_at: [AtomicU32; 4],
    /// The lowest level that may start now.
    floor: AtomicUsize,
}

static STATE: [Hart; HARTS] = [const {
    Hart {
        pending: AtomicU32::new(0),
        enabled_at: [const { AtomicU32::new(0) }; 4],
        floor: AtomicUsize::new(0),
    }
}; HARTS];

#[inline(always)]
fn own() -> &'static Hart {
    &STATE[Processor::hart() % HARTS]
}

pub fn enable(line: u8, level: u8) {
    own().enabled_at[usize::from(level) % 4].fetch_or(1 << line, Relaxed);
}

pub fn disable(line: u8) {
    own().enabled_at.iter().for_each(|lines| _ = lines.fetch_and(!(1 << line), Relaxed));
}

/// Makes a line pending on a hart.
#[inline(always)]
pub fn post(hart: usize, line: u8) {
    STATE[hart % HARTS].pending.fetch_or(1 << line, AcqRel);
    __tussock_interrupt_hart(hart);
}

#[inline(always)]
pub fn collect(cause: usize) {
    let lines = __tussock_collect_interrupts(cause);
    own().pending.fetch_or(lines, AcqRel);
}

/// An emulator ends a hart's turn with the supervisor's timer. A hart that waits for another with
/// interrupts masked, as at boot, has to look for that itself.
#[inline(always)]
pub fn answer_host() {
    const CAUSE: usize = 5;
    let pending: usize;
    // SAFETY: it only reads a register.
    unsafe { asm!("csrr {}, mip", out(reg) pending, options(nostack)) };
    if pending & 1 << CAUSE != 0 {
        __tussock_collect_interrupts(CAUSE);
    }
}

/// Runs `code` unmasked, with only more urgent handlers able to start.
///
/// # Safety
/// The caller is the trap, with interrupts masked.
#[inline(always)]
pub unsafe fn at_level(level: usize, code: impl FnOnce()) {
    let hart = own();
    let floor = hart.floor.load(Relaxed);
    hart.floor.store(level + 1, Relaxed);
    // SAFETY: the trap has saved all that another would overwrite.
    unsafe { Processor::unmask_interrupts() };
    code();
    Processor::mask_interrupts();
    hart.floor.store(floor, Relaxed);
}

/// Runs every pending handler that is more urgent than what was interrupted.
///
/// # Safety
/// The caller is the trap, with interrupts masked.
#[inline(always)]
pub unsafe fn dispatch() {
    let hart = own();
    loop {
        let pending = hart.pending.load(Acquire);
        let levels = hart.enabled_at.iter().enumerate().skip(hart.floor.load(Relaxed));
        let mut due = levels.rev().map(|(level, lines)| (level, lines.load(Relaxed) & pending));
        let Some((level, lines)) = due.find(|&(_, lines)| lines != 0) else { return };
        let run = || {
            let line = lines.trailing_zeros() as usize;
            hart.pending.fetch_and(!(1 << line), AcqRel);
            // SAFETY: the link script fills the table. Each vector is a slack function with room of its
            // own, so the call is hidden from the linker stage, which refuses calls through pointers.
            unsafe {
                let vector = __tussock_vectors
                    .get(line)
                    .copied()
                    .unwrap_or((__tussock_preempt as *const ()).addr());
                asm!("jalr {}", in(reg) vector, clobber_abi("C"));
            }
        };
        // SAFETY: the caller's promise.
        unsafe { at_level(level, run) };
    }
}
