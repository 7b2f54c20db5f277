//! The idle loop of a chip that can stop its clocks, and the ways to sleep with interrupts masked.

use core::arch::{asm, global_asm};

use super::{INTERRUPT_CONTROL, Processor, read, write};

const NVIC_CLEAR_PENDING: usize = 0xe000_e280;
const SYSTEM_CONTROL: usize = 0xe000_ed10;
const SLEEPS_DEEPLY: usize = 1 << 2;
const PENDING_IS_EVENT: usize = 1 << 4;
/// The number of the most urgent exception that is enabled and pending, masked or not.
const PENDING_VECTOR: usize = 0x1ff << 12;

unsafe extern "C" {
    fn __tussock_become_drowsy(top: usize) -> !;
}

global_asm!(
    r#"
    .syntax unified
    .section .text.__tussock_become_drowsy,"ax",%progbits
    .global __tussock_become_drowsy
    .type __tussock_become_drowsy,%function
    .thumb_func
__tussock_become_drowsy:
    msr psp, r0
    movs r0, #2
    msr control, r0
    isb
    svc 0
    @ Whoever lets go of the last hold does so in an interrupt or a task, and either ends the `wfi` or comes
    @ before it. In the second case the sleep is light until the next interrupt.
1:  ldr r0, =__tussock_holds
    ldr r0, [r0]
    cmp r0, #0
    bne 2f
    @ No handler can run now, so their stack is free.
    cpsid i
    mov r9, r0
    msr control, r0
    isb
    bl __tussock_sleep
    movs r0, #2
    msr control, r0
    cpsie i
    isb
    b 1b
    @ See `sleep!`.
    .balign 16
2:  wfi
    nop
    nop
    nop
    b 1b
    .ltorg
"#
);

/// With a probe attached, an STM32F4 may skip what follows a sleep that lies elsewhere in its line of flash.
macro_rules! sleep {
    ($instruction:literal) => {
        // SAFETY: it only waits.
        unsafe {
            asm!(
                "dsb",
                ".balign 16",
                $instruction,
                "nop",
                "nop",
                "nop",
                options(nostack, preserves_flags)
            )
        }
    };
}

impl Processor {
    /// As [`crate::Cpu::become_idle`], but while the kernel's word `__tussock_holds` is zero, the idle
    /// task calls `__tussock_sleep` for each sleep.
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub unsafe fn become_drowsy(top: usize) -> ! {
        // SAFETY: the caller's promise.
        unsafe { __tussock_become_drowsy(top) }
    }

    /// Whether an interrupt would come if they were not masked.
    #[inline(always)]
    pub fn has_pending() -> bool {
        read(INTERRUPT_CONTROL) & PENDING_VECTOR != 0
    }

    /// Ends the wait of an interrupt whose line is not enabled.
    #[inline(always)]
    pub fn forget(line: u8) {
        write(NVIC_CLEAR_PENDING + 4 * usize::from(line / 32), 1 << (line % 32));
    }

    /// Sleeps lightly until an enabled interrupt is pending.
    #[inline(always)]
    pub fn wait_for_interrupt() {
        sleep!("wfi");
    }

    /// Sleeps until that, or until any other line becomes pending, or until the chip's next event.
    #[inline(never)]
    pub fn wait_for_event(is_deep: bool) {
        write(SYSTEM_CONTROL, PENDING_IS_EVENT);
        // SAFETY: this only forgets earlier events.
        unsafe { asm!("dsb", "sev", "wfe", options(nostack, preserves_flags)) };
        if !Self::has_pending() {
            write(SYSTEM_CONTROL, PENDING_IS_EVENT | if is_deep { SLEEPS_DEEPLY } else { 0 });
            sleep!("wfe");
        }
        write(SYSTEM_CONTROL, 0);
    }
}
