//! PWM on the channels of TIM1, and of an F4's TIM2 and TIM3. Those of one timer have one rate.

use super::clocks::{self, Gate};
use super::pins::{self, Role};
use super::{DEVICES, Stm32, either};
use crate::devices::Pwm;
use crate::wiring::{Wiring, route};

const CONTROL: usize = 0x00;
const CAUSE: usize = 0x14;
/// A byte for each channel, two in a word.
const MODES: usize = 0x18;
/// Four bits for each channel.
const OUTPUTS: usize = 0x20;
const PRESCALER: usize = 0x28;
const RELOAD: usize = 0x2c;
const COMPARE: usize = 0x34;
/// TIM1's.
const BREAKS: usize = 0x44;

const RUNS: u32 = 1;
const UPDATE: u32 = 1;
/// High until the count has reached the compare, a change of which waits for the end of the period.
const HIGH_FIRST: u32 = 6 << 4 | 1 << 3;
const DRIVES_OUTPUTS: u32 = 1 << 15;

impl<W: Wiring> Pwm for Stm32<W> {
    fn set(output: usize, hz: u32, duty: u16) {
        let route = route(W::PWM, output);
        let (timer, gate) = match route.unit {
            1 => (either(0x1_2c00, 0x1_0000), Gate { is_on_apb2: true, bit: either(11, 0) }),
            unit => (0x400 * (unit as usize % 2), Gate { is_on_apb2: false, bit: unit % 2 }),
        };
        let (at, channel) = (|offset| DEVICES.plus(timer + offset), (route.channel + 3) % 4);
        gate.open();
        let others = at(OUTPUTS).read() & !(15 << (4 * channel));
        if duty == 0 {
            pins::drive(route.pins[0].0, false);
            at(OUTPUTS).write(others);
            if others == 0 {
                at(CONTROL).write(0);
                gate.close();
            }
            return;
        }
        // A compare of the whole period must fit 16 bits too.
        let cycles = (clocks::bus_hz::<W>(gate.is_on_apb2).1 / hz.max(1)).max(2);
        let prescaler = cycles / 0xffff;
        let steps = cycles / (prescaler + 1);
        let (modes, shift) = (at(MODES + 4 * (channel as usize / 2)), 8 * (channel % 2));
        modes.write(modes.read() & !(0xff << shift) | HIGH_FIRST << shift);
        at(COMPARE + 4 * channel as usize).write((u32::from(duty) * steps + 0x7fff) / 0xffff);
        let state = [CONTROL, PRESCALER, RELOAD].map(|offset| at(offset).read());
        if state != [RUNS, prescaler, steps - 1] {
            at(PRESCALER).write(prescaler);
            at(RELOAD).write(steps - 1);
            at(CAUSE).write(UPDATE);
            at(CONTROL).write(RUNS);
        }
        if route.unit == 1 {
            at(BREAKS).write(DRIVES_OUTPUTS);
        }
        at(OUTPUTS).write(others | 1 << (4 * channel));
        pins::assign(route.pins[0], Role::Slow);
    }
}
