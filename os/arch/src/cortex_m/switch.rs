//! Reset, the vector table's first words, and the two exceptions that switch tasks.

use core::arch::global_asm;

use super::HAS_FPU;

unsafe extern "C" {
    pub static __tussock_second_vectors: [usize; 2];
    pub fn __tussock_become_idle(top: usize) -> !;
}

global_asm!(
    r#"
    .syntax unified
    .if {has_fpu}
    .fpu fpv4-sp-d16
    .endif

    .macro TUSSOCK_ENTRY name
    .section .text.\name,"ax",%progbits
    .global \name
    .type \name,%function
    .thumb_func
\name:
    .endm

    @ The link script adds the interrupts' vectors behind these.
    .section .vectors,"a",%progbits
    .long __tussock_handler_stack_top, __tussock_reset
    .rept 6
    .long __tussock_exception
    .endr
    @ These three are reserved. By them a probe knows Tussock, which build it is, and which board.
    .ascii "TUSK"
    .long __tussock_build_id_note, __tussock_identity
    .long __tussock_svc, __tussock_exception, __tussock_exception, __tussock_pendsv, __tussock_exception

    TUSSOCK_ENTRY __tussock_reset
    .if {has_fpu}
    @ Turn on the FPU. Lazy saving of its registers is on from reset.
    ldr r0, =0xe000ed88
    ldr r1, =0xf00000
    str r1, [r0]
    dsb
    isb
    .endif
    ldr r0, =__tussock_data_start
    ldr r1, =__tussock_data_end
    ldr r2, =__tussock_data_image
    @ A board without a battery boots all the time, so this takes four words at once for as long as it can.
    subs r1, #16
    b 2f
1:  ldmia r2!, {{r3-r6}}
    stmia r0!, {{r3-r6}}
2:  cmp r0, r1
    bls 1b
    adds r1, #16
    b 2f
1:  ldmia r2!, {{r3}}
    stmia r0!, {{r3}}
2:  cmp r0, r1
    blo 1b
    ldr r0, =__tussock_bss_start
    ldr r1, =__tussock_bss_end
    movs r3, #0
    movs r4, #0
    movs r5, #0
    movs r6, #0
    subs r1, #32
    b 2f
1:  stmia r0!, {{r3-r6}}
    stmia r0!, {{r3-r6}}
2:  cmp r0, r1
    bls 1b
    adds r1, #32
    b 2f
1:  stmia r0!, {{r3}}
2:  cmp r0, r1
    blo 1b
    mov r9, r3
    movs r0, #0
    bl __tussock_boot
    .ltorg

    .section .rodata.__tussock_second_vectors,"a",%progbits
    .p2align 7
    .global __tussock_second_vectors
__tussock_second_vectors:
    .long __tussock_second_stack_top, __tussock_second_reset

    TUSSOCK_ENTRY __tussock_second_reset
    ldr r0, =0xe000ed08
    ldr r1, =__tussock_vectors - 64
    str r1, [r0]
    movs r0, #0
    mov r9, r0
    movs r0, #1
    bl __tussock_boot
    .ltorg

    @ The boot's frames stay on the handlers' stack, which has room for them.
    TUSSOCK_ENTRY __tussock_become_idle
    msr psp, r0
    movs r0, #2
    msr control, r0
    isb
    svc 0
    b 1f
    @ With a probe attached, an STM32F4 may skip what follows a `wfi` that lies elsewhere in its line of flash.
    .balign 16
1:  wfi
    nop
    nop
    nop
    b 1b

    @ Saves the task below its context, calls the kernel, and resumes the context that it gives.
    .macro TUSSOCK_SWITCH kernel
    .if {multicore}
    ldr r0, =0xe000ed38
    .else
    ldr r0, =__tussock_context
    .endif
    ldr r0, [r0]
    mrs r1, psp
    .if {thumb2}
    stmdb r0!, {{r1, r4-r11, lr}}
    .if {has_fpu}
    lsls r2, lr, #27
    bpl 3f
    .endif
1:  mov r9, #0
    bl \kernel
    ldmdb r0!, {{r1, r4-r11, lr}}
    msr psp, r1
    .if {has_fpu}
    lsls r2, lr, #27
    it mi
    bxmi lr
    vldmdb r0!, {{s16-s31}}
    bx lr
3:  vstmdb r0!, {{s16-s31}}
    b 1b
    .else
    bx lr
    .endif
    .else
    subs r0, #40
    stmia r0!, {{r1, r4-r7}}
    mov r3, r8
    mov r4, r9
    mov r5, r10
    mov r6, r11
    mov r7, lr
    stmia r0!, {{r3-r7}}
    movs r0, #0
    mov r9, r0
    bl \kernel
    subs r0, #20
    ldmia r0!, {{r3-r7}}
    mov r8, r3
    mov r9, r4
    mov r10, r5
    mov r11, r6
    mov lr, r7
    subs r0, #40
    ldmia r0!, {{r1, r4-r7}}
    msr psp, r1
    bx lr
    .endif
    .ltorg
    .endm

    TUSSOCK_ENTRY __tussock_pendsv
    TUSSOCK_SWITCH __tussock_preempt

    TUSSOCK_ENTRY __tussock_svc
    TUSSOCK_SWITCH __tussock_finish_blocking

    @ Bit 2 of the return value says which stack has the processor's frame. If the handlers' stack has
    @ run out, this needs one that works. It returns only to the switch handler, after a process's fault.
    TUSSOCK_ENTRY __tussock_exception
    mrs r0, msp
    mov r1, lr
    lsls r2, r1, #29
    bpl 1f
    mrs r0, psp
1:  ldr r2, =__tussock_fatal_stack_floor
    cmp sp, r2
    bhs 2f
    ldr r2, =__tussock_handler_stack_top
    mov sp, r2
2:  mov r2, r9
    push {{r2, lr}}
    movs r2, #0
    mov r9, r2
    bl __tussock_describe_exception
    pop {{r2}}
    mov r9, r2
    pop {{pc}}
    .ltorg
"#,
    has_fpu = const HAS_FPU as u32,
    thumb2 = const cfg!(target_feature = "thumb2") as u32,
    multicore = const cfg!(feature = "multicore") as u32,
);
