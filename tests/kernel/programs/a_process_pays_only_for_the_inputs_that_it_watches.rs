//@ boards virtual-m4 virtual-m33-dual
//@ manifest [tasks.waiter]
//@ manifest priority = 5
//@ manifest budget = 10
//@ manifest [buffers.board]
//@ manifest bytes = 16
//@ manifest write = "main"
//@ manifest read = "waiter"
//@ file tasks/waiter.rs waiter.rs
//@ show log fault
//@ for 400
//= waiter: a handler has written 7
//= main: done
#![no_std]
#![no_main]

use tussock::board::{PINS, TIMER};
use tussock::info;
use tussock::time::{Duration, Instant};

#[tussock::handler(TIMER)]
fn tick() {
    buffers::BOARD.write(0, &[7]);
}

#[tussock::main(priority = 1)]
fn main() {
    TIMER.start(Duration::from_millis(2));
    while Instant::now().since_boot() < Duration::from_millis(300) {
        PINS[0].set_high();
        PINS[0].set_low();
    }
    info!("done");
}
