//! An F4's I2C controllers.
//!
//! The end of a read follows the manual's sequence for a slow reader, in which the controller holds the clock
//! until it has been told what to do with the last two bytes.

use core::task::{Poll, ready};

use super::clocks::{self, Gate};
use super::pins::{self, Role};
use super::{DEVICES, Register, Stm32};
use crate::devices::{Fault, I2c, Polled, Run, ready_if};
use crate::wiring::{Wiring, route};

const CONTROL: usize = 0x00;
const BUS_MEGAHERTZ: usize = 0x04;
const DATA: usize = 0x10;
const STATUS: usize = 0x14;
const SECOND_STATUS: usize = 0x18;
const CLOCK: usize = 0x1c;
const RISE_TIME: usize = 0x20;

const ON: u32 = 1;
const START: u32 = 1 << 8;
const STOP: u32 = 1 << 9;
const ACKNOWLEDGES: u32 = 1 << 10;
/// That bit is for the next byte, and not for the present one.
const LOOKS_AHEAD: u32 = 1 << 11;
const RESET: u32 = 1 << 15;
const IS_FAST: u32 = 1 << 15;

const HAS_STARTED: u32 = 1;
const IS_ADDRESSED: u32 = 1 << 1;
/// The clock is held, since the data register has not been served.
const IS_STALLED: u32 = 1 << 2;
const HAS_BYTE: u32 = 1 << 6;
const HAS_ROOM: u32 = 1 << 7;
/// The flag of a bus error is left alone: the errata say that a controller sets it for no reason.
const HAS_LOST_BUS: u32 = 1 << 9;
const IS_REFUSED: u32 = 1 << 10;

#[inline(always)]
fn at<W: Wiring>(bus: usize, offset: usize) -> Register {
    DEVICES.plus(0x5000 + 0x400 * route(W::I2C, bus).unit as usize + offset)
}

#[inline(always)]
fn gate<W: Wiring>(bus: usize) -> Gate {
    Gate { is_on_apb2: false, bit: 20 + route(W::I2C, bus).unit }
}

fn await_flag<W: Wiring>(bus: usize, flag: u32, refusal: Fault) -> Polled {
    match at::<W>(bus, STATUS).read() {
        status if status & HAS_LOST_BUS != 0 => Poll::Ready(Err(Fault::Hardware)),
        status if status & IS_REFUSED != 0 => Poll::Ready(Err(refusal)),
        status => ready_if(status & flag != 0),
    }
}

impl<W: Wiring> I2c for Stm32<W> {
    fn nudge(bus: usize, is_high: bool) -> bool {
        pins::nudge(route(W::I2C, bus).pins, is_high)
    }

    fn open(bus: usize, is_fast: bool) {
        let ([clock, data, _], hertz) = (route(W::I2C, bus).pins, clocks::bus_hz::<W>(false).0);
        let megahertz = hertz / 1_000_000;
        gate::<W>(bus).open();
        pins::assign(clock, Role::OpenDrain);
        pins::assign(data, Role::OpenDrain);
        // It may have taken a change of its pins for somebody else's start.
        at::<W>(bus, CONTROL).write(RESET);
        at::<W>(bus, CONTROL).write(0);
        at::<W>(bus, BUS_MEGAHERTZ).write(megahertz);
        let (divisor, rise) = match is_fast {
            true => (IS_FAST | hertz.div_ceil(3 * 400_000), megahertz * 3 / 10),
            false => (hertz.div_ceil(2 * 100_000), megahertz),
        };
        at::<W>(bus, CLOCK).write(divisor);
        at::<W>(bus, RISE_TIME).write(rise + 1);
        at::<W>(bus, CONTROL).write(ON);
    }

    fn start(bus: usize, run: &mut Run) -> Polled {
        let control = at::<W>(bus, CONTROL);
        if run.begins() {
            control.write(ON | START | ACKNOWLEDGES);
        }
        if run.stage == 1 {
            ready!(await_flag::<W>(bus, HAS_STARTED, Fault::Address))?;
            at::<W>(bus, DATA).write(u32::from(run.address) << 1 | u32::from(run.is_read));
            run.stage = 2;
        }
        ready!(await_flag::<W>(bus, IS_ADDRESSED, Fault::Address))?;
        match (run.is_read, run.length) {
            (true, 1) => control.write(ON),
            (true, 2) => control.write(ON | LOOKS_AHEAD),
            _ => {}
        }
        // This read lets the bus go on.
        at::<W>(bus, SECOND_STATUS).read();
        if run.is_read && run.length == 1 {
            control.write(ON | STOP);
        }
        Poll::Ready(Ok(()))
    }

    fn write(bus: usize, _: &mut Run, byte: u8) -> Polled {
        await_flag::<W>(bus, HAS_ROOM, Fault::Data)
            .map_ok(|()| at::<W>(bus, DATA).write(byte.into()))
    }

    fn read(bus: usize, run: &mut Run) -> Polled<u8> {
        let flag = if matches!(run.left, 2 | 3) { IS_STALLED } else { HAS_BYTE };
        ready!(await_flag::<W>(bus, flag, Fault::Data))?;
        match run.left {
            3 => at::<W>(bus, CONTROL).write(ON),
            2 => at::<W>(bus, CONTROL).write(ON | STOP),
            _ => {}
        }
        Poll::Ready(Ok(at::<W>(bus, DATA).read() as u8))
    }

    fn drain(bus: usize, run: &mut Run) -> Polled {
        await_flag::<W>(bus, if run.length == 0 { HAS_ROOM } else { IS_STALLED }, Fault::Data)
    }

    fn stop(bus: usize, run: &mut Run) -> Polled {
        if run.begins() && !run.is_read_out() {
            at::<W>(bus, CONTROL).write(ON | STOP);
        }
        ready_if(at::<W>(bus, CONTROL).read() & STOP == 0)
    }

    fn close(bus: usize) {
        let [clock, data, _] = route(W::I2C, bus).pins;
        at::<W>(bus, CONTROL).write(RESET);
        pins::assign(data, Role::Parked);
        pins::assign(clock, Role::Parked);
        gate::<W>(bus).close();
    }
}
