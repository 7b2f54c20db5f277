//! Counts on through the parser's restarts.

#![no_std]
#![no_main]

use tussock::info;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    for count in 1u32.. {
        info!("count {}", count);
        sleep(Duration::from_millis(500));
    }
}
