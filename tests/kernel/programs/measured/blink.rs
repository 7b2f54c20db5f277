//! One restartable task that toggles an LED and sleeps, built for size.

//@ features stack-checks
//@ cargo [profile.release]
//@ cargo opt-level = "z"

#![no_std]
#![no_main]

use tussock::board::LEDS;
use tussock::task::Builder;
use tussock::time::{Duration, sleep};

// An absolute symbol takes no flash.
core::arch::global_asm!(".set record_bytes, {}", const tussock::__private::record_bytes(1));

fn blink() {
    loop {
        LEDS[0].toggle();
        sleep(Duration::from_millis(500));
    }
}

#[tussock::main]
fn main() {
    Builder::new("blink").spawn_restartable(blink).unwrap();
}
