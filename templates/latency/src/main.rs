//! A timer interrupt wakes an urgent task while a less urgent one keeps the
//! processor busy. The Latency view shows how long each takes to start.

#![no_std]
#![no_main]

use core::hint::black_box;

use tussock::board::{LEDS, TIMER};
use tussock::sync::Mailbox;
use tussock::time::{Duration, sleep};
use tussock::{info, task};

static SAMPLE_DUE: Mailbox = Mailbox::new();

#[tussock::main]
fn main() {
    task::Builder::new("control").priority(5).spawn_restartable(control).unwrap();
    task::Builder::new("load").priority(1).spawn_restartable(load).unwrap();
    TIMER.start(Duration::from_millis(2));
}

#[tussock::handler(TIMER)]
fn sample() {
    SAMPLE_DUE.notify();
}

fn control() {
    for samples in 1u32.. {
        SAMPLE_DUE.wait();
        if samples % 250 == 0 {
            LEDS[0].toggle();
            info!("{} samples", samples);
        }
    }
}

fn load() {
    loop {
        black_box((0..20_000u32).fold(1u32, |hash, n| black_box(hash.rotate_left(5) ^ n)));
        sleep(Duration::from_millis(17));
    }
}
