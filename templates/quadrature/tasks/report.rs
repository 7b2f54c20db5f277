//! Logs the position whenever it has moved, at most four times a second.
#![no_std]
#![no_main]

use tussock::info;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    loop {
        info!("position {}", maps::POSITION.get());
        sleep(Duration::from_millis(250));
        // A handler's `notify` is a channel with its name.
        channels::ENCODER.recv();
    }
}
