#![no_std]
#![no_main]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::sync::Mutex;
use tussock::{info, task};

static SEVEN: AtomicU32 = AtomicU32::new(7);
static ZERO: Mutex<[u32; 8]> = Mutex::new([0; 8]);

#[tussock::main]
fn main() {
    info!("seven {}, zero {}", SEVEN.load(Relaxed), ZERO.lock().iter().sum::<u32>());
    info!("spawning gives {}", task::Builder::new("child").spawn(|| {}).unwrap_err());
    SEVEN.fetch_add(1, Relaxed);
    ZERO.lock()[core::hint::black_box(3)] += 1;
    if task::restarts() == 0 {
        panic!("now {} and {}", SEVEN.load(Relaxed), ZERO.lock()[3]);
    }
}
