//! A handler that panics, overflows, allocates or waits is unwound. What it interrupted goes on.

//= outer: enters
//= inner Panic, End, at @panics: inner gives up
//= outer: goes on
//= outer Panic, End, at @outer: outer gives up
//= outer: enters
//= inner StackOverflow, End, at …: it needs more than its 256 bytes of stack
//= outer: goes on
//= outer: enters
//= inner Panic, End, at …: an interrupt handler cannot allocate…
//= outer: goes on
//= outer: enters
//= inner Panic, End, at …: an interrupt handler cannot wait…
//= outer: goes on
//= outer: enters
//= outer: goes on
//= main: guards 0, the handler freed its box true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

extern crate alloc;

use alloc::boxed::Box;
use core::hint::black_box;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use support::{Guard, guards_alive, nap, settled_heap};
use tussock::board::SOFTWARE;
use tussock::info;
use tussock::sync::Channel;

static ROUND: AtomicU32 = AtomicU32::new(0);
static BOXES: Channel<Box<[u8; 40]>, 1> = Channel::new();

#[tussock::handler(SOFTWARE0, priority = 1, stack = 256)]
fn outer() {
    let _guard = Guard::new();
    info!("enters");
    SOFTWARE[1].raise();
    info!("goes on");
    assert!(ROUND.load(Relaxed) != 0, "outer gives up"); // outer
}

#[inline(never)]
fn recurse() {
    let _guard = Guard::new();
    if black_box(true) {
        recurse();
    }
}

#[tussock::handler(SOFTWARE1, priority = 3, stack = 256)]
fn inner() {
    let _guard = Guard::new();
    match ROUND.load(Relaxed) {
        0 => panic!("inner gives up"), // panics
        1 => recurse(),
        2 => drop(black_box(Box::new(1))),
        3 => black_box::<fn(u64)>(nap)(1),
        _ => drop(BOXES.try_recv()),
    }
}

#[tussock::main(stack = 512)]
fn main() {
    let heap = settled_heap();
    BOXES.send(Box::new([0; 40]));
    for round in 0..5 {
        ROUND.store(round, Relaxed);
        SOFTWARE[0].raise();
        nap(10);
    }
    info!("guards {}, the handler freed its box {}", guards_alive(), settled_heap() == heap);
}
