//! The first ten restarts wait at most 100 ms each, and later ones up to about a second. A busy task
//! cannot keep an old run from unwinding.

//@ for 7000
//@ show log
//= main: waits in ms [0, 0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1024]
//= main: guards 0 beside a busy task

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use support::{Guard, guards_alive, nap, task};
use tussock::sync::Channel;
use tussock::time::Instant;
use tussock::{info, task as this};

static STARTS: Channel<Instant, 16> = Channel::new();
static STOP: AtomicBool = AtomicBool::new(false);

fn crasher() {
    STARTS.send(Instant::now());
    assert!(this::restarts() == 15);
}

fn once() {
    let _guard = Guard::new();
    assert!(this::restarts() != 0);
}

#[tussock::main(stack = 768)]
fn main() {
    tussock::task::set_affinity(1);
    task("crasher", 2).spawn_restartable(crasher).unwrap().join().unwrap();
    let mut last = STARTS.recv();
    let waits: [u32; 15] = core::array::from_fn(|_| {
        let start = STARTS.recv();
        (start - core::mem::replace(&mut last, start)).as_millis() as u32
    });
    info!("waits in ms {}", waits);

    task("busy", 1).stack(160).spawn(|| while !STOP.load(Relaxed) {}).unwrap();
    task("once", 2).spawn_restartable(once).unwrap();
    nap(50);
    info!("guards {} beside a busy task", guards_alive());
    STOP.store(true, Relaxed);
}
