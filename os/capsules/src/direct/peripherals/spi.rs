//! An SPI transaction, and the pin that selects its device.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_abi::peripheral::{Progress, Request, action};
use tussock_boards::peripherals::{ARE_MODELS, Devices, SPI_COUNT};
use tussock_boards::{Hardware, PINS, TICK_HZ};
use tussock_chips::Peripherals;
use tussock_chips::devices::Spi;

use super::turns::{Advance, Device, Shared, Turns};
use super::{Outcome, holds};
use crate::direct::gpio;
use crate::hal::Error;

const SLOWEST_HZ: u32 = 400_000;

static BUSES: [Shared<Bus>; SPI_COUNT] =
    [const { Turns::shared(Bus { select: None, is_sending: false }) }; _];

/// On a virtual board: the selects that have been set, and above those the ones that are low, a bit each.
static SELECTS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
struct Bus {
    /// The pin that is low.
    select: Option<u8>,
    is_sending: bool,
}

/// The pin that a claim or a preparation names.
#[inline(always)]
pub fn select_of(request: &Request) -> Option<usize> {
    let names_one = matches!(request.action, action::PREPARE | action::CLAIM);
    ((request.option >> 2) as usize).checked_sub(1).filter(|_| names_one)
}

/// A real board's select is not traced, since a busy bus would crowd out the logs.
fn set_select(index: usize, is_high: bool) {
    let Some(&pin) = PINS.get(index) else { return };
    Hardware::drive(pin, is_high);
    if ARE_MODELS {
        let low = 1 << (16 + index);
        SELECTS.store(
            SELECTS.load(Relaxed) & !low | if is_high { 0 } else { low } | 1 << index,
            Relaxed,
        );
    }
}

/// A virtual board has its pins only in the trace, which cannot be written under the lock.
#[inline(always)]
fn show_selects() {
    while ARE_MODELS && let changed @ 1.. = SELECTS.fetch_and(!0xffff, Relaxed) & 0xffff {
        for index in (0..PINS.len()).filter(|index| changed >> index & 1 != 0) {
            gpio::drive(index, SELECTS.load(Relaxed) >> (16 + index) & 1 == 0);
        }
    }
}

impl Device for Bus {
    const HOLD: usize = holds::SPI;

    fn open(&mut self, bus: usize, request: &Request) -> u32 {
        let hz = request.hz.max(SLOWEST_HZ);
        Devices::open(bus, hz, request.option & 3);
        let select = select_of(request).inspect(|&pin| set_select(pin, false));
        *self = Bus { select: select.map(|pin| pin as u8), is_sending: false };
        8 * TICK_HZ / hz
    }

    fn advance(
        &mut self,
        bus: usize,
        request: &Request,
        byte: Option<&mut u8>,
    ) -> Result<Advance, Error> {
        let Some(byte) = byte else {
            let is_done = request.action != action::FINISH || Devices::is_idle(bus);
            return Ok(if is_done { Advance::Done } else { Advance::Pending });
        };
        if !self.is_sending {
            Devices::send(bus, *byte);
        }
        let answer = Devices::receive(bus).inspect(|&answer| *byte = answer);
        self.is_sending = answer.is_none();
        Ok(if self.is_sending { Advance::Pending } else { Advance::Moved })
    }

    fn close(&mut self, bus: usize) {
        self.select.take().inspect(|&pin| set_select(pin.into(), true));
        Devices::close(bus);
    }
}

#[inline(never)]
pub fn step(owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
    let (bus, select) = (request.index as usize, select_of(request));
    let shared = BUSES.get(bus).filter(|_| select.is_none_or(|pin| pin < PINS.len()));
    let outcome = shared.ok_or(Error::Unsupported)?.with(|turns| {
        if request.action != action::PREPARE {
            return turns.step(bus, owner, request, bytes);
        }
        // Another task may be talking to the same device.
        select
            .filter(|&pin| turns.device.select != Some(pin as u8))
            .inspect(|&pin| set_select(pin, true));
        Ok(Progress::DONE)
    });
    show_selects();
    outcome
}

#[cfg(feature = "loader")]
pub fn release(owner: u8) {
    for (bus, shared) in BUSES.iter().enumerate() {
        shared.with(|turns| turns.release(bus, owner));
    }
    show_selects();
}
