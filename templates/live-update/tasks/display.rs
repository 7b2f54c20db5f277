//! Shows each count. A version of this task that panics is rolled back by the board itself.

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
