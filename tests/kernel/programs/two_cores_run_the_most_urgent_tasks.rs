//! Affinity, migration, wakes across cores, and a pinned task that must not starve beside an idle core.

//@ cores 2
//@ for 3000
//= main: moved to [1, 0]
//= main: the two most urgent ran [true, true, false]
//= pinned: runs on core 1
//= main: 500 exchanges across cores, and the total is 1000

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use support::{nap, task};
use tussock::info;
use tussock::sync::{Mailbox, Mutex};
use tussock::task::{current_core, set_affinity};

static STOP: AtomicBool = AtomicBool::new(false);
/// The core that each spinner was last on, plus one.
static SEEN_ON: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];
static TURNS: [Mailbox; 2] = [const { Mailbox::new() }; 2];
static TOTAL: Mutex<u32> = Mutex::new(0);

fn spin(index: usize) {
    while !STOP.load(Relaxed) {
        SEEN_ON[index].store(current_core() + 1, Relaxed);
    }
}

fn stop() {
    STOP.store(true, Relaxed);
    nap(120);
    STOP.store(false, Relaxed);
}

fn play(own: usize) {
    for _ in 0..500 {
        TURNS[own].wait();
        *TOTAL.lock() += 1;
        TURNS[1 - own].notify();
    }
}

#[tussock::main]
fn main() {
    info!("moved to {}", [0b10, 0b01].map(|cores| (set_affinity(cores), current_core()).1));

    for (index, priority) in [4, 3, 2].into_iter().enumerate() {
        task("spinner", priority).affinity(0b11).spawn(move || spin(index)).unwrap();
    }
    nap(250);
    info!("the two most urgent ran {}", SEEN_ON.each_ref().map(|core| core.load(Relaxed) != 0));
    stop();

    // `main` has core 0 now, so the free task starts on core 1. It must move aside when `main` waits.
    task("free", 4).affinity(0b11).spawn(|| spin(0)).unwrap();
    let pinned =
        task("pinned", 2).affinity(0b10).spawn(|| info!("runs on core {}", current_core()));
    pinned.unwrap().join().unwrap();
    stop();

    TURNS[0].notify();
    let players =
        [0, 1].map(|own| task("player", 2).affinity(1 << own).spawn(move || play(own)).unwrap());
    players.into_iter().for_each(|player| player.join().unwrap());
    info!("500 exchanges across cores, and the total is {}", *TOTAL.lock());
}
