//! A frame far larger than its stack that then passes a guard on, a closure whose task cannot even
//! start, and a handler's panic whose message needs more stack than there is.

//= large StackOverflow, End, at src/main.rs:…
//= huge StackOverflow, End, at …
//= verbose Panic, End, at @verbose: it panicked, and had too little stack to format the message
//= main: guards 0, mutex free true, heap as before true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::hint::black_box;

use support::{Guard, guards_alive, settled_heap, task};
use tussock::board::SOFTWARE;
use tussock::info;
use tussock::sync::{Mutex, MutexGuard};

static SHARED: Mutex<u8> = Mutex::new(0);

#[inline(never)]
fn consume(value: MutexGuard<u8>, buffer: &mut [u8]) {
    buffer[0] = black_box([*value; 16])[0];
}

#[tussock::handler(SOFTWARE0, stack = 64)]
fn verbose() {
    let _guard = Guard::new();
    panic!("{:.1} V", black_box(3.3f64)); // verbose
}

#[tussock::main(stack = 384)]
fn main() {
    let heap = settled_heap();
    let large = || consume(SHARED.lock(), black_box(&mut [0; 2400]));
    task("large", 1).stack(64).spawn(large).unwrap().join().unwrap_err();

    let guard = Guard::new();
    let huge = move || drop(black_box((&mut [0u8; 400_000], guard)));
    task("huge", 1).spawn(huge).unwrap().join().unwrap_err();

    SOFTWARE[0].raise();
    let is_heap_back = settled_heap() == heap;
    info!(
        "guards {}, mutex free {}, heap as before {}",
        guards_alive(),
        SHARED.try_lock().is_some(),
        is_heap_back
    );
}
