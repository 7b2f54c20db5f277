//! Logs what the task in C sends.

#![no_std]
#![no_main]

use tussock::info;

#[tussock::main]
fn main() {
    loop {
        let [raw, smooth] = channels::READINGS.recv();
        info!("read {}, smoothed to {}", raw, smooth);
    }
}
