//! GPIO, and EXTI for edges. A pin's number in its port is its line there.

use core::sync::atomic::AtomicU32;

use super::{DEVICES, Register, clocks, either};
use crate::wiring::{self, Wiring};
use crate::{Input, Levels};

const MODE: usize = 0x00;
const OPEN_DRAIN: usize = 0x04;
const SPEED: usize = 0x08;
const PULL: usize = 0x0c;
const INPUT: usize = 0x10;
const SET_AND_CLEAR: usize = 0x18;
const FUNCTION: usize = 0x20;

const AS_INPUT: u32 = 0;
const AS_OUTPUT: u32 = 1;
const AS_FUNCTION: u32 = 2;
const AS_ANALOGUE: u32 = 3;
const UP: u32 = 1;
const DOWN: u32 = 2;

/// Four bits for each line choose its port.
const SOURCES: Register = DEVICES.plus(either(0x1_0008, 0x1_3808));
pub const SOURCES_BIT: u32 = either(0, 14);
const EXTI: Register = DEVICES.plus(either(0x1_0400, 0x1_3c00));
const UNMASKED: Register = EXTI;
const WAKING: Register = EXTI.plus(0x04);
const ON_RISING: Register = EXTI.plus(0x08);
const ON_FALLING: Register = EXTI.plus(0x0c);
const PENDING: Register = EXTI.plus(0x14);

static EDGES: [AtomicU32; 16] = [const { AtomicU32::new(0) }; _];

#[inline(always)]
fn port(pin: u32) -> Register {
    DEVICES.plus(either(0x800_0000, 0x2_0000) + 0x400 * (pin as usize / 16))
}

#[inline(always)]
fn wake(pin: u32) {
    clocks::enable(clocks::AHB, either(17, 0) + pin / 16);
}

/// Sets a field in a row of registers that have one of that width for each pin.
#[inline(always)]
fn set_field(first: Register, bits: u32, pin: u32, value: u32) {
    let place = pin % 16 * bits;
    first
        .plus(4 * (place as usize / 32))
        .modify(((1 << bits) - 1) << (place % 32), value << (place % 32));
}

#[inline(never)]
pub fn drive(pin: u32, high: bool) {
    wake(pin);
    port(pin).plus(SET_AND_CLEAR).write(1 << (pin % 16 + if high { 0 } else { 16 }));
    if port(pin).plus(MODE).read() >> (pin % 16 * 2) & 3 != AS_OUTPUT {
        set_field(port(pin).plus(PULL), 2, pin, 0);
        set_field(port(pin).plus(MODE), 2, pin, AS_OUTPUT);
    }
}

#[inline(always)]
pub fn write<W: Wiring>(pins: Levels, leds: Levels) {
    // A loop would be left to run on the board, and this is worked out in the build.
    macro_rules! ports {
        ($($number:literal)*) => {$(
            if let Some([high, low]) = wiring::port_levels::<W>($number, 16, pins, leds) {
                port(16 * $number).plus(SET_AND_CLEAR).write(high | low << 16);
            }
        )*};
    }
    ports!(0 1 2 3 4 5 6 7);
}

/// Gives a pin to a device. It idles high.
pub fn lend(pin: u32, function: u32) {
    wake(pin);
    set_field(port(pin).plus(FUNCTION), 4, pin, function);
    set_field(port(pin).plus(PULL), 2, pin, UP);
    set_field(port(pin).plus(MODE), 2, pin, AS_FUNCTION);
}

/// What a pin is to a peripheral.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A line of an I2C bus, in the hands of its controller.
    OpenDrain,
    /// The same, driven by [`nudge`].
    OpenDrainByHand,
    /// An input that is pulled up.
    Parked,
    /// A signal with steep edges, which idles low.
    FastLow,
    /// The same, and it idles high.
    FastHigh,
    /// A signal that idles low.
    Slow,
    Analogue,
}

