//! Counts the digits that are sent to the console. It has a bug to find: send a board a letter.

use tussock::{Event, Global};

static PRESSES: [Global<u32>; 10] = [const { Global::new(0) }; 10];

pub fn handle(event: &Event) {
    let key = event.byte();
    if key >= b'0' {
        PRESSES[usize::from(key - b'0')].update(|presses| presses + 1);
    }
}
