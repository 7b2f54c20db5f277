//! Two workers count primes, by turns pinned to one core and free to use any.
//! The timeline shows where each ran. An emulator's cores share one clock, so
//! the work takes as long there either way.

#![no_std]
#![no_main]

use core::ops::Range;

use tussock::board::CORES;
use tussock::time::{Duration, sleep};
use tussock::{info, task};

const FIRST_CORE: u8 = 0b01;
const ANY_CORE: u8 = 0xff;

#[tussock::main]
fn main() {
    info!("this board has {} cores", CORES);
    for cores in [FIRST_CORE, ANY_CORE].into_iter().cycle() {
        let start = |name, numbers| {
            task::Builder::new(name).stack(256).affinity(cores).spawn(|| count(numbers)).unwrap()
        };
        let workers = [start("low", 2..12_000), start("high", 12_000..20_000)];
        let [(low, first), (high, second)] = workers.map(|worker| worker.join().unwrap());
        info!("{} primes, counted on cores {} and {}", low + high, first, second);
        sleep(Duration::from_millis(300));
    }
}

/// The number of primes, and the core that the count began on.
fn count(numbers: Range<u32>) -> (usize, usize) {
    let core = task::current_core();
    let is_prime = |&n: &u32| (2..).take_while(|d| d * d <= n).all(|d| !n.is_multiple_of(d));
    (numbers.filter(is_prime).count(), core)
}
