//! Blinks an LED, whatever happens to the parser.

#![no_std]
#![no_main]

use tussock::board::LEDS;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    loop {
        LEDS[0].toggle();
        sleep(Duration::from_millis(250));
    }
}
