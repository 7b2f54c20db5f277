//! A panic 13 frames deep, each with something to drop.

//@ features stack-checks multicore
//@ file parts/mark.rs mark.rs

#![no_std]
#![no_main]

#[path = "../parts/mark.rs"]
mod mark;

use core::hint::black_box;

use mark::{end, mark};
use tussock::task::{Builder, restarts};
use tussock::time::{Duration, sleep};

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        black_box(());
    }
}

#[inline(never)]
fn descend(frames: u32) {
    let _guard = Guard;
    if frames == 1 {
        mark::<1>();
        panic!();
    }
    descend(black_box(frames - 1));
}

fn task() {
    mark::<2>();
    if restarts() == 5 {
        end();
    }
    // Long enough for the last run to unwind, and for this failure not to count as a crash loop.
    sleep(Duration::from_secs(2));
    descend(black_box(13));
}

#[tussock::main]
fn main() {
    Builder::new("task").spawn_restartable(task).unwrap();
}
