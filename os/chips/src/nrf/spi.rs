//! An nRF51's second SPI controller or an nRF52's third, without DMA. The ones before share their places with I2C's.

use super::{DEVICES, ENABLE, IS_NRF52, Nrf, Register, clear, pins, power_cycle, take};
use crate::devices::Spi;
use crate::wiring::{Wiring, route};

const SPI: Register = DEVICES.plus(if IS_NRF52 { 0x2_3000 } else { 0x4000 });
const READY: Register = SPI.plus(0x108);
/// Those of the clock, of what it sends and of what it receives.
const PINS: Register = SPI.plus(0x508);
const INCOMING: Register = SPI.plus(0x518);
const OUTGOING: Register = SPI.plus(0x51c);
const RATE: Register = SPI.plus(0x524);
const CONFIGURATION: Register = SPI.plus(0x554);

const ON: u32 = 1;
/// Each halving of this halves the rate, down to 125 kHz.
const AT_8_MHZ: u32 = 1 << 31;

impl<W: Wiring> Spi for Nrf<W> {
    fn open(bus: usize, hz: u32, mode: u32) {
        let [clock, send, receive] = route(W::SPI, bus).pins.map(|(pin, _)| pin);
        pins::drive(clock, mode & 2 != 0);
        pins::drive(send, false);
        pins::pull_up(receive);
        for (offset, pin) in [(0, clock), (4, send), (8, receive)] {
            PINS.plus(offset).write(pin);
        }
        RATE.write(AT_8_MHZ >> (0..6).find(|shift| 8_000_000 >> shift <= hz).unwrap_or(6));
        CONFIGURATION.write((mode & 3) << 1);
        clear(READY);
        SPI.plus(ENABLE).write(ON);
    }

    fn send(_: usize, byte: u8) {
        OUTGOING.write(byte.into());
    }

    fn receive(_: usize) -> Option<u8> {
        take(READY).then(|| INCOMING.read() as u8)
    }

    fn close(_: usize) {
        power_cycle(SPI);
    }
}
