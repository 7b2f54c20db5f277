//! Preemption, yielding, changing a priority, and turns between tasks that never block.

//= high: first
//= low: wakes high
//= high: woken at once
//= low: goes on
//= a: 0
//= b: 0
//= a: 1
//= b: 1
//= riser: lowers itself
//= other: runs in between
//= riser: last
//= main: both spinners ran true, the less urgent one false

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use support::{nap, task};
use tussock::info;
use tussock::sync::Mailbox;

static WAKE: Mailbox = Mailbox::new();
static SPINS: [AtomicU32; 3] = [const { AtomicU32::new(0) }; 3];
static STOP: AtomicBool = AtomicBool::new(false);

fn yielder() {
    for round in 0..2 {
        info!("{}", round);
        tussock::task::yield_now();
    }
}

fn spin(index: usize) {
    while !STOP.load(Relaxed) {
        SPINS[index].store(SPINS[index].load(Relaxed) + 1, Relaxed);
    }
}

#[tussock::main(stack = 512)]
fn main() {
    tussock::task::set_affinity(1);
    task("low", 1)
        .spawn(|| {
            info!("wakes high");
            WAKE.notify();
            info!("goes on");
        })
        .unwrap();
    task("high", 2)
        .spawn(|| {
            info!("first");
            WAKE.wait();
            info!("woken at once");
        })
        .unwrap();
    nap(30);

    task("a", 1).spawn(yielder).unwrap();
    task("b", 1).spawn(yielder).unwrap();
    nap(30);

    task("other", 2).spawn(|| info!("runs in between")).unwrap();
    task("riser", 3)
        .spawn(|| {
            info!("lowers itself");
            tussock::task::set_priority(1);
            info!("last");
        })
        .unwrap();
    nap(30);

    for (index, priority) in [2, 2, 1].into_iter().enumerate() {
        task("spinner", priority).stack(160).spawn(move || spin(index)).unwrap();
    }
    nap(45);
    let [first, second, third] = SPINS.each_ref().map(|spins| spins.load(Relaxed));
    STOP.store(true, Relaxed);
    let shared = first.min(second) > first.max(second) / 3;
    info!("both spinners ran {}, the less urgent one {}", shared, third > 0);
}
