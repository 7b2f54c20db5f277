//! The first ADC. Each measurement turns it on afresh, and an F0 calibrates it then.

use core::task::Poll;

use super::clocks::Gate;
use super::pins::{self, Role};
use super::{DEVICES, IS_F4, Register, Stm32, either};
use crate::devices::Adc;
use crate::wiring::{Wiring, route};

const GATE: Gate = Gate { is_on_apb2: true, bit: either(9, 8) };
const STATUS: Register = DEVICES.plus(either(0x1_2400, 0x1_2000));
const CONTROL: Register = STATUS.plus(0x08);
const CHANNEL: Register = STATUS.plus(either(0x28, 0x34));
const DATA: Register = STATUS.plus(either(0x40, 0x4c));
/// Divides APB2's rate by four.
const CLOCK: (Register, u32) = (STATUS.plus(either(0x10, 0x304)), either(2 << 30, 1 << 16));

const ON: u32 = 1;
const START: u32 = either(1 << 2, 1 << 30);
const IS_DONE: u32 = either(1 << 2, 1 << 1);
/// These two are an F0's.
const CALIBRATE: u32 = 1 << 31;
const IS_READY: u32 = 1;

/// Samples for about 6 µs, which suits a source of tens of kilohms.
fn set_sampling_time() {
    if IS_F4 {
        STATUS.plus(0x0c).write(0o555_555_555);
        STATUS.plus(0x10).write(0o5_555_555_555);
    } else {
        STATUS.plus(0x14).write(6);
    }
}

impl<W: Wiring> Adc for Stm32<W> {
    fn convert(input: usize, stage: &mut u8) -> Poll<u16> {
        let route = route(W::ADC, input);
        match *stage {
            // An F4 needs the 3 µs until the next poll.
            0 => {
                pins::assign(route.pins[0], Role::Analogue);
                GATE.open();
                CLOCK.0.write(CLOCK.1);
                STATUS.write(0);
                CONTROL.write(either(CALIBRATE, ON));
                *stage = 1;
            }
            1 if !IS_F4 && CONTROL.read() & CALIBRATE != 0 => {}
            // Just after a calibration it ignores this.
            1 if !IS_F4 && STATUS.read() & IS_READY == 0 => {
                if CONTROL.read() & ON == 0 {
                    CONTROL.write(ON);
                }
            }
            1 => {
                set_sampling_time();
                CHANNEL.write(either(1 << (route.channel % 32), route.channel));
                CONTROL.write(either(0, ON) | START);
                *stage = 2;
            }
            _ if STATUS.read() & IS_DONE != 0 => return Poll::Ready(DATA.read() as u16 & 0xfff),
            _ => {}
        }
        Poll::Pending
    }

    /// An F4's reset would be that of its other converters too.
    fn close() {
        if IS_F4 {
            CONTROL.write(0)
        } else {
            GATE.reset_device()
        }
        GATE.close();
    }
}
