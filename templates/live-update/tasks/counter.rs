//! Counts on while `display` is replaced.

#![no_std]
#![no_main]

use tussock::time::{Duration, Periodic};

#[tussock::main]
fn main() {
    let mut period = Periodic::new(Duration::from_millis(250));
    for count in 1u32.. {
        channels::COUNTS.send(count);
        period.wait();
    }
}
