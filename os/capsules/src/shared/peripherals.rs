//! The peripherals. A process has no grant for them: its set-up comes with each command.

use tussock_abi::call::{self, driver};
use tussock_abi::peripheral::{MAX_BYTES, Request, kind};
use tussock_boards::peripherals::*;
use tussock_kernel::process::{caller_number, news};
use tussock_process::{Caller, Driver, Halt, Misuse, NEVER, Reply, Rights};

use super::{Answer, UNKNOWN};
use crate::direct::peripherals::{select_of, step};

/// The driver.
pub struct Peripherals;

/// Any task may have random numbers and the ID.
fn is_granted(rights: Rights, number: usize, request: &Request) -> bool {
    let (first, count) = match number {
        kind::I2C => (I2C_RIGHTS, I2C_COUNT),
        kind::SPI => (SPI_RIGHTS, SPI_COUNT),
        kind::UART => (UART_RIGHTS, UART_COUNT),
        kind::ADC => (ADC_RIGHTS, ADC_COUNT),
        kind::PWM => (PWM_RIGHTS, PWM_COUNT),
        _ => return true,
    };
    let (index, select) =
        (request.index as usize, select_of(request).filter(|_| number == kind::SPI));
    index < count
        && rights.peripherals >> (first + index) & 1 != 0
        && select.is_none_or(|pin| pin < 16 && rights.selects >> pin & 1 != 0)
}

impl Driver for Peripherals {
    const NUMBER: usize = driver::PERIPHERALS;
    type State = ();

    #[inline(never)]
    fn command(caller: &mut Caller<Self>, number: usize, address: usize, _: usize) -> Answer {
        if number == 0 {
            return Ok(Reply::Success);
        } else if caller.is_tock_app() || !SERVE_PROCESSES && number != kind::IDENTITY {
            return UNKNOWN;
        }
        let (memory, mut words) = (caller.memory(), [[0; 4]; 7]);
        let source = memory.readable(address, size_of_val(&words)).ok_or(Misuse::ForeignMemory)?;
        source.copy_to(0, words.as_flattened_mut());
        let [index, action, token, hz, option, start, length] = words.map(u32::from_le_bytes);
        let (request, start, length) =
            (Request { index, action, token, hz, option }, start as usize, length as usize);
        let mut copy = [0; MAX_BYTES];
        let own = memory.readable(start, length).zip(memory.writable(start, length));
        let ((source, target), bytes) =
            own.zip(copy.get_mut(..length)).ok_or(Misuse::ForeignMemory)?;
        if !is_granted(caller.rights(), number, &request) {
            return Err(Misuse::NotGranted.into());
        }
        source.copy_to(0, bytes);

        let waits = number == kind::UART && option == 1;
        if waits {
            news::ask_about(news::UART);
        }
        match step(
            if SERVE_PROCESSES { number } else { kind::IDENTITY },
            caller_number(),
            &request,
            bytes,
        ) {
            Ok(progress) if waits && !progress.is_done => Err(Halt::Wait(NEVER)),
            Ok(progress) => {
                bytes
                    .iter()
                    .take(progress.moved)
                    .enumerate()
                    .for_each(|(at, byte)| target.set(at, *byte));
                let [one, two] = progress.to_words();
                Ok(Reply::Two(one, two))
            }
            Err(error) => Ok(Reply::FailureWithTwo(call::Error::Fail, error as usize, 0)),
        }
    }
}
