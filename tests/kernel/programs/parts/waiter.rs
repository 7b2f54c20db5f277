#![no_std]
#![no_main]

use tussock::board::BUTTONS;
use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    // The buffer is first written while this runs.
    sleep(Duration::from_millis(1));
    let mut byte = [0];
    while byte == [0] {
        buffers::BOARD.read(0, &mut byte);
    }
    tussock::info!("a handler has written {}", byte[0]);
    BUTTONS[0].wait_for_press();
}
