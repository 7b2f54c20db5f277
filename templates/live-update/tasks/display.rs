//! Press Run, change the log below, and press Deploy: only this task is replaced.
//! Deploy a version that panics, and the board goes back to the last one by itself.

#![no_std]
#![no_main]

use tussock::board::LEDS;
use tussock::info;

#[tussock::main]
fn main() {
    loop {
        let count = channels::COUNTS.recv();
        info!("version 1 shows {}", count);
        LEDS[0].toggle();
    }
}
