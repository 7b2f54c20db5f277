//! The drivers as a loaded task has them. The kernel stops a task that asks for what it was not granted,
//! so no call here fails.

use tussock_abi::call::{self as abi, driver};
use tussock_kernel::loaded::call;
use tussock_kernel::reactor::Source;

/// Waits for an input's level, or for any edge, which means that it has had that level.
fn wait_for(
    driver: usize,
    [watch, unwatch]: [usize; 2],
    index: usize,
    is_there: impl Fn() -> bool,
) {
    call::command(driver as u8, watch, index, 0);
    if !is_there() {
        call::wait_for(driver as u8, 0);
    }
    call::command(driver as u8, unwatch, index, 0);
    call::forget(driver as u8, 0);
}

pub mod led {
    use super::abi::led::{IS_ON, OFF, ON, TOGGLE};
    use super::{call, driver};

    pub fn set(index: usize, lit: bool) {
        call::command(driver::LED as u8, if lit { ON } else { OFF }, index, 0);
    }

    pub fn toggle(index: usize) {
        call::command(driver::LED as u8, TOGGLE, index, 0);
    }

    pub fn is_on(index: usize) -> bool {
        call::command(driver::LED as u8, IS_ON, index, 0) == Some(1)
    }
}

pub mod button {
    use super::abi::button::{EDGES, READ, UNWATCH, WATCH};
    use super::{Source, abi, call, driver};

    pub fn edges(index: usize) -> usize {
        call::command(driver::BUTTON as u8, EDGES, index, 0).unwrap_or(0)
    }

    pub fn source(index: usize) -> Source {
        Source::Kernel { ports: 0, news: abi::news::FIRST_BUTTON << index }
    }

    pub fn is_pressed(index: usize) -> bool {
        call::command(driver::BUTTON as u8, READ, index, 0) == Some(1)
    }

    pub fn wait_for(index: usize, pressed: bool) {
        super::wait_for(driver::BUTTON, [WATCH, UNWATCH], index, || is_pressed(index) == pressed);
    }
}

pub mod gpio {
    use super::abi::gpio::{CLEAR, EDGES, INPUT, READ, SET, UNWATCH, WATCH};
    use super::{Source, abi, call, driver};
    use crate::gpio::Pull;

    pub fn edges(index: usize) -> usize {
        call::command(driver::GPIO as u8, EDGES, index, 0).unwrap_or(0)
    }

    pub fn source(index: usize) -> Source {
        Source::Kernel { ports: 0, news: abi::news::FIRST_PIN << index }
    }

    pub fn drive(index: usize, high: bool) {
        call::command(driver::GPIO as u8, if high { SET } else { CLEAR }, index, 0);
    }

    pub fn listen(index: usize, pull: Pull) {
        call::command(driver::GPIO as u8, INPUT, index, pull as usize);
    }

    pub fn is_high(index: usize) -> bool {
        call::command(driver::GPIO as u8, READ, index, 0) == Some(1)
    }

    pub fn wait_for(index: usize, high: bool) {
        super::wait_for(driver::GPIO, [WATCH, UNWATCH], index, || is_high(index) == high);
    }
}

pub mod peripherals {
    use tussock_abi::peripheral::{Progress, Request};

    use super::{Source, abi, call, driver};
    use crate::hal::Error;

    /// A kernel that has no such driver leaves the address of the request where an error's code would be.
    pub fn ask<const KIND: usize>(request: &Request, bytes: &mut [u8]) -> Result<Progress, Error> {
        let Request { index, action, token, hz, option } = *request;
        call::exchange(driver::PERIPHERALS as u8, KIND, [index, action, token, hz, option], bytes)
            .map(Progress::from_words)
            .map_err(Error::from_code)
    }

    pub fn uart_source() -> Source {
        Source::Kernel { ports: 0, news: abi::news::UART }
    }
}

pub mod console {
    use super::abi::console::{BUFFER, READ, WRITE};
    use super::{call, driver};

    const CONSOLE: u8 = driver::CONSOLE as u8;

    pub struct Port;

    impl Port {
        pub fn with(work: impl FnOnce(&mut Port)) {
            work(&mut Port);
        }

        pub fn send(&mut self, bytes: &[u8]) {
            call::lend(CONSOLE, BUFFER, bytes, || finish(WRITE, bytes.len()));
        }
    }

    pub fn take() -> u8 {
        let mut byte = [0];
        call::lend_mut(CONSOLE, BUFFER, &mut byte, || finish(READ, 1));
        byte[0]
    }

    /// A command's upcall has the command's number.
    fn finish(command: usize, bytes: usize) {
        call::command(CONSOLE, command, bytes, 0);
        call::wait_for(CONSOLE, command);
    }
}
