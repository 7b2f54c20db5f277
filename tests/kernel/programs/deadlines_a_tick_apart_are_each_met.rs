//! One task's deadline moves a tick at a time through the alarm of another's, so that it comes due at
//! each step of the kernel's look at its timers. Sleeps too short to set an alarm for are swept too.

//@ for 6000
//@ show log
//= main: early 0, late 0

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use support::{ms, task};
use tussock::info;
use tussock::sync::Channel;
use tussock::time::{Duration, Instant, sleep_until};

static DEADLINES: Channel<Instant, 1> = Channel::new();
static EARLY: AtomicU32 = AtomicU32::new(0);
static LATE: AtomicU32 = AtomicU32::new(0);

fn meet(deadline: Instant) {
    sleep_until(deadline);
    let now = Instant::now();
    EARLY.fetch_add(u32::from(now < deadline), Relaxed);
    LATE.fetch_add(u32::from(now > deadline + ms(1)), Relaxed);
}

fn other() {
    loop {
        meet(DEADLINES.recv());
    }
}

#[tussock::main(priority = 2, stack = 512)]
fn main() {
    task("other", 3).spawn_restartable(other).unwrap();
    // No board's tick is shorter.
    for step in (0..1000).map(|step| Duration::from_nanos(40 * step)) {
        let first = Instant::now() + ms(1);
        DEADLINES.send(first);
        meet(first + step);
        meet(Instant::now() + step);
    }
    info!("early {}, late {}", EARLY.load(Relaxed), LATE.load(Relaxed));
}
