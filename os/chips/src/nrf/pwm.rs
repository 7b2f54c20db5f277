//! An nRF52's four PWM devices, one for each output. Each plays a sequence of one value, and then repeats that.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, compiler_fence};

use super::{DEVICES, ENABLE, Nrf, pins};
use crate::devices::Pwm;
use crate::wiring::{Wiring, route};

const IDS: [usize; 4] = [28, 33, 34, 45];

const STOP: usize = 0x004;
const PLAY: usize = 0x008;
const TOP: usize = 0x508;
const PRESCALER: usize = 0x50c;
const SEQUENCE: usize = 0x520;
const LENGTH: usize = 0x524;
const REPEATS: usize = 0x528;
const PIN: usize = 0x560;

const MOST_STEPS: u32 = 0x7fff;
const HIGH_FIRST: u32 = 1 << 15;
const NO_PIN: u32 = u32::MAX;

/// The devices read their low halves.
static VALUES: [AtomicU32; 4] = [const { AtomicU32::new(0) }; _];

impl<W: Wiring> Pwm for Nrf<W> {
    fn set(output: usize, hz: u32, duty: u16) {
        let (pin, value) = (route(W::PWM, output).pins[0].0, &VALUES[output % 4]);
        let at = |offset| DEVICES.plus(0x1000 * IDS[output % 4] + offset);
        // The pin has this level whenever the device is off.
        pins::drive(pin, false);
        if duty == 0 {
            at(STOP).write(1);
            at(ENABLE).write(0);
            return at(PIN).write(NO_PIN);
        }
        let cycles = 16_000_000 / hz.max(1);
        let prescaler = (0..7).find(|shift| cycles >> shift <= MOST_STEPS).unwrap_or(7);
        let steps = (cycles >> prescaler).clamp(3, MOST_STEPS);
        value.store(HIGH_FIRST | ((u32::from(duty) * steps + 0x7fff) / 0xffff), Relaxed);
        if at(ENABLE).read() == 0 {
            at(PIN).write(pin);
            at(ENABLE).write(1);
        }
        at(PRESCALER).write(prescaler);
        at(TOP).write(steps);
        at(SEQUENCE).write(value.as_ptr().expose_provenance() as u32);
        at(LENGTH).write(1);
        at(REPEATS).write(0);
        compiler_fence(SeqCst);
        at(PLAY).write(1);
    }
}
