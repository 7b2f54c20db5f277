//! Buttons and pins, whose edges become upcalls in the same way.

use tussock_abi::call::{button as buttons, driver, gpio as pins};
use tussock_boards::{BUTTON_PINS, PINS};
use tussock_kernel::process::news::{FIRST_BUTTON, FIRST_PIN, ask_about};
use tussock_process::{Caller, Driver, Grant, NEVER, Reply};

use super::{Answer, UNKNOWN, on_part};
use crate::direct::{Edges, button, gpio};
use crate::gpio::Pull;

/// The levels that a process wants to hear of, a bit each, in the order of Tock's either, rising and falling.
const LEVELS: [u8; 3] = [0b11, 0b10, 0b01];

/// What a process has asked and been told of one input.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    levels: u8,
    edges: u8,
}

#[derive(Clone, Copy)]
pub struct Watches<const N: usize>([Watch; N]);

impl<const N: usize> Default for Watches<N> {
    fn default() -> Self {
        Watches([Watch::default(); N])
    }
}

fn watch<const N: usize, D>(
    caller: &mut Caller<D>,
    all: &[Edges; N],
    index: usize,
    levels: u8,
) -> Answer
where
    D: Driver<State = Watches<N>>,
{
    caller.grant(|grant| {
        D::poll(grant);
        if let Some((watch, edges)) = grant.state.0.get_mut(index).zip(all.get(index)) {
            *watch = Watch { levels, edges: edges.count() as u8 };
        }
    })?;
    Ok(Reply::Success)
}

fn poll<const N: usize, D: Driver<State = Watches<N>>>(
    grant: &mut Grant<D>,
    all: &[Edges; N],
    first_bit: usize,
) -> u64 {
    let mut watches = grant.state.0;
    for (index, (watch, edges)) in watches.iter_mut().zip(all).enumerate() {
        if watch.levels == 0 {
            continue;
        }
        ask_about(first_bit << index);
        let count = edges.count() as u8;
        while watch.edges != count && grant.can_upcall(0) {
            watch.edges = watch.edges.wrapping_add(1);
            let level = watch.edges % 2;
            if watch.levels >> level & 1 != 0 {
                grant.upcall(0, [index as u32, level.into(), 0]);
            }
        }
    }
    grant.state.0 = watches;
    NEVER
}

/// The driver of the buttons.
pub struct Buttons;

impl Driver for Buttons {
    const NUMBER: usize = driver::BUTTON;
    const UPCALLS: usize = 1;
    type State = Watches<{ BUTTON_PINS.len() }>;

    fn command(caller: &mut Caller<Self>, number: usize, index: usize, _: usize) -> Answer {
        match number {
            0 => Ok(Reply::One(BUTTON_PINS.len())),
            buttons::WATCH..=buttons::READ => {
                on_part(index, BUTTON_PINS.len(), caller.rights().buttons, || match number {
                    buttons::WATCH => watch(caller, &button::EDGES, index, LEVELS[0]),
                    buttons::UNWATCH => watch(caller, &button::EDGES, index, 0),
                    _ => Ok(Reply::One(button::is_pressed(index).into())),
                })
            }
            buttons::EDGES if !caller.is_tock_app() => {
                on_part(index, BUTTON_PINS.len(), caller.rights().buttons, || {
                    Ok(Reply::One(button::edges(index)))
                })
            }
            _ => UNKNOWN,
        }
    }

    fn poll(grant: &mut Grant<Self>) -> u64 {
        poll(grant, &button::EDGES, FIRST_BUTTON)
    }
}

/// The driver of the general-purpose pins.
pub struct Pins;

impl Driver for Pins {
    const NUMBER: usize = driver::GPIO;
    const UPCALLS: usize = 1;
    type State = Watches<{ PINS.len() }>;

    fn command(caller: &mut Caller<Self>, number: usize, index: usize, option: usize) -> Answer {
        match number {
            0 | pins::COUNT => return Ok(Reply::One(PINS.len())),
            pins::OUTPUT..=pins::DISABLE => {}
            pins::EDGES if !caller.is_tock_app() => {}
            _ => return UNKNOWN,
        }
        on_part(index, PINS.len(), caller.rights().pins, || {
            match (number, LEVELS.get(option), [Pull::None, Pull::Up, Pull::Down].get(option)) {
                (pins::OUTPUT | pins::CLEAR, ..) => gpio::drive(index, false),
                (pins::SET, ..) => gpio::drive(index, true),
                (pins::TOGGLE, ..) => gpio::drive(index, !gpio::is_high(index)),
                (pins::INPUT, _, Some(&pull)) => gpio::listen(index, pull),
                (pins::READ, ..) => return Ok(Reply::One(gpio::is_high(index).into())),
                (pins::EDGES, ..) => return Ok(Reply::One(gpio::edges(index))),
                (pins::WATCH, Some(&levels), _) => {
                    return watch(caller, &gpio::EDGES, index, levels);
                }
                (pins::UNWATCH, ..) => return watch(caller, &gpio::EDGES, index, 0),
                (pins::DISABLE, ..) => gpio::listen(index, Pull::None),
                _ => return UNKNOWN,
            }
            Ok(Reply::Success)
        })
    }

    fn poll(grant: &mut Grant<Self>) -> u64 {
        poll(grant, &gpio::EDGES, FIRST_PIN)
    }
}
