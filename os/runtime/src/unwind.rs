//! Panics, and the unwinder that runs their cleanups.

use core::fmt::{self, Write};
use core::panic::PanicInfo;

use tussock_abi::unwind::Action;

use crate::arch::{self, Registers};
use crate::stack::State;
use crate::walk::{Backtrace, Cursor};
use crate::{Cause, Host};

/// A longer message is cut.
const MESSAGE_BYTES: usize = 160;

struct Message {
    bytes: [u8; MESSAGE_BYTES],
    length: usize,
}

impl Write for Message {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            *self.bytes.get_mut(self.length).ok_or(fmt::Error)? = byte;
            self.length += 1;
        }
        Ok(())
    }
}

/// The panic handler.
#[inline(always)]
pub fn panic<H: Host>(info: &PanicInfo) -> ! {
    if !H::REPORTS {
        raise(&Cause::Panic { message: &[], location: None });
    }
    // Formatting runs the program's own code, with checks on. It may panic in turn, and that panic is
    // then the one that unwinds, without a message.
    let stack = H::stack();
    let state = stack.state();
    if state == State::Describing {
        let message = b"a panic's message panicked while it was formatted";
        raise(&Cause::Panic { message, location: info.location() });
    }
    stack.set_state(State::Describing);
    let mut message = Message { bytes: [0; MESSAGE_BYTES], length: 0 };
    let _cut_short = write!(message, "{}", info.message());
    stack.set_state(state);
    raise(&Cause::Panic {
        message: message.bytes.get(..message.length).unwrap_or(&[]),
        location: info.location(),
    })
}

/// Fails the calling task or handler.
#[inline(always)]
pub fn raise(cause: &Cause) -> ! {
    // SAFETY: any Rust function may panic.
    unsafe { arch::__tussock_raise((&raw const *cause).cast()) }
}

/// # Safety
/// Only the assembly calls this, with the registers of the caller of [`raise`].
#[inline(always)]
pub unsafe fn begin<H: Host>(registers: &mut Registers, cause: Cause) -> ! {
    let stack = H::stack();
    let backtrace = || Backtrace::new(stack, registers, None);
    if stack.state() == State::Unwinding || !crate::UNWINDS {
        H::fatal(cause, backtrace());
    }
    // Only a report must know beforehand how this ends, so without one the host waits for no walk.
    if !H::REPORTS {
        announce::<H>();
    }
    if !backtrace().reaches_catch() {
        H::fatal(cause, backtrace());
    }
    if H::REPORTS {
        // A failure that is pending has had its report, and this is merely where it unwinds.
        if stack.state() != State::Pending {
            H::report(cause, backtrace());
        }
        announce::<H>();
    }
    // SAFETY: the walk has just shown that unwinding ends well.
    unsafe { resume::<H>(registers) }
}

fn announce<H: Host>() {
    H::stack().set_state(State::Unwinding);
    H::begin_unwinding();
}

/// # Safety
/// `registers` are those of a live frame at a call, from which a walk reaches the catch.
pub(crate) unsafe fn start<H: Host>(registers: &mut Registers) -> ! {
    announce::<H>();
    // SAFETY: the same.
    unsafe { resume::<H>(registers) }
}

/// Goes to the next landing pad, or to the catch.
///
/// # Safety
/// `registers` are those of a live frame at a call, and the stack is unwinding.
#[inline(never)]
pub unsafe fn resume<H: Host>(registers: &mut Registers) -> ! {
    let stack = H::stack();
    let mut cursor = Cursor::new(stack, registers);
    registers.resume_at = loop {
        if cursor.is_at_catch() {
            break cursor.return_address;
        }
        let restore = |register: usize, value| {
            if let Some(saved) = registers.saved.get_mut(register) {
                *saved = value;
            }
        };
        match cursor.site() {
            Some(site) if site.action() == Action::Cleanup => break site.pad() as usize,
            Some(site) if site.action() == Action::Pass && cursor.step(site, restore) => {}
            // The walk before unwinding ruled this out, so the stack has been overwritten.
            _ => core::intrinsics::abort(),
        }
    };
    registers.stack_pointer = cursor.stack_pointer;
    stack.abandoned.set(stack.stacklet.replace(cursor.stacklet));
    // SAFETY: the registers are now those of the frame that goes on.
    unsafe { arch::__tussock_land(registers) }
}

/// Frees the stacklets that the unwinder has left, and gives the landing pad's limit.
///
/// # Safety
/// Only the assembly calls this, once the stack pointer is that of the landing pad.
#[inline(always)]
pub unsafe fn landed<H: Host>() -> usize {
    let stack = H::stack();
    let mut next = stack.abandoned.take();
    while let Some(stacklet) = next.filter(|_| crate::CHECKS_STACKS && next != stack.stacklet.get())
    {
        // SAFETY: no frame lies in it any more.
        unsafe {
            next = stacklet.as_ref().outer;
            H::free(stacklet.cast());
        }
    }
    stack.limit()
}
