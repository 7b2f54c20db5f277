//! An I2C transaction, as a series of runs.

use core::task::Poll;

use tussock_abi::peripheral::{Request, action};
use tussock_boards::peripherals::{Devices, I2C_COUNT};
use tussock_chips::devices::{Fault, I2c, Polled, Run};

use super::turns::{Advance, Device, Shared, Turns, micros};
use super::{Outcome, holds};
use crate::hal::Error;

/// A device that was cut off in the middle of a byte lets go of the data line within nine pulses.
const MOST_NUDGES: u8 = 2 * 9;

static BUSES: [Shared<Bus>; I2C_COUNT] = [const { Turns::shared(Bus::NEW) }; _];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The controller is off.
    Clearing,
    Idle,
    Starting,
    Moving,
    /// The run is whole, and what follows it is known.
    Draining,
    Stopping,
    /// It stops, and then gives this.
    Failing(Fault),
}

#[derive(Clone, Copy)]
struct Bus {
    phase: Phase,
    run: Run,
    is_fast: bool,
    /// Whether its last transaction ended in a stop. That is not known after a reset.
    is_clear: bool,
}

impl Bus {
    const NEW: Bus = Bus {
        phase: Phase::Clearing,
        run: Run { address: 0, is_read: false, stage: 0, length: 0, left: 0 },
        is_fast: false,
        is_clear: false,
    };

    fn enter(&mut self, phase: Phase) -> Advance {
        (self.phase, self.run.stage) = (phase, 0);
        Advance::Changed
    }

    /// Each poll is half a pulse.
    fn clear(&mut self, bus: usize) -> Advance {
        let is_high = self.run.stage.is_multiple_of(2);
        let is_free = self.is_clear || Devices::nudge(bus, is_high) && is_high;
        if !is_free && self.run.stage < MOST_NUDGES {
            self.run.stage += 1;
            return Advance::Pending;
        }
        Devices::open(bus, self.is_fast);
        self.enter(Phase::Idle)
    }

    fn move_byte(&mut self, bus: usize, byte: &mut u8) -> Polled<Advance> {
        let polled = match self.run.is_read {
            true => Devices::read(bus, &mut self.run).map_ok(|new| *byte = new),
            false => Devices::write(bus, &mut self.run, *byte),
        };
        polled.map_ok(|()| {
            (self.run.left, self.run.stage) = (self.run.left - 1, 0);
            Advance::Moved
        })
    }
}

impl Device for Bus {
    const HOLD: usize = holds::I2C;

    fn open(&mut self, _: usize, request: &Request) -> u32 {
        (self.is_fast, self.run.address) = (request.hz >= 400_000, request.option.min(0xff) as u8);
        self.enter(Phase::Clearing);
        micros(if self.is_fast { 23 } else { 90 })
    }

    fn advance(
        &mut self,
        bus: usize,
        request: &Request,
        byte: Option<&mut u8>,
    ) -> Result<Advance, Error> {
        let (is_read, finishes) =
            (request.action == action::READ, request.action == action::FINISH);
        let is_same_way = !finishes && is_read == self.run.is_read;
        let polled = match self.phase {
            Phase::Clearing if self.run.address > 0x7f => return Err(Error::AddressRefused),
            Phase::Clearing => return Ok(self.clear(bus)),
            Phase::Idle if finishes => return Ok(Advance::Done),
            Phase::Idle if is_read && request.option == 0 => return Err(Error::Unsupported),
            Phase::Idle => {
                self.run =
                    Run { is_read, length: request.option, left: request.option, ..self.run };
                self.is_clear = false;
                return Ok(self.enter(Phase::Starting));
            }
            Phase::Starting => {
                Devices::start(bus, &mut self.run).map_ok(|()| self.enter(Phase::Moving))
            }
            Phase::Moving => match (byte, self.run.left) {
                (None, _) if is_same_way => return Ok(Advance::Done),
                (Some(byte), 1..) if is_same_way => self.move_byte(bus, byte),
                (_, 0) if !is_same_way => {
                    return Ok(self.enter(if self.run.is_read {
                        Phase::Stopping
                    } else {
                        Phase::Draining
                    }));
                }
                // The run is not as long as was said.
                _ => return Err(Error::Unsupported),
            },
            Phase::Draining => Devices::drain(bus, &mut self.run)
                .map_ok(|()| self.enter(if finishes { Phase::Stopping } else { Phase::Idle })),
            Phase::Stopping | Phase::Failing(_) => {
                let Poll::Ready(stopped) = Devices::stop(bus, &mut self.run) else {
                    return Ok(Advance::Pending);
                };
                self.is_clear = stopped.is_ok();
                if let Phase::Failing(fault) = self.phase {
                    return Err(fault.into());
                }
                stopped?;
                return Ok(self.enter(Phase::Idle));
            }
        };
        match polled {
            Poll::Pending => Ok(Advance::Pending),
            Poll::Ready(Ok(advance)) => Ok(advance),
            Poll::Ready(Err(Fault::Hardware)) => Err(Error::Hardware),
            Poll::Ready(Err(refusal)) => Ok(self.enter(Phase::Failing(refusal))),
        }
    }

    fn close(&mut self, bus: usize) {
        Devices::close(bus);
    }
}

#[inline(never)]
pub fn step(owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
    let bus = request.index as usize;
    BUSES.get(bus).ok_or(Error::Unsupported)?.with(|turns| turns.step(bus, owner, request, bytes))
}

#[cfg(feature = "loader")]
pub fn release(owner: u8) {
    for (bus, shared) in BUSES.iter().enumerate() {
        shared.with(|turns| turns.release(bus, owner));
    }
}
