//! Sleeps until the handler has seen a real press.
#![no_std]
#![no_main]

use tussock::info;

#[tussock::main]
fn main() {
    info!("hold button0 down");
    loop {
        info!("press {}", channels::PRESSES.recv());
    }
}
