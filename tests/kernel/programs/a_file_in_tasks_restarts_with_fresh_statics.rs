//! Its statics are its own, so another task's are left alone.

//@ file tasks/forgetful.rs forgetful.rs
//@ manifest [tasks.forgetful]
//@ manifest loaded = false
//@ manifest stack = 512
//@ for 250
//= forgetful: seven 7, zero 0
//= forgetful: spawning gives NotAllowed
//= forgetful Panic, Restart, at tasks/forgetful.rs:…: now 8 and 1
//= forgetful restart 1
//= forgetful: seven 7, zero 0
//= forgetful: spawning gives NotAllowed
//= main: mine is 6

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

static MINE: AtomicU32 = AtomicU32::new(5);

#[tussock::main(stack = 512)]
fn main() {
    MINE.fetch_add(1, Relaxed);
    support::nap(200);
    tussock::info!("mine is {}", MINE.load(Relaxed));
}
