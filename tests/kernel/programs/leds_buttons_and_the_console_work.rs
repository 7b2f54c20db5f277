//! A click reaches both a task and a handler, and a line arrives whole whatever ends it.

//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ show log pin
//@ press 100 button0
//@ type 200 héllo\r\nsecond\rthis line is longer than its buffer\n
//= led0 high
//= led0 low
//= button0 high
//= edge: pressed true
//= led1 high
//= button0 low
//= edge: pressed false
//= led1 low
//= main: got "héllo"
//= main: got "second"
//= main: got "this line is"
//= main: a log that is longer than the stage, so that it goes in several pieces, arrives whole: …ends here

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use tussock::board::{BUTTONS, LEDS};
use tussock::{console, info, println};

#[tussock::handler(BUTTON0)]
fn edge() {
    info!("pressed {}", BUTTONS[0].is_pressed());
}

#[tussock::main]
fn main() {
    tussock::task::set_affinity(1);
    LEDS[0].on();
    LEDS[0].on();
    LEDS[0].toggle();
    BUTTONS[0].wait_for_press();
    LEDS[1].on();
    BUTTONS[0].wait_for_release();
    LEDS[1].off();
    for _ in 0..3 {
        println!("got {:?}", console::read_line(&mut [0; 12]));
    }
    let long = core::hint::black_box(
        "a log that is longer than the stage, so that it goes in several pieces",
    );
    info!("{}, arrives whole: {} {} ends here", long, long, long);
}
