//! Pieces of stack on the heap. A function moves to one at its entry, and frees it by returning.

use core::ptr::{self, NonNull};

use tussock_abi::check::Check;

use crate::arch::{self, Registers};
use crate::{Host, RESERVE_BYTES, Stack, slack_bytes};

/// Room in a stacklet beyond the function that it is for and a reserve.
const SPARE_BYTES: usize = 512;

/// The header, at the low end of the memory.
pub(crate) struct Stacklet {
    pub outer: Option<NonNull<Stacklet>>,
    /// Where the function that moved here returns to, and its caller's stack pointer.
    pub return_address: usize,
    pub outer_stack_pointer: usize,
    /// The stack pointer that the function started with, and the bytes that were in use by then.
    pub top: usize,
    pub depth: usize,
    pub floor: usize,
    /// A frame further out forbids unwinding, so no call made here need look for a chance to.
    pub is_behind_barrier: bool,
}

/// Moves the function whose check failed to a new stacklet, and says whether there was memory.
///
/// # Safety
/// `registers` are those at the function's entry.
pub(crate) unsafe fn enter<H: Host>(
    stack: &Stack,
    registers: &mut Registers,
    check: Check,
    is_behind_barrier: bool,
) -> bool {
    if check.need() >= Check::MAX_NEED as usize {
        return false;
    }
    let floor = size_of::<Stacklet>() + slack_bytes();
    let top = (floor + RESERVE_BYTES + SPARE_BYTES + check.need()).next_multiple_of(16);
    let Some(memory) = H::allocate(top + check.argument_bytes()) else { return false };

    // SAFETY: the memory is new and large enough. The bound on the arguments may reach into the
    // caller's frames and beyond, which is RAM too, and is only copied.
    unsafe {
        let arguments = ptr::with_exposed_provenance::<u32>(registers.stack_pointer);
        for word in 0..check.argument_bytes() / 4 {
            memory.add(top).cast::<u32>().add(word).write(arguments.add(word).read_volatile());
        }
        memory.cast().write(Stacklet {
            outer: stack.stacklet.get(),
            return_address: registers.return_address(),
            outer_stack_pointer: registers.stack_pointer,
            top: memory.add(top).as_ptr().expose_provenance(),
            depth: stack.depth_at(registers.stack_pointer),
            floor: memory.addr().get() + floor,
            is_behind_barrier,
        });
    }
    stack.stacklet.set(Some(memory.cast()));
    registers.stack_pointer = memory.addr().get() + top;
    registers.saved[0] = arch::stacklet_return_address();
    true
}

/// Where the stack pointer goes when the function on the current stacklet returns.
///
/// # Safety
/// It has just returned.
#[inline(always)]
pub unsafe fn outer_stack_pointer<H: Host>() -> usize {
    // SAFETY: so there is a stacklet.
    unsafe { H::stack().current_stacklet().unwrap_unchecked().outer_stack_pointer }
}

/// Frees the current stacklet. The low word of the result is the address to return to, and the high
/// word is the new limit.
///
/// # Safety
/// Its function has returned, and the stack pointer has left it.
#[inline(always)]
pub unsafe fn leave<H: Host>() -> u64 {
    let stack = H::stack();
    // SAFETY: as above.
    let return_address = unsafe {
        let stacklet = stack.stacklet.get().unwrap_unchecked();
        let Stacklet { outer, return_address, .. } = stacklet.read();
        stack.stacklet.set(outer);
        H::free(stacklet.cast());
        return_address
    };
    return_address as u64 | (stack.limit() as u64) << 32
}
