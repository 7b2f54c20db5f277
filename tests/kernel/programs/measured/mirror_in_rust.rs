//@ file parts/presses.rs presses.rs
//@ file parts/mark.rs mark.rs
#![no_std]
#![no_main]

use tussock::board::{BUTTONS, PINS};

#[path = "../parts/presses.rs"]
mod presses;

#[tussock::handler(BUTTON0)]
fn mirror() {
    if BUTTONS[0].is_pressed() { PINS[0].set_high() } else { PINS[0].set_low() }
}

#[tussock::main]
fn main() {
    PINS[0].set_low();
    presses::run();
}
