//! Panics and overflows by turns, each with two locks and some heap held, under a more urgent periodic
//! task. A soak has 10,000. The failing task is started anew after three, before it would back off.
//! With two cores it runs on either, so an old run unwinds while its successor runs.

//@ for 6000
//@ soak-for 120000
//@ show log missed
//= main: all failed true, guards 0, heap as before true, locks free true, deadlines met true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

extern crate alloc;

use alloc::vec;
use core::hint::black_box;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use support::{Guard, SOAK, guards_alive, ms, nap, settled_heap, task};
use tussock::info;
use tussock::sync::Mutex;
use tussock::time::Periodic;

const FAULTS: u32 = if SOAK { 10_002 } else { 402 };

static OUTER: Mutex<()> = Mutex::new(());
static INNER: Mutex<u32> = Mutex::new(0);
static STARTS: AtomicU32 = AtomicU32::new(0);
static PERIODS: AtomicU32 = AtomicU32::new(0);

#[inline(never)]
fn descend(left: u32) {
    let _guard = Guard::new();
    assert!(left != 0);
    descend(black_box(left - 1));
}

fn victim() {
    if tussock::task::restarts() == 3 {
        return;
    }
    let start = STARTS.fetch_add(1, Relaxed);
    let _held = (OUTER.lock(), INNER.lock(), black_box(vec![0u8; 1 + start as usize % 40]));
    descend(if start.is_multiple_of(2) { start % 7 } else { u32::MAX });
}

fn periodic() {
    let mut periodic = Periodic::new(ms(2));
    while periodic.wait() == 0 {
        PERIODS.fetch_add(1, Relaxed);
    }
}

#[tussock::main(priority = 3, stack = 448)]
fn main() {
    let periodic = task("periodic", 5).stack(128).spawn_restartable(periodic).unwrap();
    let heap = settled_heap();
    for _ in 0..FAULTS / 3 {
        task("victim", 2)
            .stack(192)
            .affinity(u8::MAX)
            .spawn_restartable(victim)
            .unwrap()
            .join()
            .unwrap();
        nap(3);
    }
    nap(50);
    info!(
        "all failed {}, guards {}, heap as before {}, locks free {}, deadlines met {}",
        STARTS.load(Relaxed) == FAULTS,
        guards_alive(),
        tussock::heap::used() == heap,
        OUTER.try_lock().is_some() && INNER.try_lock().is_some(),
        !periodic.is_finished() && PERIODS.load(Relaxed) > 200,
    );
}
