//! Takes on ever deeper input until its stack overflows. Tussock then unwinds
//! it, which runs every drop, and starts it again. The other tasks never notice.

#![no_std]
#![no_main]

use core::hint::black_box;

use tussock::board::LEDS;
use tussock::time::{Duration, sleep};
use tussock::{info, warn};

/// Keeps an LED lit while the parser is alive.
struct Session;

impl Session {
    fn open() -> Self {
        LEDS[1 % LEDS.len()].on();
        Session
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        LEDS[1 % LEDS.len()].off();
        warn!("session closed by its drop");
    }
}

#[tussock::main]
fn main() {
    let _session = Session::open();
    info!("parser started");
    for depth in (4..).step_by(4) {
        sleep(Duration::from_millis(300));
        info!("depth {} gives {}", depth, descend(depth));
    }
}

/// Each level takes some 150 bytes of the 2,048 that `Tussock.toml` grants.
fn descend(depth: u32) -> u32 {
    let scratch = black_box([depth; 32]);
    if depth == 0 {
        return 0;
    }
    descend(depth - 1) + black_box(&scratch)[0]
}
