//! Logs one reading in ten. It runs only once `sampler` waits, so a slower `sampler` shows in its latency.

#![no_std]
#![no_main]

use tussock::board::LEDS;
use tussock::info;

#[tussock::main]
fn main() {
    for count in 0u32.. {
        let reading = channels::READINGS.recv();
        if count % 10 == 0 {
            info!("reading {}", reading);
            LEDS[0].toggle();
        }
    }
}
