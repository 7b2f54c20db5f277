//! The handlers' stack is at the bottom of RAM, so the processor refuses the overrun.

//@ features trace
//@ show boot fault
//@ for 150
//= boot PowerOn
//= … Memory, Reset, at …
//= boot Fault

#![no_std]
#![no_main]

use core::hint::black_box;

use tussock::board::SOFTWARE;
use tussock::time::{Duration, sleep};

#[inline(never)]
fn descend() {
    if black_box(true) {
        descend();
        black_box(());
    }
}

#[tussock::handler(SOFTWARE0)]
fn overrun() {
    descend();
}

#[tussock::main(stack = 256)]
fn main() {
    sleep(Duration::from_millis(100));
    SOFTWARE[0].raise();
}
