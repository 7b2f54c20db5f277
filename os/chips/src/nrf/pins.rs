//! GPIO, and GPIOTE for edges. Each button and pin has the channel of its place in the wiring.

use core::sync::atomic::AtomicU32;

use super::{CLEAR_INTERRUPTS, DEVICES, IS_NRF52, Register, SET_INTERRUPTS, clear, settings};
use crate::wiring::{self, Wiring};
use crate::{Input, Levels};

const SET: usize = 0x508;
const CLEAR: usize = 0x50c;
const INPUT: usize = 0x510;
const CONFIGURATION: usize = 0x700;
const READABLE_OUTPUT: u32 = 1;
const PULLED_DOWN_INPUT: u32 = 1 << 2;
const PULLED_UP_INPUT: u32 = 3 << 2;
const OPEN_DRAIN: u32 = 6 << 8;
const DISCONNECTED: u32 = 1 << 1;
const SENSES_HIGH: u32 = 2 << 16;
const SENSES_LOW: u32 = 3 << 16;

const GPIOTE: Register = DEVICES.plus(0x6000);
const CHANGED: usize = 0x100;
const SENSED: Register = GPIOTE.plus(0x17c);
const ON_SENSED: u32 = 1 << 31;
const CHANNEL: usize = 0x510;
/// Without this, an nRF52840's channel may tell of one edge twice (its anomaly 155).
const STEADY: usize = 0x600;
const ON_ANY_EDGE: u32 = 3 << 16 | 1;
const CHANNELS: usize = if IS_NRF52 { 8 } else { 4 };

static EDGES: [AtomicU32; CHANNELS] = [const { AtomicU32::new(0) }; _];

#[inline(always)]
fn port(pin: u32) -> Register {
    DEVICES.plus(0x1000_0000 + if IS_NRF52 && pin >= 32 { 0x300 } else { 0 })
}

#[inline(always)]
fn configuration(pin: u32) -> Register {
    port(pin).plus(CONFIGURATION + 4 * (pin as usize % 32))
}

#[inline(always)]
fn configure(pin: u32, bits: u32) {
    configuration(pin).write(bits);
}

#[inline(always)]
pub fn is_high(pin: u32) -> bool {
    port(pin).plus(INPUT).read() >> (pin % 32) & 1 != 0
}

#[inline(never)]
pub fn drive(pin: u32, high: bool) {
    port(pin).plus(if high { SET } else { CLEAR }).write(1 << (pin % 32));
    configure(pin, READABLE_OUTPUT);
}

pub fn pull_up(pin: u32) {
    configure(pin, PULLED_UP_INPUT);
}

/// Makes a pin a line of an I2C bus, and pulls that low or lets it go.
pub fn open_drain(pin: u32, is_high: bool) {
    port(pin).plus(CLEAR).write(1 << (pin % 32));
    configure(pin, OPEN_DRAIN | PULLED_UP_INPUT | if is_high { 0 } else { READABLE_OUTPUT });
}

/// Leaves a pin to the converter.
pub fn disconnect(pin: u32) {
    configure(pin, DISCONNECTED);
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
    set_channel(wiring::input::<W>(pin).0, 0);
}

#[inline(always)]
fn set_channel(channel: usize, bits: u32) {
    if IS_NRF52 && settings::is_52840() {
        GPIOTE.plus(STEADY + 4 * channel).write((bits != 0).into());
    }
    GPIOTE.plus(CHANNEL + 4 * channel).write(bits);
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
    open_channel(channel, pin);
    GPIOTE.plus(SET_INTERRUPTS).write(1 << channel);
}

#[inline(always)]
fn open_channel(channel: usize, pin: u32) {
    set_channel(channel, ON_ANY_EDGE | pin << 8);
    // That can itself raise its event.
    clear(GPIOTE.plus(CHANGED + 4 * channel));
}

/// A channel needs the fast clock. So during `sleep`, the buttons and `other` raise the `INPUT` interrupt by
/// leaving their levels instead. One way is always on before the other goes off.
#[inline(always)]
pub fn sensing_levels<W: Wiring>(other: Option<u32>, sleep: impl FnOnce()) {
    let all = || wiring::buttons::<W>().chain(other);
    clear(SENSED);
    for pin in all() {
        let level = if is_high(pin) { SENSES_LOW } else { SENSES_HIGH };
        configure(pin, configuration(pin).read() | level);
    }
    GPIOTE.plus(SET_INTERRUPTS).write(ON_SENSED);
    wiring::buttons::<W>().for_each(unwatch::<W>);
    sleep();
    wiring::buttons::<W>().enumerate().for_each(|(channel, pin)| open_channel(channel, pin));
    GPIOTE.plus(CLEAR_INTERRUPTS).write(ON_SENSED);
    all().for_each(|pin| configure(pin, configuration(pin).read() & !SENSES_LOW));
}

#[inline(always)]
pub fn edges<W: Wiring>(pin: u32) -> u32 {
    let (channel, is_active_low) = wiring::input::<W>(pin);
    let event = GPIOTE.plus(CHANGED + 4 * channel);
    let take_event = || (event.read() != 0).then(|| clear(event)).is_some();
    let is_active = || is_high(pin) != is_active_low;
    wiring::count_edges(&EDGES[channel % CHANNELS], take_event, is_active)
}
