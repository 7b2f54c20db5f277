//! The drivers as processes share them, with the numbers and commands of Tock's own.

mod alarm;
mod console;
mod debug;
mod inputs;
mod led;
mod peripherals;

use tussock_abi::call::Error;
use tussock_process::{Halt, Misuse, Reply};

/// All of them. The one that is asked most is found first.
pub type All = (
    led::Leds,
    (
        alarm::Alarm,
        (
            console::Console,
            (inputs::Buttons, (inputs::Pins, (debug::Debug, (peripherals::Peripherals, ())))),
        ),
    ),
);

type Answer = Result<Reply, Halt>;

const UNKNOWN: Answer = Ok(Reply::Failure(Error::NoSupport));

/// Carries out a command on one of `count` parts, if there is that one and the caller has been granted it.
#[inline(always)]
fn on_part(index: usize, count: usize, granted: u32, work: impl FnOnce() -> Answer) -> Answer {
    match index < count {
        false => Ok(Reply::Failure(Error::Invalid)),
        true if granted >> index & 1 == 0 => Err(Misuse::NotGranted.into()),
        true => work(),
    }
}
