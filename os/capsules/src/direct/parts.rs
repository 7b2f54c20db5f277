//! The pins, buttons and LEDs as eBPF handlers know them: the bits of one word.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_boards::{Hardware, LED_COUNT, PINS};
use tussock_chips::{Levels, Peripherals};
use tussock_kernel::bpf::dispatch::may_trace_pin;
use tussock_kernel::trace;
use tussock_wire::handler::{FIRST_BUTTON, FIRST_LED, FIRST_PIN};
use tussock_wire::trace::payload::Pin as Traced;

use super::{Edges, button, gpio, led};
use crate::gpio::Pull;

/// The parts whose last change has not been traced.
static STALE: AtomicU32 = AtomicU32::new(0);

/// A firmware is built for size, and a loop would stay one.
#[inline(always)]
fn levels(all: &[Edges]) -> u32 {
    macro_rules! gather {
        ($($index:literal)*) => { 0 $(| all.get($index).map_or(0, |edges| u32::from(edges.level())) << $index)* };
    }
    gather!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
}

/// Every part's level. An input has the one after the last edge that has been passed on.
#[inline(always)]
pub fn read() -> u32 {
    let outputs = gpio::OUTPUTS.load(Relaxed);
    let pins = levels(&gpio::EDGES) & !outputs | gpio::DRIVEN.load(Relaxed) & outputs;
    pins << FIRST_PIN | levels(&button::EDGES) << FIRST_BUTTON | led::LIT.load(Relaxed) << FIRST_LED
}

/// Sets the LEDs and the outputs in `mask`, all at once.
#[inline(always)]
pub fn write(mask: u32, levels: u32) {
    let (pins, leds) = (mask >> FIRST_PIN & gpio::OUTPUTS.load(Relaxed), mask >> FIRST_LED);
    Hardware::write_outputs(
        Levels { mask: pins, active: pins & levels >> FIRST_PIN },
        Levels { mask: leds, active: leds & levels >> FIRST_LED },
    );
    let set = |word: &AtomicU32, mask: u32, levels: u32| {
        let (Ok(before) | Err(before)) =
            word.fetch_update(Relaxed, Relaxed, |all| Some(all & !mask | levels & mask));
        (before ^ levels) & mask
    };
    let changed_pins = set(&gpio::DRIVEN, pins, levels >> FIRST_PIN);
    let changed =
        changed_pins << FIRST_PIN | set(&led::LIT, leds, levels >> FIRST_LED) << FIRST_LED;
    if changed != 0 && is_shown(changed) {
        show(changed, levels);
    }
    if changed_pins != 0 {
        gpio::look();
    }
}

/// Makes pins what a handler needs them to be. One that is so already is not disturbed, and nor is an
/// output that the handler only reads.
pub fn prepare(inputs: u32, outputs: u32, pull: u32) {
    let pull = [Pull::None, Pull::Up, Pull::Down].get(pull as usize).copied().unwrap_or(Pull::None);
    for index in 0..PINS.len() {
        let has = |parts: u32| parts >> index & 1 != 0;
        if has(outputs >> FIRST_PIN & !gpio::OUTPUTS.load(Relaxed)) {
            gpio::drive(index, false);
        } else if has(inputs >> FIRST_PIN & !gpio::OUTPUTS.load(Relaxed))
            && !gpio::is_input(index, pull)
        {
            gpio::listen(index, pull);
        }
    }
    for index in (0..LED_COUNT.min(8)).filter(|index| outputs >> FIRST_LED >> index & 1 != 0) {
        Hardware::set_led(index, led::is_on(index));
    }
}

/// Lets go of the pins among those parts, which no handler drives any longer.
pub fn release(parts: u32) {
    (0..PINS.len())
        .filter(|index| parts >> FIRST_PIN >> index & 1 != 0)
        .for_each(|index| gpio::listen(index, Pull::None));
}

/// Whether a change of those parts is to be traced now. If not, [`catch_up`] traces their levels later.
#[inline(always)]
pub(super) fn is_shown(parts: u32) -> bool {
    let is_shown = may_trace_pin();
    if !is_shown {
        STALE.store(STALE.load(Relaxed) | parts, Relaxed);
    }
    is_shown
}

/// Traces the levels of the parts that have changed too fast for the trace.
#[inline(always)]
pub fn catch_up() {
    if STALE.load(Relaxed) != 0 {
        show(STALE.swap(0, Relaxed), read());
    }
}

#[inline(never)]
fn show(parts: u32, levels: u32) {
    for part in (0..u32::BITS).filter(|part| parts >> part & 1 != 0) {
        let traced = match part {
            FIRST_LED.. => part - FIRST_LED,
            FIRST_BUTTON.. => part - FIRST_BUTTON + Traced::FIRST_BUTTON,
            _ => part - FIRST_PIN + Traced::FIRST_PIN,
        };
        trace::pin(traced, levels >> part & 1 != 0);
    }
}
