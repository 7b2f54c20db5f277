//! Tasks on every core do little but take the kernel's lock, write the trace and enter a critical
//! section, until a handler resets the board. The moment differs at each boot.

//@ for 3000
//@ show log
//@ fold
//@ cargo critical-section = "1"
//= main: every task runs (8 times)

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::mem::MaybeUninit;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use support::{nap, task};
use tussock::board::{CORES, TIMER};
use tussock::time::Duration;

const MAGIC: u32 = 0xb007_0000;

#[unsafe(link_section = ".noinit")]
static mut BOOTS: MaybeUninit<u32> = MaybeUninit::uninit();

static HAVE_RUN: AtomicU32 = AtomicU32::new(0);

#[tussock::handler(TIMER, stack = 64)]
fn reset() {
    unsafe { (0xd000_0000 as *mut u32).write_volatile(1) };
}

fn churn(index: u32) {
    while HAVE_RUN.fetch_or(1 << index, Relaxed) != u32::MAX {
        critical_section::with(|_| core::hint::black_box(()));
        tussock::task::yield_now();
    }
}

#[tussock::main(stack = 384)]
fn main() {
    let boots = (&raw mut BOOTS).cast::<u32>();
    let boot =
        unsafe { boots.read_volatile() }.checked_sub(MAGIC).filter(|&boot| boot < 9).unwrap_or(0);
    unsafe { boots.write_volatile(MAGIC + boot + 1) };
    for index in 0..2 {
        let churner = task("churner", 1).stack(96).affinity(1 << (index % CORES as u32));
        churner.spawn_restartable(move || churn(index)).unwrap();
    }
    nap(2);
    if HAVE_RUN.load(Relaxed) == 0b11 {
        tussock::info!("every task runs");
    }
    if boot < 7 {
        TIMER.start(Duration::from_nanos(300_000 + 730 * u64::from(boot)));
    } else {
        HAVE_RUN.store(u32::MAX, Relaxed);
    }
}
