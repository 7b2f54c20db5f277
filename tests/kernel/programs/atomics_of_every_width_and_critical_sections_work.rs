//! On the Cortex-M0 the kernel supplies the atomics. A panic in a critical section leaves interrupts on.

//@ cargo critical-section = "1"
//@ show log
//= main: u8 [250, 4, 4, 200, 7, 7, 9], i16 [-5, 3, -9], u32 [6, 2, 3, 4294967294]
//= main: the handler waited true, then ran 1, and after the panic 2

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::hint::black_box;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI16, AtomicU8, AtomicU32};

use support::{nap, task};
use tussock::board::SOFTWARE;
use tussock::info;

static RUNS: AtomicU32 = AtomicU32::new(0);

#[tussock::handler(SOFTWARE0, stack = 64)]
fn count() {
    RUNS.fetch_add(1, SeqCst);
}

#[tussock::main(stack = 640)]
fn main() {
    tussock::task::set_affinity(1);
    let (byte, half, word) = (AtomicU8::new(250), AtomicI16::new(-5), AtomicU32::new(6));
    let (byte, half, word) = black_box((&byte, &half, &word));
    let bytes = [
        byte.fetch_add(10, SeqCst),
        byte.fetch_min(200, SeqCst),
        byte.fetch_max(200, SeqCst),
        byte.swap(7, SeqCst),
        byte.compare_exchange(8, 1, SeqCst, SeqCst).unwrap_err(),
        byte.compare_exchange(7, 9, SeqCst, SeqCst).unwrap(),
        byte.load(SeqCst),
    ];
    let halves = [half.fetch_max(3, SeqCst), half.fetch_min(-9, SeqCst), half.load(SeqCst)];
    let words = [
        word.fetch_and(3, SeqCst),
        word.fetch_xor(1, SeqCst),
        word.fetch_nand(1, SeqCst),
        word.load(SeqCst),
    ];
    info!("u8 {}, i16 {}, u32 {}", bytes, halves, words);

    let waited = critical_section::with(|_| {
        critical_section::with(|_| SOFTWARE[0].raise());
        RUNS.load(SeqCst) == 0
    });
    nap(1);
    let after_section = RUNS.load(SeqCst);
    task("careless", 1)
        .spawn(|| critical_section::with(|_| assert!(black_box(false))))
        .unwrap()
        .join()
        .unwrap_err();
    SOFTWARE[0].raise();
    nap(1);
    info!(
        "the handler waited {}, then ran {}, and after the panic {}",
        waited,
        after_section,
        RUNS.load(SeqCst)
    );
}
