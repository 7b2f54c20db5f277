//! Reset, and the one entry for interrupts, blocking and faults.

use core::arch::{asm, global_asm};

use super::{Processor, Registers, controller};
use crate::{Cpu, Exception};

const CALL_FROM_PROCESS: usize = 8;
const CALL_FROM_TASK: usize = 11;

unsafe extern "C" {
    fn __tussock_finish_blocking() -> *const ();
    #[allow(improper_ctypes)]
    fn __tussock_fatal_exception(exception: &Exception) -> !;
    #[allow(improper_ctypes)]
    fn __tussock_process_exception(exception: &Exception) -> bool;
}

/// Leaves the context to resume in gp.
///
/// # Safety
/// Only the assembly calls this. `saved` starts with the interrupted address and return address.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_trap(saved: *mut [usize; 2], cause: usize, in_handler: bool) {
    // SAFETY: the caller's promise. Interrupts are masked.
    unsafe {
        if (cause as isize) < 0 {
            controller::collect(cause);
        } else if matches!(cause, CALL_FROM_PROCESS | CALL_FROM_TASK) && !in_handler {
            (*saved)[0] += 4;
            controller::at_level(0, || _ = __tussock_finish_blocking());
        } else {
            refuse(*saved, cause, in_handler);
        }
        controller::dispatch();
    }
}

#[inline(never)]
fn refuse([address, return_address]: [usize; 2], cause: usize, in_handler: bool) {
    let value;
    // SAFETY: it only reads a register.
    unsafe { asm!("csrr {}, mtval", out(reg) value, options(nostack)) };
    let (description, target) = match cause {
        0 | 1 => ("it jumped to memory that holds no code of its own", Some(value)),
        4 | 6 => ("the processor refused a misaligned access", Some(value)),
        5 | 7 => ("the processor refused a memory access", Some(value)),
        _ => ("the processor refused an instruction", None),
    };
    let exception = Exception { address, return_address, description, target, in_handler };
    // SAFETY: the kernel defines them.
    unsafe {
        if in_handler || !cfg!(feature = "processes") || !__tussock_process_exception(&exception) {
            __tussock_fatal_exception(&exception);
        }
    }
    Processor::request_switch();
}

global_asm!(
    r#"
    .option arch, +a

    # The harts start at the first address of flash. The link script adds the vectors behind this.
    .section .vectors,"ax",@progbits
    .global __tussock_reset
__tussock_reset:
    tail __tussock_start
    .p2align 2

    .section .text.__tussock_start,"ax",@progbits
__tussock_start:
    csrci mstatus, 8
    la t0, __tussock_trap_entry
    csrw mtvec, t0
    csrw mscratch, zero
    li tp, 0
    li gp, 0
    csrr a0, mhartid
    bnez a0, 5f
    la sp, __tussock_handler_stack_top
    la t0, __tussock_data_start
    la t1, __tussock_data_end
    la t2, __tussock_data_image
1:  bgeu t0, t1, 2f
    lw t3, 0(t2)
    sw t3, 0(t0)
    addi t0, t0, 4
    addi t2, t2, 4
    j 1b
2:  la t0, __tussock_bss_start
    la t1, __tussock_bss_end
3:  bgeu t0, t1, 4f
    sw zero, 0(t0)
    addi t0, t0, 4
    j 3b
4:  call __tussock_boot
    # The other hart sleeps until its software interrupt.
5:  csrwi mie, 8
    wfi
    csrr t0, mip
    andi t0, t0, 8
    beqz t0, 5b
    la sp, __tussock_second_stack_top
    j 4b

    .macro TUSSOCK_TASK_REGISTERS instruction
    .irp number, 1,4,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \instruction x\number, 4 * \number - {size}(gp)
    .endr
    .endm

    .macro TUSSOCK_HANDLER_REGISTERS instruction
    \instruction ra, 4(sp)
    .irp number, 4,5,6,7
    \instruction x\number, 4 * \number - 8(sp)
    .endr
    .irp number, 10,11,12,13,14,15,16,17
    \instruction x\number, 4 * \number - 16(sp)
    .endr
    .irp number, 28,29,30,31
    \instruction x\number, 4 * \number - 56(sp)
    .endr
    .endm

    # The store to a dead word ends any reservation, which `mret` need not do.
    .macro TUSSOCK_PREPARE_RETURN address
    csrw mepc, \address
    addi t0, sp, -4
    sc.w zero, zero, (t0)
    .endm

    .section .text.__tussock_trap_entry,"ax",@progbits
    .p2align 2
__tussock_trap_entry:
    csrrw t0, mscratch, t0
    beqz t0, 1f
    sw gp, 4(t0)
    lw gp, 0(t0)
    TUSSOCK_TASK_REGISTERS sw
    lw t1, 4(t0)
    sw t1, 12 - {size}(gp)
    csrr t1, mstatus
    sw t1, 128 - {size}(gp)
    sw sp, 8 - {size}(gp)
    mv sp, t0
    csrrw t0, mscratch, zero
    sw t0, 20 - {size}(gp)
    csrr t0, mepc
    sw t0, -{size}(gp)
    li tp, 0
    addi a0, gp, -{size}
    csrr a1, mcause
    li a2, 0
    call __tussock_trap
    csrw mscratch, sp
    sw gp, 0(sp)
    lw t0, -{size}(gp)
    TUSSOCK_PREPARE_RETURN t0
    # In the mode that it was in, and with interrupts on, which the boot's were not.
    lw t0, 128 - {size}(gp)
    ori t0, t0, 0x80
    csrw mstatus, t0
    TUSSOCK_TASK_REGISTERS lw
    lw sp, 8 - {size}(gp)
    lw t0, 20 - {size}(gp)
    lw gp, 12 - {size}(gp)
    mret

    # An exception in a handler is fatal, and may be that its stack has run out.
1:  csrr t0, mcause
    bltz t0, 2f
    la t0, __tussock_fatal_stack_floor
    bgeu sp, t0, 2f
    la sp, __tussock_handler_stack_top
2:  csrrw t0, mscratch, zero
    addi sp, sp, -80
    TUSSOCK_HANDLER_REGISTERS sw
    csrr t0, mepc
    sw t0, 0(sp)
    li tp, 0
    mv a0, sp
    csrr a1, mcause
    li a2, 1
    call __tussock_trap
    lw t0, 0(sp)
    TUSSOCK_PREPARE_RETURN t0
    # To machine mode with interrupts on, whatever a nested trap has left there.
    li t0, 0x1880
    csrs mstatus, t0
    TUSSOCK_HANDLER_REGISTERS lw
    addi sp, sp, 80
    mret
"#,
    size = const size_of::<Registers>(),
);
