//! What a real chip's drivers are told of their board. `board.toml` describes each item.

#![allow(missing_docs)]

pub struct Led {
    pub pin: u32,
    pub row: Option<u32>,
    pub is_active_low: bool,
}

pub struct Console {
    pub send: u32,
    pub receive: u32,
    /// These two are an STM32's.
    pub usart: u32,
    pub function: u32,
}

/// The device behind a peripheral, and its pins with their alternate functions, in the order of `board.toml`.
pub struct Route {
    pub unit: u32,
    pub channel: u32,
    pub pins: [(u32, u32); 3],
}

/// The drivers ask only for parts that exist, and must not panic.
#[inline(always)]
pub(crate) fn route(all: &'static [Route], index: usize) -> &'static Route {
    all.get(index).or(all.first()).unwrap_or(&Route { unit: 1, channel: 1, pins: [(0, 0); 3] })
}

pub trait Wiring {
    const LEDS: &[Led];
    /// The buttons and then the pins, each with whether it is active while low.
    const INPUTS: &[(u32, bool)];
    const PINS: &[u32];
    const CONSOLE: Option<Console>;
    const CRYSTAL_HZ: Option<u32>;
    const BYPASSES_CRYSTAL: bool;
    const CORE_HZ: u32;
    const TICK_HZ: u32;
    const I2C: &[Route];
    const SPI: &[Route];
    const UART: &[Route];
    const ADC: &[Route];
    const PWM: &[Route];
    /// The pins of those five.
    const ROUTED_PINS: &[u32];
}

pub(crate) const BAUD: u32 = 115_200;

/// The inputs that are buttons.
#[cfg(any(feature = "nrf51", feature = "nrf52"))]
#[inline(always)]
pub(crate) fn buttons<W: Wiring>() -> impl Iterator<Item = u32> {
    W::INPUTS.iter().take(W::INPUTS.len() - W::PINS.len()).map(|input| input.0)
}

/// The peripherals' pins, a bit each.
#[cfg(any(feature = "nrf51", feature = "nrf52"))]
const fn routed<W: Wiring>() -> u64 {
    let (mut all, mut rest) = (0, W::ROUTED_PINS);
    while let [pin, others @ ..] = rest {
        (all, rest) = (all | 1 << *pin, others);
    }
    all
}

/// Whether any part has that pin.
#[cfg(any(feature = "nrf51", feature = "nrf52"))]
#[inline(always)]
pub(crate) fn names<W: Wiring>(pin: u32) -> bool {
    W::LEDS.iter().any(|led| led.pin == pin || led.row == Some(pin))
        || W::INPUTS.iter().any(|input| input.0 == pin)
        || const { routed::<W>() } >> pin & 1 != 0
        || W::CONSOLE.is_some_and(|console| console.send == pin || console.receive == pin)
}

/// An input's place in [`Wiring::INPUTS`], and whether it is active while low.
#[inline(always)]
pub(crate) fn input<W: Wiring>(pin: u32) -> (usize, bool) {
    let found = W::INPUTS.iter().enumerate().find(|(_, input)| input.0 == pin);
    found.map_or((0, false), |(index, input)| (index, input.1))
}

/// The pins of one port that are to go high, and those that are to go low. With no branch, it takes one time for all.
#[inline(always)]
pub(crate) fn port_levels<W: Wiring>(
    port: u32,
    width: u32,
    pins: crate::Levels,
    leds: crate::Levels,
) -> Option<[u32; 2]> {
    let (mut mask, mut high, mut is_used) = (0, 0, false);
    let mut add = |pin: u32, index: usize, levels: crate::Levels, is_inverted: bool| {
        if pin / width == port {
            is_used = true;
            mask |= (levels.mask >> index & 1) << (pin % width);
            high |= (levels.active >> index & 1 ^ u32::from(is_inverted)) << (pin % width);
        }
    };
    for (index, &pin) in W::PINS.iter().enumerate() {
        add(pin, index, pins, false);
    }
    for (index, led) in W::LEDS.iter().enumerate().take(8).filter(|(_, led)| led.row.is_none()) {
        add(led.pin, index, leds, led.is_active_low);
    }
    is_used.then_some([mask & high, mask & !high])
}

/// Adds to a count of edges, whose low bit is the level. The chips tell only that level, and that there
/// has been some edge since they were last asked, so a pulse that is already over counts two.
#[inline(always)]
pub(crate) fn count_edges(
    count: &core::sync::atomic::AtomicU32,
    take_event: impl Fn() -> bool,
    is_active: impl Fn() -> bool,
) -> u32 {
    use core::sync::atomic::Ordering::Relaxed;
    let (mut has_changed, mut level) = (take_event(), is_active());
    // An edge between those two looks would otherwise be counted again at the next.
    for _ in 0..4 {
        if !take_event() {
            break;
        }
        (has_changed, level) = (true, is_active());
    }
    let before = count.load(Relaxed);
    let edges = if (before ^ u32::from(level)) & 1 == 1 { 1 } else { 2 * u32::from(has_changed) };
    count.store(before.wrapping_add(edges), Relaxed);
    before.wrapping_add(edges)
}
