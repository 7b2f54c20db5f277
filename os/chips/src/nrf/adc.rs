//! An nRF52's SAADC, and an nRF51's ADC, which has ten bits. Both measure against the supply.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, compiler_fence};
use core::task::Poll;

use super::{DEVICES, ENABLE, IS_NRF52, Nrf, Register, clear, pins, take};
use crate::devices::Adc;
use crate::wiring::{Wiring, route};

const ADC: Register = DEVICES.plus(0x7000);
const START: Register = ADC;
const STOP: Register = ADC.plus(if IS_NRF52 { 0x008 } else { 0x004 });
const ENDED: Register = ADC.plus(if IS_NRF52 { 0x104 } else { 0x100 });

mod nrf51 {
    pub const CONFIGURATION: usize = 0x504;
    pub const RESULT: usize = 0x508;
    /// Ten bits, of a third of the input against a third of the supply.
    pub const AGAINST_SUPPLY: u32 = 2 | 2 << 2 | 3 << 5;
}

mod nrf52 {
    pub const SAMPLE: usize = 0x004;
    pub const STARTED: usize = 0x100;
    pub const STOPPED: usize = 0x114;
    pub const INPUT: usize = 0x510;
    pub const CONFIGURATION: usize = 0x518;
    pub const RESOLUTION: usize = 0x5f0;
    pub const BUFFER: usize = 0x62c;
    pub const LENGTH: usize = 0x630;
    /// A quarter of the input against a quarter of the supply, sampled for 10 µs.
    pub const AGAINST_SUPPLY: u32 = 2 << 8 | 1 << 12 | 2 << 16;
    pub const TWELVE_BITS: u32 = 2;
}

/// An nRF52 writes its result here, as an `i16`.
static RESULT: AtomicU32 = AtomicU32::new(0);

fn convert_on_nrf51(channel: u32, stage: &mut u8) -> Poll<u16> {
    if *stage == 0 {
        ADC.plus(nrf51::CONFIGURATION).write(nrf51::AGAINST_SUPPLY | 0x100 << (channel % 8));
        ADC.plus(ENABLE).write(1);
        clear(ENDED);
        START.write(1);
        *stage = 1;
    }
    if !take(ENDED) {
        return Poll::Pending;
    }
    let result = ADC.plus(nrf51::RESULT).read() as u16 & 0x3ff;
    Poll::Ready(result << 2 | result >> 8)
}

fn convert_on_nrf52(channel: u32, stage: &mut u8) -> Poll<u16> {
    use nrf52::*;
    match *stage {
        0 => {
            ADC.plus(ENABLE).write(1);
            ADC.plus(RESOLUTION).write(TWELVE_BITS);
            ADC.plus(CONFIGURATION).write(AGAINST_SUPPLY);
            ADC.plus(INPUT).write(channel + 1);
            ADC.plus(BUFFER).write(RESULT.as_ptr().expose_provenance() as u32);
            ADC.plus(LENGTH).write(1);
            for event in [ADC.plus(STARTED), ENDED, ADC.plus(STOPPED)] {
                clear(event);
            }
            START.write(1);
        }
        1 if take(ADC.plus(STARTED)) => ADC.plus(SAMPLE).write(1),
        2 if take(ENDED) => STOP.write(1),
        3 if take(ADC.plus(STOPPED)) => {
            compiler_fence(SeqCst);
            // Noise can take it below zero.
            return Poll::Ready((RESULT.load(Relaxed) as i16).clamp(0, 4095).cast_unsigned());
        }
        _ => return Poll::Pending,
    }
    *stage += 1;
    Poll::Pending
}

impl<W: Wiring> Adc for Nrf<W> {
    fn convert(input: usize, stage: &mut u8) -> Poll<u16> {
        let route = route(W::ADC, input);
        pins::disconnect(route.pins[0].0);
        if IS_NRF52 {
            convert_on_nrf52(route.channel, stage)
        } else {
            convert_on_nrf51(route.channel, stage)
        }
    }

    /// A pin that is still chosen is of no use to anything else.
    fn close() {
        STOP.write(1);
        ADC.plus(if IS_NRF52 { nrf52::INPUT } else { nrf51::CONFIGURATION }).write(0);
        ADC.plus(ENABLE).write(0);
    }
}
