//! Faults where no handler can run.

#![no_std]
#![no_main]

#[tussock::main]
fn main() {
    tussock::info!("last words");
    // SAFETY: this touches no memory.
    unsafe { core::arch::asm!("cpsid f", "udf #0", options(noreturn)) }
}
