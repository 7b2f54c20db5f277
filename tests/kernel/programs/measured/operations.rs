//! Each operation of the benchmark in turn, 100 times between its marks.

//@ features stack-checks multicore
//@ file parts/mark.rs mark.rs

#![no_std]
#![no_main]

#[path = "../parts/mark.rs"]
mod mark;

use core::hint::black_box;

use mark::{end, mark};
use tussock::board::SOFTWARE;
use tussock::sync::{Channel, Mailbox, Mutex, Semaphore};
use tussock::task::{Builder, set_affinity};

const ROUNDS: u32 = 100;

static MAILBOXES: [Mailbox; 2] = [const { Mailbox::new() }; 2];
static SEMAPHORES: [Semaphore; 2] = [const { Semaphore::new(0) }; 2];
static MUTEX: Mutex<u32> = Mutex::new(0);
static CHANNEL: Channel<u32, 8> = Channel::new();

#[tussock::handler(SOFTWARE0)]
fn interrupt() {
    MAILBOXES[0].notify();
}

#[inline(always)]
fn repeat(mut round: impl FnMut()) {
    for _ in 0..black_box(ROUNDS) {
        round();
    }
}

/// Runs two tasks on one core until both have ended.
#[inline(always)]
fn pair(
    priorities: [u8; 2],
    first: impl FnMut() + Send + 'static,
    second: impl FnMut() + Send + 'static,
) {
    let first = Builder::new("first").priority(priorities[0]).affinity(1).spawn(|| repeat(first));
    let second =
        Builder::new("second").priority(priorities[1]).affinity(1).spawn(|| repeat(second));
    first.unwrap().join().unwrap();
    second.unwrap().join().unwrap();
}

#[tussock::main]
fn main() {
    set_affinity(1);
    let ping = || {
        mark::<1>();
        MAILBOXES[1].notify();
        MAILBOXES[0].wait();
    };
    pair([2, 2], ping, || {
        MAILBOXES[1].wait();
        MAILBOXES[0].notify();
    });

    let ping = || {
        mark::<2>();
        SEMAPHORES[1].release();
        SEMAPHORES[0].acquire();
    };
    pair([2, 2], ping, || {
        SEMAPHORES[1].acquire();
        SEMAPHORES[0].release();
    });

    let woken = || {
        MAILBOXES[0].wait();
        mark::<3>();
    };
    pair([2, 1], woken, || SOFTWARE[0].raise());

    let woken = || {
        MAILBOXES[1].wait();
        mark::<5>();
    };
    pair([2, 1], woken, || {
        mark::<4>();
        MAILBOXES[1].notify();
    });

    repeat(|| {
        mark::<6>();
        drop(MUTEX.lock());
        mark::<7>();
        CHANNEL.send(black_box(7));
        black_box(CHANNEL.recv());
        mark::<8>();
    });
    end();
}
