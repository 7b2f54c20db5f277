//! Overwrites the RTT control block.

#![no_std]
#![no_main]

use tussock::time::{Duration, sleep};

unsafe extern "C" {
    static mut _SEGGER_RTT: [u8; 16];
}

#[tussock::main]
fn main() {
    sleep(Duration::from_millis(100));
    // SAFETY: none, which is the point.
    unsafe { (&raw mut _SEGGER_RTT).write_volatile([0x55; 16]) };
}
