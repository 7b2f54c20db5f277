//! What the rest of the suite checks on the first core, where it differs on the second.

//@ cores 2
//@ for 2500
//@ show log fault
//@ cargo critical-section = "1"
//= stuck Budget, End, at …: it did not check in with its watchdog
//= main: the stuck task failed true
//= main: both equals had turns true
//= main: 300 sections beside a handler's, and the count is right true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

extern crate alloc;

use alloc::boxed::Box;
use core::hint::black_box;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use support::{ms, nap, task, work};
use tussock::board::TIMER;
use tussock::info;
use tussock::task::{set_affinity, yield_now};
use tussock::time::Duration;

static STOP: AtomicBool = AtomicBool::new(false);
static SPINS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);
/// Only a critical section keeps its load and its store together.
static SECTIONS: AtomicU32 = AtomicU32::new(0);

#[inline(never)]
fn step() {
    black_box([0u8; 8]);
}

fn count_section(inside: impl FnOnce()) {
    critical_section::with(|_| {
        let count = SECTIONS.load(Relaxed);
        inside();
        SECTIONS.store(count + 1, Relaxed);
    });
}

#[tussock::handler(TIMER, stack = 128)]
fn tick() {
    INTERRUPTS.fetch_add(1, Relaxed);
    count_section(|| {});
}

fn until_stopped(step: impl Fn()) {
    while !STOP.load(Relaxed) {
        step();
    }
}

#[tussock::main]
fn main() {
    set_affinity(0b01);
    let stuck = task("stuck", 1).affinity(0b10).watchdog(ms(20)).spawn(|| until_stopped(step));
    info!("the stuck task failed {}", stuck.unwrap().join().is_err());

    // Each has a core until `main` takes one and keeps it.
    for spins in &SPINS {
        let spin = || _ = spins.fetch_add(1, Relaxed);
        task("equal", 1).affinity(0b11).spawn(move || until_stopped(spin)).unwrap();
    }
    nap(35);
    let before = SPINS.each_ref().map(|spins| spins.load(Relaxed));
    work(35);
    info!("both equals had turns {}", (0..2).all(|at| SPINS[at].load(Relaxed) != before[at]));
    STOP.store(true, Relaxed);
    nap(2);
    STOP.store(false, Relaxed);

    // The handler mostly interrupts the kernel lock's holder, and the allocator needs that lock.
    task("holder", 1).spawn(|| until_stopped(yield_now)).unwrap();
    TIMER.start(Duration::from_micros(31));
    let allocate = || (0..20).for_each(|_| drop(black_box(Box::new(1))));
    let sections = move || (0..300).for_each(|_| count_section(allocate));
    task("sections", 1).affinity(0b10).spawn(sections).unwrap().join().unwrap();
    TIMER.stop();
    STOP.store(true, Relaxed);
    nap(1);
    let is_right = SECTIONS.load(Relaxed) == 300 + INTERRUPTS.load(Relaxed);
    info!("300 sections beside a handler's, and the count is right {}", is_right);
}
