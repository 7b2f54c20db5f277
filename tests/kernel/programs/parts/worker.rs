#![no_std]
#![no_main]

extern crate alloc;

use core::hint::black_box;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::board::{BUTTONS, LEDS, PINS};
use tussock::sync::Mailbox;
use tussock::time::Duration;
use tussock::{console, info, println, task};

static SEVEN: AtomicU32 = AtomicU32::new(7);
/// The first value of this static is an address, which the board must relocate.
static POINTER: core::sync::atomic::AtomicPtr<AtomicU32> =
    core::sync::atomic::AtomicPtr::new((&raw const SEVEN).cast_mut());

struct Loud;

impl Drop for Loud {
    fn drop(&mut self) {
        info!("dropped");
    }
}

fn descend(depth: u32) -> u32 {
    if black_box(depth) == u32::MAX { 0 } else { black_box(descend(depth + 1)) + 1 }
}

#[tussock::main]
fn main() {
    let seven = unsafe { &*black_box(&POINTER).load(Relaxed) }.swap(8, Relaxed);
    let run = task::restarts();
    info!("run {} starts with {} and {}", run, seven, alloc::vec![1u8, 2, 3].as_slice());
    if run < 2 {
        let _loud = Loud;
        assert!(run != 0, "on purpose");
        descend(0);
    }
    LEDS[0].on();
    PINS[0].set_high();
    let timed_out = Mailbox::new().wait_timeout(Duration::from_millis(5)).is_err();
    info!("lit {}, high {}, timed out {}", LEDS[0].is_on(), PINS[0].is_high(), timed_out);
    BUTTONS[0].wait_for_press();
    BUTTONS[0].wait_for_release();
    info!("clicked");
    println!("read {}", console::read_line(&mut [0; 16]));
}
