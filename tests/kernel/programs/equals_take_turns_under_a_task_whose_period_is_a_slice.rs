//! Every slice ends while the periodic task runs, and must still end the turn below it.

//= main: both ran true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use support::{ms, nap, task, work};
use tussock::time::Periodic;

static RAN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
static STOP: AtomicBool = AtomicBool::new(false);

#[tussock::main(stack = 384)]
fn main() {
    tussock::task::set_affinity(1);
    nap(20);
    let mut periodic = Periodic::new(ms(10));
    work(3);
    for ran in &RAN {
        let spin = || {
            while !STOP.load(Relaxed) {
                ran.store(true, Relaxed);
            }
        };
        task("equal", 1).stack(128).spawn_restartable(spin).unwrap();
    }
    for _ in 0..6 {
        periodic.wait();
        work(7);
    }
    tussock::info!("both ran {}", RAN.iter().all(|ran| ran.load(Relaxed)));
    STOP.store(true, Relaxed);
}
