//! The counter wraps after 171 to 429 s. Sleeps end on time around it and over it, the longest never
//! ends, and the clock does not run backwards while an interrupt keeps reading it too.

//@ for 450000
//@ quick-boards virtual-m4
//@ show log
//= main: on time true, backwards 0, the longest sleep ended false

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use support::{ms, task};
use tussock::board::{NAME, TIMER};
use tussock::info;
use tussock::time::{Duration, Instant, sleep, sleep_until};

static BACKWARDS: AtomicU32 = AtomicU32::new(0);

fn watch_the_clock(reads: u32) {
    let mut last = Instant::now();
    for _ in 0..reads {
        let now = Instant::now();
        BACKWARDS.fetch_add(u32::from(now < last || now > last + ms(5)), Relaxed);
        last = now;
    }
}

#[tussock::handler(TIMER, stack = 128)]
fn tick() {
    watch_the_clock(2);
}

#[tussock::main(stack = 640)]
fn main() {
    let rate: u64 = match NAME {
        "virtual-m4" => 25,
        "virtual-m33-dual" => 20,
        "microbit-v1" => 16,
        _ => 10,
    };
    let forever = task("forever", 1).stack(128).spawn_restartable(|| sleep(Duration::MAX)).unwrap();
    let start = Instant::now();
    let mut on_time = true;
    for ticks in [1 << 30, 1 << 31, 1 << 32] {
        let boundary = start + (Duration::from_micros(ticks / rate) - start.since_boot());
        let just_before = start + (boundary - start - ms(2));
        sleep_until(just_before);
        on_time &= (just_before..just_before + ms(1)).contains(&Instant::now());
        TIMER.start(Duration::from_micros(97));
        while Instant::now() < boundary + ms(2) {
            watch_the_clock(10);
            sleep(Duration::from_nanos(1));
        }
        TIMER.stop();
    }
    info!(
        "on time {}, backwards {}, the longest sleep ended {}",
        on_time,
        BACKWARDS.load(Relaxed),
        forever.is_finished()
    );
}
