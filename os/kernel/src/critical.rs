//! Critical sections for crates that ask for one through `critical-section`.
//!
//! The kernel uses none of them. The link script uses these unless the program brings its own, and the linker
//! drops them unless something calls them.

use tussock_arch::{Cpu, Processor};
use tussock_boards::CORES;
use tussock_sched::Word;

use crate::port::{SCHEDULER, core};

/// The core that is inside, plus one, and how deeply. One core counts only the sections that found it masked.
static OWNER: Word = Word::new(0);
static DEPTH: Word = Word::new(0);
static WAS_MASKED: Word = Word::new(0);

/// The state that the crate passes from here to the release differs with its features, so none is used.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.sealed")]
extern "C" fn __tussock_enter_critical_section() -> usize {
    let was_masked = Processor::interrupts_masked();
    Processor::mask_interrupts();
    if CORES == 1 {
        if was_masked {
            DEPTH.store(DEPTH.load() + 1);
        }
        return 0;
    }
    if OWNER.load() != core() + 1 {
        while !try_enter() {
            if !was_masked {
                // SAFETY: no section has begun.
                unsafe { Processor::unmask_interrupts() };
            }
            Processor::relax(|| false);
            Processor::mask_interrupts();
        }
        WAS_MASKED.store(was_masked.into());
    }
    DEPTH.store(DEPTH.load() + 1);
    0
}

/// A handler on the first core may wait for a section while it has interrupted the holder of the kernel's
/// lock. So the other core must never wait for that lock from inside one, and takes it first.
#[inline(always)]
fn try_enter() -> bool {
    let claim = || OWNER.replace_if(0, core() + 1);
    if core() == 0 {
        return claim();
    }
    let Some(kernel) = SCHEDULER.try_lock() else { return false };
    let is_claimed = claim();
    if is_claimed {
        kernel.lend()
    } else {
        kernel.unlock()
    }
    is_claimed
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.sealed")]
unsafe extern "C" fn __tussock_leave_critical_section() {
    if CORES == 1 {
        return match DEPTH.load() {
            // SAFETY: the section that masked them has ended.
            0 => unsafe { Processor::unmask_interrupts() },
            depth => DEPTH.store(depth - 1),
        };
    }
    DEPTH.store(DEPTH.load().saturating_sub(1));
    if DEPTH.load() == 0 {
        let was_masked = WAS_MASKED.load() != 0;
        OWNER.store(0);
        if core() != 0 {
            // SAFETY: entering took the loan, and a masked task stays on its core.
            unsafe { SCHEDULER.end_loan() };
        }
        if !was_masked {
            // SAFETY: the outermost section has ended.
            unsafe { Processor::unmask_interrupts() };
        }
    }
}

/// Ends masking that a panic has unwound past, as it does with `cortex_m::interrupt::free`.
///
/// # Safety
/// The caller has just caught that panic.
#[inline(always)]
pub(crate) unsafe fn abandon() {
    // SAFETY: a task or a handler starts with interrupts on.
    unsafe { Processor::unmask_interrupts() };
}
