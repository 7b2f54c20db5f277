//! The TWI controllers, without DMA. They hold the clock whenever they have not been served.

use core::task::{Poll, ready};

use super::{DEVICES, ENABLE, Nrf, Register, clear, pins, power_cycle, take};
use crate::devices::{Fault, I2c, Polled, Run, ready_if};
use crate::wiring::{Wiring, route};

const START_READING: usize = 0x000;
const START_WRITING: usize = 0x008;
const STOP: usize = 0x014;
const RESUME: usize = 0x020;
const STOPPED: usize = 0x104;
const RECEIVED: usize = 0x108;
const SENT: usize = 0x11c;
const FAILED: usize = 0x124;
const SHORTCUTS: usize = 0x200;
const ERRORS: usize = 0x4c4;
const CLOCK_PIN: usize = 0x508;
const DATA_PIN: usize = 0x50c;
const INCOMING: usize = 0x518;
const OUTGOING: usize = 0x51c;
const RATE: usize = 0x524;
const ADDRESS: usize = 0x588;

const ON: u32 = 5;
const AT_100_KHZ: u32 = 0x0198_0000;
const AT_400_KHZ: u32 = 0x0668_0000;
/// What follows the next byte that is read.
const THEN_SUSPEND: u32 = 1;
const THEN_STOP: u32 = 2;
const ADDRESS_REFUSED: u32 = 1 << 1;
const DATA_REFUSED: u32 = 1 << 2;

#[inline(always)]
fn at(bus: usize, offset: usize) -> Register {
    DEVICES.plus(0x3000 + 0x1000 * (bus % 2) + offset)
}

/// A byte that is refused counts as sent too, so the event is looked at first.
fn await_event(bus: usize, event: usize) -> Polled {
    let has_come = take(at(bus, event));
    if !take(at(bus, FAILED)) {
        return ready_if(has_come);
    }
    Poll::Ready(Err(match at(bus, ERRORS).read() {
        errors if errors & ADDRESS_REFUSED != 0 => Fault::Address,
        errors if errors & DATA_REFUSED != 0 => Fault::Data,
        _ => Fault::Hardware,
    }))
}

impl<W: Wiring> I2c for Nrf<W> {
    fn nudge(bus: usize, is_high: bool) -> bool {
        let [(clock, _), (data, _), _] = route(W::I2C, bus).pins;
        pins::open_drain(data, true);
        pins::open_drain(clock, is_high);
        pins::is_high(data)
    }

    fn open(bus: usize, is_fast: bool) {
        let [(clock, _), (data, _), _] = route(W::I2C, bus).pins;
        for (pin, register) in [(clock, CLOCK_PIN), (data, DATA_PIN)] {
            pins::open_drain(pin, true);
            at(bus, register).write(pin);
        }
        at(bus, RATE).write(if is_fast { AT_400_KHZ } else { AT_100_KHZ });
        at(bus, ENABLE).write(ON);
    }

    fn start(bus: usize, run: &mut Run) -> Polled {
        for event in [STOPPED, RECEIVED, SENT, FAILED] {
            clear(at(bus, event));
        }
        at(bus, ADDRESS).write(run.address.into());
        at(bus, SHORTCUTS).write(match run.length {
            _ if !run.is_read => 0,
            1 => THEN_STOP,
            _ => THEN_SUSPEND,
        });
        at(bus, if run.is_read { START_READING } else { START_WRITING }).write(1);
        Poll::Ready(Ok(()))
    }

    fn write(bus: usize, run: &mut Run, byte: u8) -> Polled {
        if run.begins() {
            at(bus, OUTGOING).write(byte.into());
        }
        await_event(bus, SENT)
    }

    fn read(bus: usize, run: &mut Run) -> Polled<u8> {
        if run.begins() && run.left != run.length {
            if run.left == 1 {
                at(bus, SHORTCUTS).write(THEN_STOP);
            }
            at(bus, RESUME).write(1);
        }
        ready!(await_event(bus, RECEIVED))?;
        Poll::Ready(Ok(at(bus, INCOMING).read() as u8))
    }

    fn drain(_: usize, _: &mut Run) -> Polled {
        Poll::Ready(Ok(()))
    }

    fn stop(bus: usize, run: &mut Run) -> Polled {
        if run.begins() && !run.is_read_out() {
            at(bus, STOP).write(1);
        }
        ready!(ready_if(at(bus, STOPPED).read() != 0))?;
        // This is where a write of no bytes is refused.
        await_event(bus, STOPPED)
    }

    fn close(bus: usize) {
        power_cycle(at(bus, 0));
    }
}
