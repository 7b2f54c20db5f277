//! The overflow lands on each call of a log in turn, a value's own formatting included. The guard's
//! drop must then be able to log, and the host must never see half a log.

//@ for 4000
//@ show log
//@ cargo defmt = "1"
//= victim: small stacks are over
//= victim: unwound 1 2 3
//= main: lost 0, overflowed true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::hint::black_box;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use support::{Guard, guards_alive, task};
use tussock::info;

static SPEAKS: AtomicBool = AtomicBool::new(false);

struct Bottomless;

impl defmt::Format for Bottomless {
    #[inline(never)]
    fn format(&self, formatter: defmt::Formatter) {
        let _guard = Guard::new();
        defmt::write!(formatter, "{=u32} {}", black_box(7), Bottomless);
    }
}

struct Speaker(Guard);

impl Drop for Speaker {
    fn drop(&mut self) {
        if SPEAKS.load(Relaxed) {
            info!("small stacks are over");
            info!("unwound {} {} {}", 1u8, 2u16, 3u32);
        }
    }
}

fn victim() {
    let _speaker = Speaker(Guard::new());
    info!("this log never ends: {}", Bottomless);
}

#[tussock::main(stack = 640)]
fn main() {
    let mut overflowed = true;
    for stack in (0..=640).step_by(4) {
        SPEAKS.store(stack == 640, Relaxed);
        overflowed &= task("victim", 1).stack(stack).spawn(victim).unwrap().join().is_err();
    }
    info!("lost {}, overflowed {}", guards_alive(), overflowed);
}
