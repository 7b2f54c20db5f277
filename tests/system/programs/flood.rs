//! Logs as fast as it can, after a quiet start.

#![no_std]
#![no_main]

use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    sleep(Duration::from_millis(35));
    for count in 0u32.. {
        tussock::info!("{}", count);
    }
}
