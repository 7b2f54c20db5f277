//! General-purpose pins.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use tussock_boards::{Hardware, PINS, kernel_lines};
use tussock_chips::{Input, Peripherals};
use tussock_kernel::reactor::Source;
use tussock_kernel::sleep::{self, Hold};
use tussock_kernel::{handler, trace};
use tussock_wire::handler::FIRST_PIN;
use tussock_wire::trace::payload::Pin as Traced;

use super::{Edges, Interrupt, trace_edge};
use crate::gpio::Pull;

const INPUTS: [Input; 3] = [Input::Floating, Input::PulledUp, Input::PulledDown];

/// Only the `INPUT` interrupt counts edges, an output's too, so that nobody has to lock them.
pub static EDGES: [Edges; PINS.len()] = [const { Edges::new() }; _];

/// Set by the first use, so that a program that uses no pin has none of this.
static IS_USED: AtomicBool = AtomicBool::new(false);
/// 0 for an output, or one more than an input's [`Pull`].
static MODES: [AtomicU8; PINS.len()] = [const { AtomicU8::new(0) }; _];
/// The outputs that are high, a bit each.
pub(super) static DRIVEN: AtomicU32 = AtomicU32::new(0);
/// The pins that have been made outputs, a bit each.
#[cfg(feature = "handlers")]
pub(super) static OUTPUTS: AtomicU32 = AtomicU32::new(0);
/// The chip's count of each input's edges at the last look.
static SEEN: [AtomicU32; PINS.len()] = [const { AtomicU32::new(0) }; _];

pub fn drive(index: usize, high: bool) {
    let Some((mode, &pin)) = MODES.get(index).zip(PINS.get(index)) else { return };
    let bit = 1 << index;
    let before = if high { DRIVEN.fetch_or(bit, Relaxed) } else { DRIVEN.fetch_and(!bit, Relaxed) };
    Hardware::drive(pin, high);
    #[cfg(feature = "handlers")]
    OUTPUTS.fetch_or(bit, Relaxed);
    if (mode.swap(0, Relaxed), before & bit != 0) != (0, high) {
        sleep::release(Hold::pin(index));
        trace::pin(Traced::FIRST_PIN + index as u32, high);
        look();
    }
}

pub fn listen(index: usize, pull: Pull) {
    let Some(((mode, seen), &pin)) = MODES.iter().zip(&SEEN).zip(&PINS).nth(index) else { return };
    #[cfg(feature = "handlers")]
    OUTPUTS.fetch_and(!(1 << index), Relaxed);
    sleep::hold(Hold::pin(index));
    Hardware::watch(pin, INPUTS[pull as usize]);
    seen.store(Hardware::edges(pin, INPUTS[pull as usize]), Relaxed);
    mode.store(1 + pull as u8, Relaxed);
    look();
}

#[cfg(feature = "handlers")]
pub(super) fn is_input(index: usize, pull: Pull) -> bool {
    MODES.get(index).is_some_and(|mode| mode.load(Relaxed) == 1 + pull as u8)
}

pub fn is_high(index: usize) -> bool {
    match MODES.get(index).zip(SEEN.get(index)) {
        Some((mode, seen)) if mode.load(Relaxed) != 0 => seen.load(Relaxed) % 2 == 1,
        _ => DRIVEN.load(Relaxed) >> index & 1 != 0,
    }
}

/// It includes an edge that the interrupt, which may be on the other core, has yet to count.
pub fn edges(index: usize) -> usize {
    let counted = EDGES.get(index).map_or(0, Edges::count);
    counted.wrapping_add(((counted % 2 == 1) != is_high(index)).into())
}

pub fn source(index: usize) -> Source {
    EDGES[index].0.source()
}

pub fn wait_for(index: usize, high: bool) {
    let seen = edges(index);
    while let counted = EDGES[index].count()
        && (seen % 2 == 1) != high
        && edges(index) == seen
    {
        EDGES[index].0.wait_for_change(counted);
    }
}

pub(super) fn look() {
    IS_USED.store(true, Relaxed);
    handler::raise(kernel_lines::INPUT);
}

/// Gives those that have changed, a bit each.
#[inline(always)]
pub(super) fn interrupt(interrupt: &Interrupt) -> usize {
    if !IS_USED.load(Relaxed) {
        return 0;
    }
    let mut changed = 0;
    for (index, (((edges, mode), seen), pin)) in
        EDGES.iter().zip(&MODES).zip(&SEEN).zip(PINS).enumerate()
    {
        let (part, before) = (FIRST_PIN + index as u32, seen.load(Relaxed));
        let pass_on = |high, skipped| interrupt.edge(part, high, skipped);
        // A pin that has just been made what it is may be at another level than was counted.
        changed |= edges.add((edges.level() != is_high(index)).into(), pass_on) << index;
        if let Some(&input) = INPUTS.get(usize::from(mode.load(Relaxed)).wrapping_sub(1)) {
            let count = Hardware::edges(pin, input);
            seen.store(count, Relaxed);
            let trace_and_pass_on = |high, skipped| {
                trace_edge(part, Traced::FIRST_PIN + index as u32, high);
                pass_on(high, skipped);
            };
            changed |= edges.add(count.wrapping_sub(before), trace_and_pass_on) << index;
        }
    }
    changed
}
