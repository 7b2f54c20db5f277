//! An F0's first I2C controller, which runs from the chip's own oscillator.

use core::task::{Poll, ready};

use super::clocks::Gate;
use super::pins::{self, Role};
use super::{DEVICES, Register, Stm32};
use crate::devices::{Fault, I2c, Polled, Run, ready_if};
use crate::wiring::{Wiring, route};

const GATE: Gate = Gate { is_on_apb2: false, bit: 21 };
const CONTROL: Register = DEVICES.plus(0x5400);
const TRANSFER: Register = CONTROL.plus(0x04);
const TIMING: Register = CONTROL.plus(0x10);
const STATUS: Register = CONTROL.plus(0x18);
const CLEAR: Register = CONTROL.plus(0x1c);
const INCOMING: Register = CONTROL.plus(0x24);
const OUTGOING: Register = CONTROL.plus(0x28);

/// ST's values for a clock of 8 MHz.
const AT_100_KHZ: u32 = 0x1042_0f13;
const AT_400_KHZ: u32 = 0x0031_0309;

const IS_READ: u32 = 1 << 10;
const START: u32 = 1 << 13;
const STOP: u32 = 1 << 14;
/// It counts at most 255 bytes at a time, and this says that more will follow those.
const RELOADS: u32 = 1 << 24;

const WANTS_BYTE: u32 = 1 << 1;
const HAS_BYTE: u32 = 1 << 2;
/// It then sends a stop by itself.
const IS_REFUSED: u32 = 1 << 4;
const HAS_STOPPED: u32 = 1 << 5;
const IS_COMPLETE: u32 = 1 << 6;
const WANTS_COUNT: u32 = 1 << 7;
const HAS_LOST_BUS: u32 = 1 << 9;

fn transfer(run: &Run) -> u32 {
    let count = if run.left > 255 { 255 << 16 | RELOADS } else { run.left << 16 };
    u32::from(run.address) << 1 | if run.is_read { IS_READ } else { 0 } | count
}

fn await_flag(run: &Run, flag: u32) -> Polled {
    let status = STATUS.read();
    if status & HAS_LOST_BUS != 0 {
        return Poll::Ready(Err(Fault::Hardware));
    } else if status & IS_REFUSED != 0 {
        // It asks for the first byte only once the address has been acknowledged.
        return Poll::Ready(Err(if run.left == run.length { Fault::Address } else { Fault::Data }));
    } else if status & (HAS_BYTE | WANTS_COUNT) == WANTS_COUNT {
        TRANSFER.write(transfer(run));
        return Poll::Pending;
    }
    ready_if(status & flag != 0)
}

impl<W: Wiring> I2c for Stm32<W> {
    fn nudge(bus: usize, is_high: bool) -> bool {
        pins::nudge(route(W::I2C, bus).pins, is_high)
    }

    fn open(bus: usize, is_fast: bool) {
        let [clock, data, _] = route(W::I2C, bus).pins;
        GATE.open();
        pins::assign(clock, Role::OpenDrain);
        pins::assign(data, Role::OpenDrain);
        TIMING.write(if is_fast { AT_400_KHZ } else { AT_100_KHZ });
        CONTROL.write(1);
    }

    fn start(_: usize, run: &mut Run) -> Polled {
        TRANSFER.write(transfer(run) | START);
        Poll::Ready(Ok(()))
    }

    fn write(_: usize, run: &mut Run, byte: u8) -> Polled {
        await_flag(run, WANTS_BYTE).map_ok(|()| OUTGOING.write(byte.into()))
    }

    fn read(_: usize, run: &mut Run) -> Polled<u8> {
        await_flag(run, HAS_BYTE).map_ok(|()| INCOMING.read() as u8)
    }

    fn drain(_: usize, run: &mut Run) -> Polled {
        await_flag(run, IS_COMPLETE)
    }

    fn stop(_: usize, run: &mut Run) -> Polled {
        if run.stage == 0 && STATUS.read() & IS_REFUSED == 0 {
            ready!(await_flag(run, IS_COMPLETE))?;
            TRANSFER.write(TRANSFER.read() | STOP);
        }
        run.stage = 1;
        ready_if(STATUS.read() & HAS_STOPPED != 0).map_ok(|()| CLEAR.write(HAS_STOPPED))
    }

    fn close(bus: usize) {
        let [clock, data, _] = route(W::I2C, bus).pins;
        GATE.reset_device();
        pins::assign(data, Role::Parked);
        pins::assign(clock, Role::Parked);
        GATE.close();
    }
}
