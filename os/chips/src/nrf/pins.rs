//! GPIO, and GPIOTE for edges. Each button and pin has the channel of its place in the wiring.

use core::sync::atomic::AtomicU32;

use super::{DEVICES, IS_NRF52, Register, SET_INTERRUPTS, clear};
use crate::wiring::{self, Wiring};
use crate::{Input, Levels};

const SET: usize = 0x508;
const CLEAR: usize = 0x50c;
const INPUT: usize = 0x510;
const CONFIGURATION: usize = 0x700;
const READABLE_OUTPUT: u32 = 1;
const PULLED_DOWN_INPUT: u32 = 1 << 2;
const PULLED_UP_INPUT: u32 = 3 << 2;

const GPIOTE: Register = DEVICES.plus(0x6000);
const CHANGED: usize = 0x100;
const CHANNEL: usize = 0x510;
const ON_ANY_EDGE: u32 = 3 << 16 | 1;
const CHANNELS: usize = if IS_NRF52 { 8 } else { 4 };

static EDGES: [AtomicU32; CHANNELS] = [const { AtomicU32::new(0) }; _];

#[inline(always)]
fn port(pin: u32) -> Register {
    DEVICES.plus(0x1000_0000 + if IS_NRF52 && pin >= 32 { 0x300 } else { 0 })
}

#[inline(always)]
fn configure(pin: u32, configuration: u32) {
    port(pin).plus(CONFIGURATION + 4 * (pin as usize % 32)).write(configuration);
}

#[inline(never)]
pub fn drive(pin: u32, high: bool) {
    port(pin).plus(if high { SET } else { CLEAR }).write(1 << (pin % 32));
    configure(pin, READABLE_OUTPUT);
}

pub fn pull_up(pin: u32) {
    configure(pin, PULLED_UP_INPUT);
}

#[inline(always)]
pub fn write<W: Wiring>(pins: Levels, leds: Levels) {
    for number in [0, 1] {
        if let Some([high, low]) = wiring::port_levels::<W>(number, 32, pins, leds) {
            port(32 * number).plus(SET).write(high);
            port(32 * number).plus(CLEAR).write(low);
        }
    }
}

/// A channel that watches a pin keeps it an input.
pub fn unwatch<W: Wiring>(pin: u32) {
    GPIOTE.plus(CHANNEL + 4 * wiring::input::<W>(pin).0).write(0);
}

pub fn watch<W: Wiring>(pin: u32, input: Input) {
    let (channel, is_active_low) = wiring::input::<W>(pin);
    configure(
        pin,
        match input {
            Input::Button if is_active_low => PULLED_UP_INPUT,
            Input::PulledUp => PULLED_UP_INPUT,
            Input::Button | Input::PulledDown => PULLED_DOWN_INPUT,
            Input::Floating => 0,
        },
    );
    GPIOTE.plus(CHANNEL + 4 * channel).write(ON_ANY_EDGE | pin << 8);
    // Setting the channel up can itself raise its event.
    clear(GPIOTE.plus(CHANGED + 4 * channel));
    GPIOTE.plus(SET_INTERRUPTS).write(1 << channel);
}

#[inline(always)]
pub fn edges<W: Wiring>(pin: u32) -> u32 {
    let (channel, is_active_low) = wiring::input::<W>(pin);
    let event = GPIOTE.plus(CHANGED + 4 * channel);
    let take_event = || (event.read() != 0).then(|| clear(event)).is_some();
    let is_active = || (port(pin).plus(INPUT).read() >> (pin % 32) & 1 != 0) != is_active_low;
    wiring::count_edges(&EDGES[channel % CHANNELS], take_event, is_active)
}
