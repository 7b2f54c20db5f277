//! A real board's image on its twin.

use std::path::Path;

use tussock_api::panel::{Sensor, SensorInput};
use tussock_board_spec::Family;
use tussock_image::Image;
use tussock_link::rtt::Ring;

use super::Result;
use super::engine::{Engine, Sink};
use super::inputs::{Inputs, Terminals};
use super::panel::{Glance, Parts};
use super::rtt::{Memory, Reader};
use crate::protocol::{Error, Poll};
use crate::twin::{Stop, Twin};

pub struct Renode {
    twin: Twin,
    family: Option<Family>,
    inputs: Inputs,
    reader: Reader,
    /// The control block, until the twin has been told to guard it.
    unguarded: Option<u32>,
    is_guarded: bool,
    now: u64,
    booted: u64,
}

impl Renode {
    pub fn start(image: &Image) -> Result<Self> {
        let board = image.board;
        let mut twin = Twin::start(Path::new("/"), board, &image.wiring)?;
        twin.load(board.flash.origin, &image.flash)?;
        twin.reset()?;
        let family = board.hardware.as_ref().map(|hardware| hardware.family);
        attach(&mut twin, family)?;
        let (inputs, reader) =
            (Inputs::new(&image.wiring, false), Reader::new(image.rtt, &board.ram));
        Ok(Renode {
            twin,
            family,
            inputs,
            reader,
            unguarded: image.rtt,
            is_guarded: false,
            now: 0,
            booted: 0,
        })
    }
}

/// The trace is read as a probe would read it, so an STM32 is told of one, and stays out of Stop mode.
fn attach(twin: &mut Twin, family: Option<Family>) -> Result<()> {
    let (configuration, bits): (u32, u32) = match family {
        Some(Family::Stm32F4) => (0xe004_2004, 0b111),
        Some(Family::Stm32F0) => (0x4001_5804, 0b110),
        _ => return Ok(()),
    };
    twin.write(configuration, &bits.to_le_bytes()).map(drop)
}

impl Memory for Twin {
    fn read(&mut self, address: u32, length: u32) -> Result<Vec<u8>> {
        Twin::read(self, address, length)?.ok_or_else(|| Error::service("the twin lacks some RAM"))
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        Twin::write(self, address, bytes).map(drop)
    }
}

impl Terminals for Twin {
    fn show(&mut self, pin: u32, is_active_low: bool, edges: u32) -> Result<()> {
        self.set_pin(pin, (edges & 1 == 1) != is_active_low)
    }

    fn try_type(&mut self, byte: u8) -> Result<bool> {
        self.serial(&[byte]).map(|_| true)
    }
}

impl Parts for Renode {
    fn set_sensor(&mut self, SensorInput { name, value }: SensorInput) -> Result<()> {
        if name == Sensor::Temperature { self.twin.set_temperature(value) } else { Ok(()) }
    }

    fn glance(&mut self) -> Result<Glance> {
        Ok(Glance { are_read: [self.twin.has_read_temperature()?, false], ..Glance::default() })
    }
}

impl Engine for Renode {
    fn now(&self) -> u64 {
        self.now
    }

    fn uptime(&self) -> u64 {
        self.now - self.booted
    }

    fn rings(&self) -> Option<[Ring; 3]> {
        self.reader.rings
    }

    fn inputs(&mut self) -> &mut Inputs {
        &mut self.inputs
    }

    fn reset(&mut self) -> Result<()> {
        self.booted = self.now;
        self.twin.reset()
    }

    fn cut_power(&mut self, nanos: u64) -> Result<()> {
        self.now = self.now.saturating_add(nanos);
        self.booted = self.now;
        self.reader.after_power_cut(self.now);
        self.twin.cycle_power()?;
        attach(&mut self.twin, self.family)
    }

    fn run(&mut self, nanos: u64, last_words: &mut Sink) -> Result<()> {
        let nanos =
            nanos.min(self.inputs.feed(&mut self.twin, self.now)?).clamp(1000, u32::MAX.into());
        let (elapsed, stop) = self.twin.run(nanos as u32, None)?;
        self.now += u64::from(elapsed);
        match stop {
            Stop::Elapsed | Stop::Breakpoint => Ok(()),
            Stop::Reset => self.reset(),
            Stop::Failed(complaint) => {
                self.drain().and_then(last_words).and(Err(Error::Firmware(complaint)))
            }
        }
    }

    fn drain(&mut self) -> Result<Poll> {
        let mut poll = if self.is_guarded { self.twin.spilled()? } else { Poll::default() };
        poll.iter_mut()
            .zip(self.reader.drain(&mut self.twin, self.now)?)
            .for_each(|(bytes, more)| bytes.extend(more));
        Ok(poll)
    }

    fn guard_rings(&mut self) -> Result<bool> {
        self.unguarded.take().map(|block| self.twin.guard(block)).transpose()?;
        self.is_guarded = true;
        Ok(false)
    }

    fn exchange(&mut self, request: &mut Vec<u8>) -> Result<Vec<u8>> {
        self.reader.exchange(&mut self.twin, request)
    }
}
