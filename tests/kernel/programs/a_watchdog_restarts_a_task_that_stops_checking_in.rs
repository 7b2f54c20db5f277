//! It is unwound from its wait, or from its next call. One that checks in is left alone.

//= stuck Budget, Restart, at @waits: it did not check in with its watchdog
//= stuck restart 1
//= stuck Budget, Restart, at …: it did not check in with its watchdog
//= stuck restart 2
//= stuck: checked in for 100 ms, with 1 guard alive

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::hint::black_box;

use support::{Guard, guards_alive, ms, nap, task};
use tussock::sync::Mailbox;
use tussock::{info, task as this};

#[inline(never)]
fn step() {
    black_box([0u8; 16]);
}

fn stuck() {
    let _guard = Guard::new();
    match this::restarts() {
        0 => Mailbox::new().wait(), // waits
        1 => loop {
            step();
        },
        _ => {
            for _ in 0..10 {
                nap(10);
                this::check_in();
            }
            info!("checked in for 100 ms, with {} guard alive", guards_alive());
        }
    }
}

#[tussock::main(stack = 512)]
fn main() {
    task("stuck", 1).watchdog(ms(30)).spawn_restartable(stuck).unwrap();
}
