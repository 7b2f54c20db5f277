//! Ping-pong with the trace on, a timer interrupt, and a task that sleeps and logs.

//@ file parts/mark.rs mark.rs

#![no_std]
#![no_main]

#[path = "../parts/mark.rs"]
mod mark;

use tussock::board::TIMER;
use tussock::info;
use tussock::sync::Mailbox;
use tussock::task::Builder;
use tussock::time::{Duration, sleep};

static MAILBOXES: [Mailbox; 3] = [const { Mailbox::new() }; 3];

#[tussock::handler(TIMER)]
fn tick() {
    MAILBOXES[2].notify();
}

fn play(own: usize) {
    loop {
        MAILBOXES[1 - own].notify();
        MAILBOXES[own].wait();
    }
}

#[tussock::main]
fn main() {
    for own in 0..2 {
        Builder::new("player").spawn_restartable(move || play(own)).unwrap();
    }
    TIMER.start(Duration::from_micros(170));
    for round in 0..20u32 {
        sleep(Duration::from_micros(100));
        MAILBOXES[2].wait();
        info!("round {}", round);
    }
    mark::end();
}
