//! Spins with interrupts masked, so that not even the kernel runs.

#![no_std]
#![no_main]

#[tussock::main]
fn main() {
    tussock::info!("spinning");
    // SAFETY: this touches no memory.
    unsafe { core::arch::asm!("cpsid i", "2: b 2b", options(noreturn)) }
}
