//! The error is on the line of the wait, however far from the handler that is.

//@ refused
//= @waits: this call may wait, and the interrupt handler `tick` reaches it.…

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use tussock::sync::Mutex;

static COUNT: Mutex<u32> = Mutex::new(0);

#[inline(never)]
fn count() {
    *COUNT.lock() += 1; // waits
}

#[tussock::handler(TIMER)]
fn tick() {
    count();
}

#[tussock::main]
fn main() {}
