//! The unique ID, and the random number generator of an F407 or an F412.

use core::task::Poll;

use super::{DEVICES, Register, Stm32, clocks, either};
use crate::devices::{Fault, Identity, Polled, Random};
use crate::wiring::Wiring;

// SAFETY: the factory has written it, and it is only read.
const ID: Register = unsafe { Register::at(either(0x1fff_f7ac, 0x1fff_7a10)) };

const AHB2: Register = clocks::RCC.plus(0x34);
const GENERATOR_BIT: u32 = 6;
const CONTROL: Register = DEVICES.plus(0x1006_0800);
const STATUS: Register = CONTROL.plus(4);
const DATA: Register = CONTROL.plus(8);

const ON: u32 = 1 << 2;
const IS_READY: u32 = 1;
/// Its 48 MHz are missing, as they may be under a HAL, or its noise has had a pattern.
const ERRORS: u32 = 1 << 1 | 1 << 2 | 1 << 6;

impl<W: Wiring> Identity for Stm32<W> {
    fn id() -> [u32; 3] {
        [0, 4, 8].map(|offset| ID.plus(offset).read())
    }
}

impl<W: Wiring> Random for Stm32<W> {
    fn open() {
        clocks::enable(AHB2, GENERATOR_BIT);
        STATUS.write(0);
        CONTROL.write(ON);
    }

    /// A word takes only 40 cycles, so the rest of each is not kept.
    fn next() -> Polled<u8> {
        match STATUS.read() {
            status if status & ERRORS != 0 => Poll::Ready(Err(Fault::Hardware)),
            status if status & IS_READY != 0 => Poll::Ready(Ok(DATA.read() as u8)),
            _ => Poll::Pending,
        }
    }

    fn close() {
        CONTROL.write(0);
        AHB2.modify(1 << GENERATOR_BIT, 0);
    }
}
