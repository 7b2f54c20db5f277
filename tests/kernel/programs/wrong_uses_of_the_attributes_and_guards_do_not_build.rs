//! Each mistake gets one error, on its own line.

//@ refused
//@ boards virtual-m4
//= @arguments: this must be a plain function without arguments…
//= @option: the options are `priority = N` and `stack = BYTES`
//= @guard: `*mut ()` cannot be sent between threads safely…

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use tussock::sync::Mutex;

static COUNT: Mutex<u32> = Mutex::new(0);

#[tussock::handler(TIMER)]
pub fn takes(_: u32) {} // arguments

#[tussock::handler(BUTTON0, speed = 3)] // option
pub fn fast() {}

#[tussock::main]
fn main() {
    let guard = COUNT.lock();
    support::task("other", 1).spawn(move || drop(guard)).unwrap(); // guard
}
