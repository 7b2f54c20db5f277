//! Presses and releases button0 of `virtual-m4` as the host of a virtual board does, and ends the count.

use tussock::time::{Duration, sleep};

#[path = "mark.rs"]
mod mark;

const EDGES_OF_BUTTON0: *mut u32 = 0x2100_0020 as _;
const SET_PENDING: *mut u32 = 0xe000_e200_usize as _;
const INPUT: u32 = 6;

pub fn run() {
    sleep(Duration::from_millis(20));
    for edges in 1..=21 {
        unsafe {
            EDGES_OF_BUTTON0.write_volatile(edges);
            SET_PENDING.write_volatile(1 << INPUT);
        }
        sleep(Duration::from_millis(2));
    }
    mark::end();
}