#[inline(never)]
pub fn assign((pin, function): (u32, u32), role: Role) {
    let (mode, pull) = match role {
        Role::OpenDrain | Role::FastHigh => (AS_FUNCTION, UP),
        Role::OpenDrainByHand => (AS_OUTPUT, UP),
        Role::Parked => (AS_INPUT, UP),
        Role::FastLow | Role::Slow => (AS_FUNCTION, DOWN),
        Role::Analogue => (AS_ANALOGUE, 0),
    };
    let is_fast = matches!(role, Role::FastLow | Role::FastHigh);
    let is_open_drain = matches!(role, Role::OpenDrain | Role::OpenDrainByHand);
    wake(pin);
    // A line of a bus must never be driven high, so it leaves its function before it leaves its open drain.
    if role == Role::Parked {
        set_field(port(pin).plus(MODE), 2, pin, mode);
    }
    set_field(port(pin).plus(OPEN_DRAIN), 1, pin, is_open_drain.into());
    set_field(port(pin).plus(SPEED), 2, pin, if is_fast { either(3, 2) } else { 0 });
    set_field(port(pin).plus(FUNCTION), 4, pin, function);
    set_field(port(pin).plus(PULL), 2, pin, pull);
    set_field(port(pin).plus(MODE), 2, pin, mode);
}

/// Sets an I2C bus's clock line by hand, and says whether its data line is high.
pub fn nudge([clock, data, _]: [(u32, u32); 3], is_high: bool) -> bool {
    assign(data, Role::Parked);
    wake(clock.0);
    port(clock.0).plus(SET_AND_CLEAR).write(1 << (clock.0 % 16 + if is_high { 0 } else { 16 }));
    assign(clock, Role::OpenDrainByHand);
    port(data.0).plus(INPUT).read() >> (data.0 % 16) & 1 != 0
}

pub fn unwatch(pin: u32) {
    if UNMASKED.read() >> (pin % 16) & 1 != 0 {
        UNMASKED.modify(1 << (pin % 16), 0);
        PENDING.write(1 << (pin % 16));
    }
}

#[inline(never)]
pub fn watch<W: Wiring>(pin: u32, input: Input) {
    wake(pin);
    let pull = match input {
        Input::Button if wiring::input::<W>(pin).1 => UP,
        Input::PulledUp => UP,
        Input::Button | Input::PulledDown => DOWN,
        Input::Floating => 0,
    };
    set_field(port(pin).plus(PULL), 2, pin, pull);
    set_field(port(pin).plus(MODE), 2, pin, AS_INPUT);
    connect(pin);
    UNMASKED.modify(1 << (pin % 16), u32::MAX);
}

/// Gives a pin's line both of its edges, whatever the pin is lent to.
#[inline(never)]
pub fn connect(pin: u32) {
    clocks::enable(clocks::APB2, SOURCES_BIT);
    // These registers have only their low halves.
    set_field(SOURCES.plus(pin as usize % 16 / 4 * 4), 4, pin % 4, pin / 16);
    for register in [ON_RISING, ON_FALLING] {
        register.modify(1 << (pin % 16), u32::MAX);
    }
}

/// Has the rising edges of those lines, a bit each, end a `wfe` with no interrupt.
#[inline(always)]
pub fn wake_on(lines: u32) {
    ON_RISING.write(ON_RISING.read() | lines);
    WAKING.write(lines);
}

#[inline(always)]
pub fn edges<W: Wiring>(pin: u32) -> u32 {
    let (bit, is_active_low) = (1 << (pin % 16), wiring::input::<W>(pin).1);
    let take_event = || (PENDING.read() & bit != 0).then(|| PENDING.write(bit)).is_some();
    let is_active = || (port(pin).plus(INPUT).read() & bit != 0) != is_active_low;
    wiring::count_edges(&EDGES[pin as usize % 16], take_event, is_active)
}
