//! A timer whose function panics goes on, and so do the others.

//= main: 50 periods of 3 ms took 150 ms
//= main missed 2
//= main: a long round missed 2, and the next 0
//= timers Panic, Restart, at @fails: a timer gives up
//= timers restart 1
//= main: ticks 10, once 1, stopped 0, running false
//@ show log fault restart missed

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use support::{ms, nap, work};
use tussock::info;
use tussock::time::{Instant, Periodic, Timer};

static CALLS: [AtomicU32; 3] = [const { AtomicU32::new(0) }; 3];

#[tussock::main(stack = 640)]
fn main() {
    let (start, mut periodic) = (Instant::now(), Periodic::new(ms(3)));
    for _ in 0..50 {
        work(1);
        periodic.wait();
    }
    info!("50 periods of 3 ms took {} ms", start.elapsed().as_millis() as u32);
    work(7);
    info!("a long round missed {}, and the next {}", periodic.wait(), periodic.wait());

    let count =
        |index: usize| move || assert!(CALLS[index].fetch_add(1, Relaxed) != 4, "a timer gives up"); // fails
    let [ticking, once, stopped] = [0, 1, 2].map(|index| Timer::new(count(index)).unwrap());
    ticking.start_periodic(ms(20));
    once.start_once(ms(500));
    once.start_once(ms(150));
    stopped.start_once(ms(100));
    drop(stopped);
    nap(210);
    let [ticks, single, none] = CALLS.each_ref().map(|calls| calls.load(Relaxed));
    info!("ticks {}, once {}, stopped {}, running {}", ticks, single, none, once.is_running());
}
