//! The SPI controllers, a byte at a time.

use super::clocks::{self, Gate};
use super::pins::{self, Role};
use super::{DEVICES, IS_F4, Register, Stm32};
use crate::devices::Spi;
use crate::wiring::{Wiring, route};

const CONTROL: usize = 0x00;
const SECOND_CONTROL: usize = 0x04;
const STATUS: usize = 0x08;
/// An F0 would take a wider access for two bytes.
const DATA: usize = 0x0c;

/// It drives the clock, and takes its own select to be high.
const CONTROLS_BUS: u32 = 1 << 2 | 3 << 8;
const ON: u32 = 1 << 6;
/// An F0's: a frame is eight bits, and one is enough to be told of.
const BY_BYTES: u32 = 7 << 8 | 1 << 12;
const HAS_BYTE: u32 = 1;
const IS_BUSY: u32 = 1 << 7;

#[inline(always)]
fn at<W: Wiring>(bus: usize, offset: usize) -> Register {
    let unit = route(W::SPI, bus).unit as usize;
    DEVICES.plus(offset + if unit == 1 { 0x1_3000 } else { 0x3000 + 0x400 * unit })
}

#[inline(always)]
fn gate<W: Wiring>(bus: usize) -> Gate {
    let unit = route(W::SPI, bus).unit;
    Gate { is_on_apb2: unit == 1, bit: if unit == 1 { 12 } else { 12 + unit } }
}

impl<W: Wiring> Spi for Stm32<W> {
    fn open(bus: usize, hz: u32, mode: u32) {
        let ([clock, send, receive], gate) = (route(W::SPI, bus).pins, gate::<W>(bus));
        let input = clocks::bus_hz::<W>(gate.is_on_apb2).0;
        let shift = (0..7).find(|shift| input >> (shift + 1) <= hz).unwrap_or(7);
        gate.open();
        if !IS_F4 {
            at::<W>(bus, SECOND_CONTROL).write(BY_BYTES);
        }
        let control = CONTROLS_BUS | shift << 3 | mode & 3;
        at::<W>(bus, CONTROL).write(control);
        at::<W>(bus, CONTROL).write(control | ON);
        pins::assign(clock, if mode & 2 == 0 { Role::FastLow } else { Role::FastHigh });
        pins::assign(send, Role::FastLow);
        pins::assign(receive, Role::FastHigh);
    }

    fn send(bus: usize, byte: u8) {
        at::<W>(bus, DATA).write_byte(byte);
    }

    fn receive(bus: usize) -> Option<u8> {
        (at::<W>(bus, STATUS).read() & HAS_BYTE != 0).then(|| at::<W>(bus, DATA).read_byte())
    }

    fn is_idle(bus: usize) -> bool {
        at::<W>(bus, STATUS).read() & IS_BUSY == 0
    }

    fn close(bus: usize) {
        gate::<W>(bus).reset_device();
        gate::<W>(bus).close();
    }
}
