//! RV32. The limit register is `tp`, which nothing else uses without thread-local storage.

use core::arch::{asm, global_asm};

use tussock_abi::check::fixed_slack_bytes;

/// The unwind table's number for s0.
pub const FRAME_POINTER: usize = 1;

/// A frame's registers at a call.
#[repr(C)]
pub struct Registers {
    pub(crate) stack_pointer: usize,
    pub(crate) resume_at: usize,
    pub(crate) limit: usize,
    /// The return address, and s0 to s11.
    pub(crate) saved: [usize; 13],
}

/// The slack must hold the registers and the arguments. A trap saves nothing on a task's stack.
const _: () = assert!(size_of::<Registers>() == 64 && 64 + 64 <= fixed_slack_bytes(false));

/// The limit register.
#[inline(always)]
pub fn limit() -> usize {
    let limit;
    // SAFETY: it only reads a register.
    unsafe { asm!("mv {}, tp", out(reg) limit, options(nostack)) };
    limit
}

/// Sets the limit register. 0 turns checks off.
///
/// # Safety
/// Whatever runs under that limit has the stack that it uses.
#[inline(always)]
pub unsafe fn set_limit(limit: usize) {
    // SAFETY: the compiler never allocates tp.
    unsafe { asm!("mv tp, {}", in(reg) limit, options(nostack)) };
}

/// The stack pointer.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

global_asm!(
    r#"
    .macro TUSSOCK_FUNCTION name
    .section .text.\name,"ax",@progbits
    .global \name
    .type \name,@function
    .p2align 1
\name:
    .endm

    # Pushes a Registers and turns checks off. `pushed` bytes lie between it and the frame. Leaves its
    # address in a0.
    .macro TUSSOCK_CAPTURE pushed
    addi sp, sp, -64
    addi a0, sp, 64 + \pushed
    sw a0, 0(sp)
    sw ra, 12(sp)
    .irp number, 0,1,2,3,4,5,6,7,8,9,10,11
    sw s\number, 16 + 4 * \number(sp)
    .endr
    li tp, 0
    mv a0, sp
    .endm

    # LLVM passes the arguments of a module's own functions in t2 to t6 as well.
    .macro TUSSOCK_ARGUMENTS instruction, offset
    .irp number, 0,1,2,3,4,5,6,7
    \instruction a\number, \offset + 4 * \number(sp)
    .endr
    .irp number, 2,3,4,5,6
    \instruction t\number, \offset + 24 + 4 * \number(sp)
    .endr
    .endm

    TUSSOCK_FUNCTION __tussock_call
    addi sp, sp, -16
    sw ra, 12(sp)
    mv tp, a2
    jalr a1
    .global __tussock_caught
__tussock_caught:
    lw ra, 12(sp)
    addi sp, sp, 16
    ret

    # A stub comes here with t0 at the function's check word.
    TUSSOCK_FUNCTION __tussock_overflow
    addi sp, sp, -64
    TUSSOCK_ARGUMENTS sw, 0
    mv a1, t0
    TUSSOCK_CAPTURE 64
    call __tussock_check_failed
    TUSSOCK_ARGUMENTS lw, 64
    lw t1, 4(sp)
    lw tp, 8(sp)
    lw ra, 12(sp)
    lw sp, 0(sp)
    jr t1

    # A function on a stacklet returns here, with its result in a0 and a1.
    TUSSOCK_FUNCTION __tussock_stacklet_return
    addi sp, sp, -16
    sw a0, 0(sp)
    sw a1, 4(sp)
    li tp, 0
    call __tussock_outer_stack_pointer
    lw t0, 0(sp)
    lw t1, 4(sp)
    addi sp, a0, -16
    sw t0, 0(sp)
    sw t1, 4(sp)
    call __tussock_leave_stacklet
    mv ra, a0
    mv tp, a1
    lw a0, 0(sp)
    lw a1, 4(sp)
    addi sp, sp, 16
    ret

    TUSSOCK_FUNCTION __tussock_raise
    mv a1, a0
    TUSSOCK_CAPTURE 0
    call __tussock_begin

    TUSSOCK_FUNCTION _Unwind_Resume
    TUSSOCK_CAPTURE 0
    call __tussock_unwind

    # Everything is read before the stack pointer moves, since a nested trap may then overwrite it.
    TUSSOCK_FUNCTION __tussock_land
    .irp number, 0,1,2,3,4,5,6,7,8,9,10,11
    lw s\number, 16 + 4 * \number(a0)
    .endr
    lw t1, 4(a0)
    lw sp, 0(a0)
    addi sp, sp, -16
    sw t1, 0(sp)
    call __tussock_landed
    mv tp, a0
    lw t1, 0(sp)
    addi sp, sp, 16
    jr t1
"#
);
