#![no_std]
#![no_main]

use tussock::sync::Mutex;
use tussock::{info, task};

static SEVENS: Mutex<[u8; 9]> = Mutex::new([7; 9]);
static ZEROS: Mutex<[u8; 9]> = Mutex::new([0; 9]);

#[tussock::main]
fn main() {
    let (mut sevens, mut zeros) = (SEVENS.lock(), ZEROS.lock());
    assert!((*sevens, *zeros) == ([7; 9], [0; 9]), "it sees what an earlier run left");
    (*sevens, *zeros) = core::hint::black_box(([1; 9], [2; 9]));
    let is_last = task::restarts() == if SOAK { 1000 } else { 20 };
    assert!(is_last, "it fails, having started afresh");
    info!("the last run");
}
