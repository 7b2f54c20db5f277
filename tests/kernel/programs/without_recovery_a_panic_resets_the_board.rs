//! A tiny project turns off unwinding and stack checks, and still learns why it reset.

//@ features trace
//@ show boot log fault
//@ for 150
//= boot PowerOn
//= main: on 1 core
//= main Panic, Reset, at @fails: it gives up
//= boot Fault
//= main: on 1 core

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

#[tussock::main]
fn main() {
    let _guard = support::Guard::new();
    tussock::info!("on {} core", tussock::board::CORES);
    support::nap(100);
    panic!("it gives up"); // fails
}
