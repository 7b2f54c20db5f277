//! Cortex-M. The assembly keeps to the instructions of ARMv6-M, so that it serves every profile.

use core::arch::{asm, global_asm};
use core::mem::offset_of;

use tussock_abi::check::fixed_slack_bytes;

const HAS_FPU: bool = cfg!(target_abi = "eabihf");

/// The unwind table's number for r7.
pub const FRAME_POINTER: usize = 4;

/// A frame's registers at a call.
#[repr(C)]
pub struct Registers {
    pub(crate) stack_pointer: usize,
    pub(crate) resume_at: usize,
    pub(crate) limit: usize,
    /// The return address, r4 to r11, and s16 to s31.
    pub(crate) saved: [usize; if HAS_FPU { 25 } else { 9 }],
}

/// The slack must hold the registers, four arguments and an exception frame.
const _: () = assert!(
    size_of::<Registers>() + 16 + if HAS_FPU { 108 } else { 36 }
        <= fixed_slack_bytes(HAS_FPU) as usize
);
const _: () =
    assert!(size_of::<Registers>().is_multiple_of(8) && offset_of!(Registers, saved) == 12);

/// The limit register.
#[inline(always)]
pub fn limit() -> usize {
    let limit;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, r9", out(reg) limit, options(nostack, preserves_flags)) };
    limit
}

/// Sets the limit register. 0 turns checks off.
///
/// # Safety
/// Whatever runs under that limit has the stack that it uses.
#[inline(always)]
pub unsafe fn set_limit(limit: usize) {
    // SAFETY: the linker stage reserves r9.
    unsafe { asm!("mov r9, {}", in(reg) limit, options(nostack, preserves_flags)) };
}

/// The stack pointer.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

global_asm!(
    r#"
    .syntax unified
    .if {has_fpu}
    .fpu fpv4-sp-d16
    .endif

    .macro TUSSOCK_FUNCTION name
    .section .text.\name,"ax",%progbits
    .global \name
    .type \name,%function
    .thumb_func
\name:
    .endm

    @ Touching the FPU would give a task that has never used it the larger exception frames for good.
    .macro TUSSOCK_IF_FPU_IS_IN_USE instruction:vararg
    .if {has_fpu}
    mrs r3, control
    lsls r3, r3, #29
    it mi
    \instruction
    .endif
    .endm

    @ Pushes a Registers, with the return address from ip, and turns checks off. `pushed` bytes lie
    @ between it and the frame. Leaves its address in r0, and keeps r1.
    .macro TUSSOCK_CAPTURE pushed
    sub sp, #{size}
    add r0, sp, #{size} + \pushed
    str r0, [sp]
    add r0, sp, #12
    mov r2, ip
    stmia r0!, {{r2, r4-r7}}
    mov r2, r8
    movs r3, #0
    mov r9, r3
    stmia r0!, {{r2, r3}}
    mov r2, r10
    mov r3, r11
    stmia r0!, {{r2, r3}}
    TUSSOCK_IF_FPU_IS_IN_USE vstmiami r0, {{d8-d15}}
    mov r0, sp
    .endm

    TUSSOCK_FUNCTION __tussock_call
    push {{r4, lr}}
    mov r9, r2
    blx r1
    .global __tussock_caught
    .thumb_func
__tussock_caught:
    pop {{r4, pc}}

    @ A stub comes here with the function's return address in ip, and lr at its check word. The Rust
    @ that this calls uses no floating point, so arguments in s0 to s15 stay as they are.
    TUSSOCK_FUNCTION __tussock_overflow
    push {{r0-r3}}
    mov r1, lr
    subs r1, #1
    TUSSOCK_CAPTURE 16
    bl __tussock_check_failed
    ldr r0, [sp, #4]
    adds r0, #1
    mov ip, r0
    ldr r0, [sp, #8]
    mov r9, r0
    ldr r0, [sp, #12]
    mov lr, r0
    @ The arguments go just below the new stack pointer. If that is the old one they are there already.
    ldr r0, [sp]
    subs r0, #16
    add r1, sp, #{size}
    ldmia r1!, {{r2, r3}}
    stmia r0!, {{r2, r3}}
    ldmia r1!, {{r2, r3}}
    stmia r0!, {{r2, r3}}
    subs r0, #16
    mov sp, r0
    pop {{r0-r3}}
    bx ip

    @ A function on a stacklet returns here, with its result in r0 to r3 or in the FPU.
    TUSSOCK_FUNCTION __tussock_stacklet_return
    push {{r0-r3}}
    movs r0, #0
    mov r9, r0
    bl __tussock_outer_stack_pointer
    mov ip, r0
    pop {{r0-r3}}
    mov sp, ip
    push {{r0-r3}}
    bl __tussock_leave_stacklet
    mov ip, r0
    mov r9, r1
    pop {{r0-r3}}
    bx ip

    TUSSOCK_FUNCTION __tussock_raise
    mov ip, lr
    mov r1, r0
    TUSSOCK_CAPTURE 0
    bl __tussock_begin

    TUSSOCK_FUNCTION _Unwind_Resume
    mov ip, lr
    TUSSOCK_CAPTURE 0
    bl __tussock_unwind

    @ Everything is read before the stack pointer moves, since an interrupt may then overwrite it.
    TUSSOCK_FUNCTION __tussock_land
    ldmia r0!, {{r1, r2}}
    adds r0, #8
    ldmia r0!, {{r4-r7}}
    ldr r3, [r0]
    mov r8, r3
    ldr r3, [r0, #8]
    mov r10, r3
    ldr r3, [r0, #12]
    mov r11, r3
    adds r0, #16
    TUSSOCK_IF_FPU_IS_IN_USE vldmiami r0, {{d8-d15}}
    mov sp, r1
    movs r1, #1
    orrs r2, r1
    push {{r1, r2}}
    bl __tussock_landed
    mov r9, r0
    pop {{r1, pc}}
"#,
    has_fpu = const HAS_FPU as u32,
    size = const size_of::<Registers>(),
);
