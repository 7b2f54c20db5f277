//! The peripherals. Linked code and processes ask the same of them, in the steps of `tussock_abi::peripheral`.
//!
//! Each step is taken by whoever asks, under the kernel's lock, and waits for nothing. So no driver has a task or
//! keeps a pointer to its user's memory, and only the UART has an interrupt.

mod converters;
mod i2c;
mod spi;
mod turns;
pub mod uart;

use tussock_abi::peripheral::{Progress, Request, kind};
use tussock_boards::peripherals::{Devices, PWM_COUNT};
use tussock_chips::devices::{Fault, Identity, Pwm};
use tussock_kernel::exclusive::Exclusive;
use tussock_kernel::sleep::{self, Hold};

#[cfg(feature = "loader")]
pub(crate) use self::spi::select_of;
pub(crate) use self::uart::source as uart_source;
use crate::hal::Error;

/// The number of all linked code. A process has another.
const LINKED: u8 = 0;

/// Each peripheral's number for [`Hold::peripheral`]. A bus adds its index.
mod holds {
    pub const I2C: usize = 0;
    pub const SPI: usize = 2;
    pub const ADC: usize = 4;
    pub const RANDOM: usize = 5;
    pub const UART: usize = 6;
    pub const PWM: usize = 7;
}

/// Who has set each PWM output that is not low.
static OUTPUTS: Exclusive<[Option<u8>; PWM_COUNT]> = Exclusive::new([None; _]);

type Outcome = Result<Progress, Error>;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Address => Error::AddressRefused,
            Fault::Data => Error::DataRefused,
            Fault::Hardware => Error::Hardware,
        }
    }
}

/// For a linked task.
#[inline(always)]
pub(crate) fn ask<const KIND: usize>(request: &Request, bytes: &mut [u8]) -> Outcome {
    match KIND {
        kind::UART if request.option == 1 => uart::step_and_wait(request, bytes),
        _ => step(KIND, LINKED, request, bytes),
    }
}

/// With a constant kind, a firmware has only that driver.
#[inline(always)]
pub(crate) fn step(kind: usize, owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
    match kind {
        kind::I2C => i2c::step(owner, request, bytes),
        kind::SPI => spi::step(owner, request, bytes),
        kind::UART => uart::step(owner, request, bytes),
        kind::ADC => converters::measure(owner, request, bytes),
        kind::PWM => set_duty(owner, request),
        kind::RANDOM => converters::draw(owner, request, bytes),
        kind::IDENTITY => Ok(identify(bytes)),
        _ => Err(Error::Unsupported),
    }
}

/// Takes back all that a process has whose run has ended.
#[cfg(feature = "loader")]
#[inline(never)]
pub fn release(owner: u8) {
    if owner != LINKED && tussock_boards::peripherals::SERVE_PROCESSES {
        i2c::release(owner);
        spi::release(owner);
        converters::release(owner);
        uart::release(owner);
        OUTPUTS.with(|outputs| {
            for index in 0..outputs.len() {
                if outputs.get(index) == Some(&Some(owner)) {
                    modulate(outputs, index, owner, 0, 0);
                }
            }
        });
    }
}

#[inline(never)]
fn set_duty(owner: u8, request: &Request) -> Outcome {
    let index = request.index as usize;
    if !(0..PWM_COUNT).contains(&index) {
        return Err(Error::Unsupported);
    }
    OUTPUTS.with(|outputs| modulate(outputs, index, owner, request.hz, request.option as u16));
    Ok(Progress::DONE)
}

#[inline(never)]
fn modulate(outputs: &mut [Option<u8>], index: usize, owner: u8, hz: u32, duty: u16) {
    outputs.get_mut(index).into_iter().for_each(|it| *it = (duty != 0).then_some(owner));
    let hold = Hold::peripheral(holds::PWM);
    if outputs.iter().all(Option::is_none) {
        sleep::release(hold)
    } else {
        sleep::hold(hold)
    }
    Devices::set(index, hz, duty);
}

#[inline(never)]
fn identify(bytes: &mut [u8]) -> Progress {
    let ([a, b, c], [d, e]) = (Devices::id(), Devices::seed());
    let all = [a, b, c, d, e].map(u32::to_le_bytes);
    let moved =
        bytes.iter_mut().zip(all.as_flattened()).map(|(place, byte)| *place = *byte).count();
    Progress { moved, ..Progress::DONE }
}
