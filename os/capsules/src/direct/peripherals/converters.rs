//! The converter that all analogue inputs share, and the physical source of random numbers.

use core::task::Poll;

use tussock_abi::peripheral::Request;
use tussock_boards::peripherals::{ADC_COUNT, Devices, HAS_TRUE_RANDOM};
use tussock_chips::devices::{Adc, Random};

use super::turns::{Advance, Device, Shared, Turns, micros};
use super::{Outcome, holds};
use crate::hal::Error;

static CONVERTER: Shared<Converter> = Turns::shared(Converter { input: 0, stage: 0, unread: None });
static NOISE: Shared<Noise> = Turns::shared(Noise);

#[derive(Clone, Copy)]
struct Converter {
    input: u8,
    stage: u8,
    /// What is left of the result.
    unread: Option<u16>,
}

impl Device for Converter {
    const HOLD: usize = holds::ADC;

    fn open(&mut self, _: usize, request: &Request) -> u32 {
        *self = Converter { input: request.index as u8, stage: 0, unread: None };
        micros(25)
    }

    fn advance(&mut self, _: usize, _: &Request, byte: Option<&mut u8>) -> Result<Advance, Error> {
        let Some(byte) = byte else { return Ok(Advance::Done) };
        let result = self
            .unread
            .map_or_else(|| Devices::convert(self.input.into(), &mut self.stage), Poll::Ready);
        let Poll::Ready(result) = result else { return Ok(Advance::Pending) };
        (*byte, self.unread) = (result as u8, Some(result >> 8));
        Ok(Advance::Moved)
    }

    fn close(&mut self, _: usize) {
        <Devices as Adc>::close();
    }
}

#[derive(Clone, Copy)]
struct Noise;

impl Device for Noise {
    const HOLD: usize = holds::RANDOM;

    fn open(&mut self, _: usize, _: &Request) -> u32 {
        <Devices as Random>::open();
        micros(<Devices as Random>::MICROS_PER_BYTE)
    }

    fn advance(&mut self, _: usize, _: &Request, byte: Option<&mut u8>) -> Result<Advance, Error> {
        let Some(byte) = byte else { return Ok(Advance::Done) };
        let Poll::Ready(noise) = Devices::next() else { return Ok(Advance::Pending) };
        *byte = noise?;
        Ok(Advance::Moved)
    }

    fn close(&mut self, _: usize) {
        <Devices as Random>::close();
    }
}

#[inline(never)]
pub fn measure(owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
    if !(0..ADC_COUNT).contains(&(request.index as usize)) {
        return Err(Error::Unsupported);
    }
    CONVERTER.with(|turns| turns.step(0, owner, request, bytes))
}

#[inline(never)]
pub fn draw(owner: u8, request: &Request, bytes: &mut [u8]) -> Outcome {
    if !HAS_TRUE_RANDOM {
        return Err(Error::Unsupported);
    }
    NOISE.with(|turns| turns.step(0, owner, request, bytes))
}

#[cfg(feature = "loader")]
pub fn release(owner: u8) {
    CONVERTER.with(|turns| turns.release(0, owner));
    if HAS_TRUE_RANDOM {
        NOISE.with(|turns| turns.release(0, owner));
    }
}
