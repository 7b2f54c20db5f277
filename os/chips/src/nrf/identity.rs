//! The device's ID, and its source of random numbers.

use core::task::Poll;

use super::{DEVICES, Nrf, Register, clear};
use crate::devices::{Identity, Polled, Random};
use crate::wiring::Wiring;

// SAFETY: the factory has written it, and it is only read.
const ID: Register = unsafe { Register::at(0x1000_0060) };

const START: Register = DEVICES.plus(0xd000);
const STOP: Register = START.plus(0x004);
const READY: Register = START.plus(0x100);
const CORRECTS_BIAS: Register = START.plus(0x504);
const VALUE: Register = START.plus(0x508);

impl<W: Wiring> Identity for Nrf<W> {
    fn id() -> [u32; 3] {
        [ID.read(), ID.plus(4).read(), 0]
    }
}

impl<W: Wiring> Random for Nrf<W> {
    const MICROS_PER_BYTE: u32 = if super::IS_NRF52 { 120 } else { 700 };

    fn open() {
        CORRECTS_BIAS.write(1);
        clear(READY);
        START.write(1);
    }

    /// The event is cleared last, or a byte that came just then would be given twice.
    fn next() -> Polled<u8> {
        if READY.read() == 0 {
            return Poll::Pending;
        }
        let byte = VALUE.read() as u8;
        clear(READY);
        Poll::Ready(Ok(byte))
    }

    fn close() {
        STOP.write(1);
    }
}
