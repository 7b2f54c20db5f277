//! Runs in the interrupt at each edge. Press button0, or start a signal on pin0 under the board's picture.
//! Change this and press Deploy: each edge is handled once, by the old version or by the new.

use tussock::parts::{LED0, PIN1};
use tussock::{Event, Global, maps};

/// The Handlers tab shows globals live, and a deploy keeps them.
static RISES: Global<u32> = Global::new(0);

pub fn handle(event: &Event) {
    let level = event.is_high();
    tussock::write([(PIN1, level), (LED0, level)]);
    RISES.update(|rises| rises + u32::from(level));
    maps::EDGES.set(maps::EDGES.get() + 1);
}
