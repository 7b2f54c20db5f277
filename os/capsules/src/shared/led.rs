//! LEDs.

use tussock_abi::call::driver;
use tussock_abi::call::led::{IS_ON, OFF, ON, TOGGLE};
use tussock_boards::LED_COUNT;
use tussock_process::{Caller, Driver, Reply};

use super::{Answer, UNKNOWN, on_part};
use crate::direct::led;

/// The driver.
pub struct Leds;

impl Driver for Leds {
    const NUMBER: usize = driver::LED;
    type State = ();

    #[inline(always)]
    fn command(caller: &mut Caller<Self>, number: usize, index: usize, _: usize) -> Answer {
        match number {
            0 => return Ok(Reply::One(LED_COUNT)),
            ON | OFF | TOGGLE => {}
            IS_ON if !caller.is_tock_app() => {}
            _ => return UNKNOWN,
        }
        on_part(index, LED_COUNT, caller.rights().leds, || {
            match number {
                IS_ON => return Ok(Reply::One(led::is_on(index).into())),
                TOGGLE => led::toggle(index),
                _ => led::set(index, number == ON),
            }
            Ok(Reply::Success)
        })
    }
}
