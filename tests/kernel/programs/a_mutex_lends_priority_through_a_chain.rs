//! `high` waits for `middle`, which waits for `low`. `busy` lies between them in priority, and must
//! not hold `low` up. After a timeout the loan ends.

//= low: releases the inner mutex
//= middle: releases the outer mutex
//= high: has the outer mutex
//= low: done
//= impatient: timed out true
//= busy: runs once the loan has ended
//= holder: done
//= twice Panic, End, at @again: the task already holds this mutex…
//= main: free true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use support::{ms, nap, task, work};
use tussock::info;
use tussock::sync::Mutex;

static INNER: Mutex<()> = Mutex::new(());
static OUTER: Mutex<()> = Mutex::new(());

fn low() {
    let guard = INNER.lock();
    work(20);
    info!("releases the inner mutex");
    drop(guard);
    info!("done");
}

fn middle() {
    let _guards = (OUTER.lock(), INNER.lock());
    info!("releases the outer mutex");
}

fn holder() {
    let _guard = INNER.lock();
    work(30);
    info!("done");
}

fn twice() {
    let _first = INNER.lock();
    let _second = INNER.lock(); // again
}

#[tussock::main(priority = 9, stack = 384)]
fn main() {
    tussock::task::set_affinity(1);
    task("low", 1).stack(256).spawn(low).unwrap();
    nap(2);
    task("middle", 2).stack(256).spawn(middle).unwrap();
    nap(2);
    let high = task("high", 5).stack(256).spawn(|| {
        let _guard = OUTER.lock();
        info!("has the outer mutex");
    });
    // `main` is the busy task.
    tussock::task::set_priority(3);
    while !high.as_ref().unwrap().is_finished() {}
    drop(high);
    tussock::task::set_priority(9);
    nap(10);

    task("holder", 1).stack(256).spawn(holder).unwrap();
    nap(2);
    task("impatient", 5)
        .stack(256)
        .spawn(|| info!("timed out {}", INNER.lock_timeout(ms(5)).is_err()))
        .unwrap();
    task("busy", 3).stack(256).spawn(|| info!("runs once the loan has ended")).unwrap();
    nap(50);

    task("twice", 1).spawn(twice).unwrap().join().unwrap_err();
    info!("free {}", INNER.try_lock().is_some());
}
