//! A loop of 2,001 instructions, and a masked stretch of 4.

//@ features stack-checks

#![no_std]
#![no_main]

#[tussock::main]
fn main() {
    unsafe {
        core::arch::asm!("dbg #1", "movw {0}, #1000", "1: subs {0}, #1", "bne 1b", "dbg #2", out(reg) _);
        core::arch::asm!("cpsid i", "nop", "nop", "nop", "cpsie i", "dbg #15");
    }
}
