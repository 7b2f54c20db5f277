//! What follows a failed stack check.

use tussock_abi::check::{Check, Class};

use crate::arch::Registers;
use crate::stack::State;
use crate::walk::Backtrace;
use crate::{Cause, Host, RESERVE_BYTES, Stack, stacklet, unwind};

/// How far past the frame that overflowed a stack may go to get out of a function of that class, before a panic
/// starts there after all. The worse the harm of starting there, the further.
fn patience(class: Class) -> usize {
    match class {
        Class::Library => 512,
        Class::Owner => 2048,
        Class::Core => 4096,
        _ => 0,
    }
}

/// Unwinds, or sets `registers` so that the function runs, and where.
///
/// # Safety
/// Only the assembly calls this. `word` is the function's [`Check`], and its code follows.
#[inline(always)]
pub unsafe fn check_failed<H: Host>(registers: &mut Registers, word: *const u16) {
    // SAFETY: the word has only the alignment of an instruction.
    let check = Check(unsafe { u32::from(word.read()) | u32::from(word.add(1).read()) << 16 });
    let stack = H::stack();
    let call = Call { stack, check, entry: word.addr() + 4 };
    // SAFETY: the registers are those at the function's entry.
    unsafe {
        if !call.is_within_capacity::<H>(registers) {
            call.overflow::<H>(registers);
        }
    }
    registers.resume_at = call.entry + check.length();
    registers.limit = stack.limit();
}

struct Call<'a> {
    stack: &'a Stack,
    check: Check,
    entry: usize,
}

impl Call<'_> {
    fn fits(&self, registers: &Registers, leaving: usize) -> bool {
        registers.stack_pointer >= self.stack.floor() + leaving + self.check.need()
    }

    /// Whether the call is only the deepest so far, or one that a growing stack grows for.
    unsafe fn is_within_capacity<H: Host>(&self, registers: &mut Registers) -> bool {
        let stack = self.stack;
        let depth = stack.depth_at(registers.stack_pointer) + self.check.need();
        if stack.state() != State::Running {
            return false;
        }
        // SAFETY: the caller's promise.
        let has_room = depth <= stack.capacity()
            && (self.fits(registers, RESERVE_BYTES)
                || unsafe { stacklet::enter::<H>(stack, registers, self.check, false) });
        if has_room || self.check.class() != Class::Panicking {
            stack.note_depth(depth);
        }
        has_room
    }

    #[inline(never)]
    unsafe fn overflow<H: Host>(&self, registers: &mut Registers) {
        let (stack, class) = (self.stack, self.check.class());
        let backtrace = |registers: &Registers| Backtrace::new(stack, registers, Some(self.entry));
        let cause = match stack.state() {
            _ if class == Class::Panicking => None,
            State::Running => Some(Cause::Overflow),
            State::Condemned => Some(Cause::Condemned),
            _ => None,
        };
        if let Some(cause) = cause {
            stack.set_state(State::Pending);
            stack.overflowed_to.set(stack.depth_at(registers.stack_pointer) + self.check.need());
            H::report(cause, backtrace(registers));
        }

        let is_due = stack.state() == State::Pending && class != Class::Panicking;
        let mut is_behind_barrier =
            class == Class::Never || stack.current_stacklet().is_some_and(|s| s.is_behind_barrier);
        if is_due && !is_behind_barrier && !H::is_critical() {
            // While a panic is put off by choice, half of the reserve is kept for its landing pads.
            let overdraft =
                stack.depth_at(registers.stack_pointer).saturating_sub(stack.overflowed_to.get());
            let can_wait = overdraft < patience(class);
            if can_wait && self.fits(registers, RESERVE_BYTES / 2) {
                return;
            }
            if backtrace(registers).reaches_catch() {
                // SAFETY: the caller's promise, and the walk has just shown that unwinding ends well.
                unsafe {
                    if can_wait && stacklet::enter::<H>(stack, registers, self.check, false) {
                        return;
                    }
                    unwind::start::<H>(registers);
                }
            }
            is_behind_barrier = true;
        }

        if self.fits(registers, 0) {
            return;
        }
        // SAFETY: the caller's promise.
        if !unsafe { stacklet::enter::<H>(stack, registers, self.check, is_behind_barrier) } {
            // A panic whose message is too much to format is still only a panic.
            if stack.state() == State::Describing
                && class != Class::Never
                && backtrace(registers).reaches_catch()
            {
                let message = b"it panicked, and had too little stack to format the message";
                H::report(Cause::Panic { message, location: None }, backtrace(registers));
                // SAFETY: the caller's promise, and the walk has just shown that unwinding ends well.
                unsafe { unwind::start::<H>(registers) };
            }
            H::fatal(Cause::OutOfStack, backtrace(registers));
        }
    }
}
