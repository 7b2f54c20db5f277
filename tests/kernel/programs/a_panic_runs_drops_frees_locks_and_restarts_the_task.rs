//! The new run starts before the old one has unwound, unless the task asks otherwise.

//= eager: run 0 finds 0 guards
//= eager Panic, Restart, at @fails: run 0 gives up
//= eager restart 1
//= eager: run 1 finds 1 guards
//= eager: locked, with 0 guards and the value 1
//= patient: run 0 finds 0 guards
//= patient Panic, Restart, at @fails: run 0 gives up
//= patient restart 1
//= patient: run 1 finds 0 guards
//= patient: locked, with 0 guards and the value 2
//= once: run 0 finds 0 guards
//= once Panic, End, at @fails: run 0 gives up
//= main: joined false, guards 0, heap as before true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use support::{Guard, guards_alive, settled_heap, task};
use tussock::info;
use tussock::sync::Mutex;

static SHARED: Mutex<u32> = Mutex::new(0);

fn body() {
    let run = tussock::task::restarts();
    info!("run {} finds {} guards", run, guards_alive());
    let mut value = SHARED.lock();
    if run == 0 {
        let _guard = Guard::new();
        *value += 1;
        panic!("run {run} gives up"); // fails
    }
    info!("locked, with {} guards and the value {}", guards_alive(), *value);
}

#[tussock::main(stack = 640)]
fn main() {
    tussock::task::set_affinity(1);
    let heap = settled_heap();
    task("eager", 2).spawn_restartable(body).unwrap().join().unwrap();
    task("patient", 2).restart_after_unwinding().spawn_restartable(body).unwrap().join().unwrap();
    let joined = task("once", 2).spawn(body).unwrap().join().is_ok();
    info!(
        "joined {}, guards {}, heap as before {}",
        joined,
        guards_alive(),
        settled_heap() == heap
    );
}
