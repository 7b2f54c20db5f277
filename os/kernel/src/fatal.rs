//! The last rung of recovery: say why, and reset.

use core::mem::MaybeUninit;

use tussock_arch::{Cpu, Exception, Processor};
use tussock_boards::Hardware;
use tussock_chips::Chip;
use tussock_runtime::{Backtrace, is_checked_code};
use tussock_wire::trace::payload::{Cause, Outcome};

use crate::context::Context;
use crate::trace::{self, Failure, Text};
use crate::{recovery, time};

/// How many fatal resets there have been in a row, and its complement to tell it from noise.
#[unsafe(link_section = ".noinit")]
static mut STREAK: MaybeUninit<[u32; 2]> = MaybeUninit::uninit();

/// What `STREAK` said at boot.
static mut EARLIER_RESETS: u32 = 0;

/// If the last reset was fatal, the tick before which no task starts, so that a loop of them backs off.
pub(crate) fn recall() -> Option<u64> {
    let streak = (&raw mut STREAK).cast::<[u32; 2]>();
    // SAFETY: only the boot runs. RAM holds some value, whatever it is.
    unsafe {
        let [count, complement] = streak.read_volatile();
        streak.write_volatile([0, 0]);
        (count == !complement).then(|| {
            EARLIER_RESETS = count;
            recovery::back_off(count.saturating_add(recovery::RESTARTS_AT_ONCE))
        })
    }
}

/// Resets the board. The record is in RAM that survives, so the host gets it even if it looks only
/// afterwards. Without a `culprit` it is the kernel's.
#[inline(never)]
pub(crate) fn fatal_reset(culprit: Option<&Context>, failure: Failure) -> ! {
    Processor::mask_interrupts();
    trace::fatal(culprit, &failure, Outcome::Reset);
    // SAFETY: only the boot writes the one, and another core that is here too writes the same.
    unsafe {
        let count = if time::ticks() < recovery::HEALTHY_TICKS {
            EARLIER_RESETS.saturating_add(1)
        } else {
            1
        };
        (&raw mut STREAK).cast::<[u32; 2]>().write_volatile([count, !count]);
    }
    Hardware::reset()
}

pub(crate) fn out_of_memory() -> ! {
    let message = b"there is too little RAM for the tasks' stacks";
    fatal_reset(None, Failure::new(Cause::Memory, message, Backtrace::only(0)))
}

#[unsafe(no_mangle)]
#[allow(improper_ctypes_definitions)]
extern "C" fn __tussock_fatal_exception(exception: &Exception) -> ! {
    if !crate::TRACES {
        fatal_reset(None, Failure::new(Cause::Memory, &[], Backtrace::only(0)));
    }
    let mut message = Text::new();
    message.describe(exception);
    // In a helper such as `memcpy`, or after a wild jump, the caller is the one to look at.
    let in_program = is_checked_code(exception.address);
    let address = if in_program {
        exception.address
    } else {
        (exception.return_address & !1).saturating_sub(2)
    };
    let context = interrupted_context(exception);
    let culprit = context.filter(|context| context.is_handler == exception.in_handler);
    fatal_reset(culprit, Failure::new(Cause::Memory, message.bytes(), Backtrace::only(address)))
}

#[inline(always)]
pub(crate) fn interrupted_context(exception: &Exception) -> Option<&'static Context> {
    let context = Processor::context().cast::<Context>();
    // A bus fault overwrites the context where that is kept in its address register.
    let is_known = !cfg!(all(feature = "dual-core", target_arch = "arm"))
        || exception.target != Some(context.addr());
    if is_known {
        // SAFETY: a context is null before the boot sets one, and valid afterwards.
        unsafe { context.as_ref() }
    } else {
        crate::task::Instance::running_unlocked()
    }
}

/// An interrupt that has no handler. Only a program that enables one by itself gets here.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
extern "C" fn __tussock_unhandled() {
    let message = b"an interrupt came that has no handler";
    crate::context::without_checks(|| {
        fatal_reset(None, Failure::new(Cause::Panic, message, Backtrace::only(0)))
    });
}
