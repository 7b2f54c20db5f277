//! Atomic read-modify-write for ARMv6-M, which has no instructions for it.
//!
//! The target tells LLVM that it has 32-bit atomics, so LLVM calls these. Each masks interrupts for at
//! most six instructions. They use no stack, and so need no check.

use core::arch::global_asm;

global_asm!(
    r#"
    .syntax unified

    .macro TUSSOCK_ATOMIC name
    .section .text.\name,"ax",%progbits
    .global \name
    .type \name,%function
    .thumb_func
\name:
    mrs r3, primask
    .endm

    @ r0 is the address and r1 the operand. The steps turn the old value in r2 and the operand into the
    @ new value in r1.
    .macro TUSSOCK_MODIFY name, load, store, first, second, third
    TUSSOCK_ATOMIC \name
    cpsid i
    \load r2, [r0]
    \first
    \second
    \third
    \store r1, [r0]
1:  msr primask, r3
    movs r0, r2
    bx lr
    .endm

    .macro TUSSOCK_EXTREME name, load, store, extend, keep
    TUSSOCK_ATOMIC \name
    \extend r1, r1
    cpsid i
    \load r2, [r0]
    \extend r2, r2
    cmp r2, r1
    b\keep 1f
    \store r1, [r0]
1:  msr primask, r3
    movs r0, r2
    bx lr
    .endm

    .macro TUSSOCK_ATOMICS size, load, store, signed, unsigned
    TUSSOCK_MODIFY __sync_lock_test_and_set_\size, \load, \store
    TUSSOCK_MODIFY __sync_fetch_and_add_\size, \load, \store, "adds r1, r2, r1"
    TUSSOCK_MODIFY __sync_fetch_and_sub_\size, \load, \store, "subs r1, r2, r1"
    TUSSOCK_MODIFY __sync_fetch_and_and_\size, \load, \store, "ands r1, r2"
    TUSSOCK_MODIFY __sync_fetch_and_or_\size, \load, \store, "orrs r1, r2"
    TUSSOCK_MODIFY __sync_fetch_and_xor_\size, \load, \store, "eors r1, r2"
    TUSSOCK_MODIFY __sync_fetch_and_nand_\size, \load, \store, "ands r1, r2", "mvns r1, r1"
    TUSSOCK_EXTREME __sync_fetch_and_max_\size, \load, \store, \signed, ge
    TUSSOCK_EXTREME __sync_fetch_and_min_\size, \load, \store, \signed, le
    TUSSOCK_EXTREME __sync_fetch_and_umax_\size, \load, \store, \unsigned, hs
    TUSSOCK_EXTREME __sync_fetch_and_umin_\size, \load, \store, \unsigned, ls

    @ r1 is the expected value and r2 the new one.
    TUSSOCK_ATOMIC __sync_val_compare_and_swap_\size
    mov ip, r3
    \unsigned r1, r1
    cpsid i
    \load r3, [r0]
    cmp r3, r1
    bne 1f
    \store r2, [r0]
1:  msr primask, ip
    movs r0, r3
    bx lr
    .endm

    TUSSOCK_ATOMICS 1, ldrb, strb, sxtb, uxtb
    TUSSOCK_ATOMICS 2, ldrh, strh, sxth, uxth
    TUSSOCK_ATOMICS 4, ldr, str, mov, mov
"#
);
