//! Buttons.

use tussock_boards::{BUTTON_LINES, BUTTON_PINS, Hardware};
use tussock_chips::{Input, Peripherals};
use tussock_kernel::reactor::Source;
use tussock_kernel::{handler, sleep};
use tussock_wire::handler::FIRST_BUTTON;
use tussock_wire::trace::payload::Pin as Traced;

use super::{Edges, Interrupt, trace_edge};

pub static EDGES: [Edges; BUTTON_PINS.len()] = [const { Edges::new() }; _];

pub fn is_pressed(index: usize) -> bool {
    EDGES.get(index).is_some_and(Edges::level)
}

pub fn edges(index: usize) -> usize {
    EDGES.get(index).map_or(0, Edges::count)
}

pub fn source(index: usize) -> Source {
    EDGES[index].0.source()
}

pub fn wait_for(index: usize, pressed: bool) {
    EDGES[index].wait_for(pressed);
}

pub(super) fn start() {
    BUTTON_PINS.into_iter().for_each(|pin| Hardware::watch(pin, Input::Button));
    // One may be held through the reset.
    for (edges, pin) in EDGES.iter().zip(BUTTON_PINS) {
        edges.0.add(Hardware::edges(pin, Input::Button) as usize);
    }
}

/// Gives those that have changed, a bit each.
#[inline(always)]
pub(super) fn interrupt(interrupt: &Interrupt) -> usize {
    let mut changed = 0;
    for (index, ((edges, pin), line)) in EDGES.iter().zip(BUTTON_PINS).zip(BUTTON_LINES).enumerate()
    {
        let new = Hardware::edges(pin, Input::Button).wrapping_sub(edges.count() as u32);
        let pass_on = |pressed, skipped| {
            trace_edge(FIRST_BUTTON + index as u32, Traced::FIRST_BUTTON + index as u32, pressed);
            handler::raise(line);
            interrupt.edge(FIRST_BUTTON + index as u32, pressed, skipped);
        };
        changed |= edges.add(new, pass_on) << index;
    }
    if changed != 0 {
        sleep::stir();
    }
    changed
}
