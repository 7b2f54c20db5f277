//! The UART: USART1, USART2, or an F4's USART6.

use super::clocks::{self, Gate};
use super::usart::{
    CONTROL, DIVISOR, HAS_BYTE, HAS_ROOM, HAS_SENT, INCOMING, ON, OUTGOING, OVERRUN, RECEIVES,
    SENDS, STATUS,
};
use super::{DEVICES, IS_F4, Register, Stm32, either, pins};
use crate::devices::Uart;
use crate::wiring::{Wiring, route};

/// In the status: a byte without its stop bit.
const BAD_FRAME: u32 = 1 << 1;
/// An F0's. An F4 clears its errors when the data is read.
const CLEAR: usize = 0x20;

#[inline(always)]
fn device<W: Wiring>() -> (Register, Gate) {
    let (offset, is_on_apb2, bit) = match route(W::UART, 0).unit {
        1 => (either(0x1_3800, 0x1_1000), true, either(14, 4)),
        2 => (0x4400, false, 17),
        _ => (0x1_1400, true, 5),
    };
    (DEVICES.plus(offset), Gate { is_on_apb2, bit })
}

#[inline(always)]
fn at<W: Wiring>(offset: usize) -> Register {
    device::<W>().0.plus(offset)
}

impl<W: Wiring> Uart for Stm32<W> {
    fn open(baud: u32) {
        let gate = device::<W>().1;
        let divisor = (clocks::bus_hz::<W>(gate.is_on_apb2).0 + baud / 2) / baud.max(1);
        let divisor = divisor.clamp(16, 0xffff);
        gate.open();
        if at::<W>(CONTROL).read() & ON == 0 || at::<W>(DIVISOR).read() != divisor {
            at::<W>(CONTROL).write(0);
            at::<W>(DIVISOR).write(divisor);
            at::<W>(CONTROL).write(ON | SENDS | RECEIVES | HAS_BYTE);
            let [send, receive, _] = route(W::UART, 0).pins;
            pins::lend(send.0, send.1);
            pins::lend(receive.0, receive.1);
        }
    }

    /// An overrun interrupts until it is cleared, and can be there without a byte.
    fn receive() -> Option<(u8, bool)> {
        let status = at::<W>(STATUS).read();
        if status & (HAS_BYTE | OVERRUN) == 0 {
            return None;
        }
        let (byte, errors) = (at::<W>(INCOMING).read() as u8, status & (OVERRUN | BAD_FRAME));
        if !IS_F4 && errors != 0 {
            at::<W>(CLEAR).write(errors);
        }
        Some((byte, errors != 0))
    }

    fn send(byte: u8) -> bool {
        let has_room = at::<W>(STATUS).read() & HAS_ROOM != 0;
        if has_room {
            at::<W>(OUTGOING).write(byte.into());
        }
        has_room
    }

    fn rest(has_more: bool) -> bool {
        let is_sent = !has_more && at::<W>(STATUS).read() & HAS_SENT != 0;
        let wanted = match (has_more, is_sent) {
            (true, _) => HAS_ROOM,
            (false, false) => HAS_SENT,
            (false, true) => 0,
        };
        at::<W>(CONTROL).write(at::<W>(CONTROL).read() & !(HAS_ROOM | HAS_SENT) | wanted);
        is_sent
    }

    fn close() {
        let [send, receive, _] = route(W::UART, 0).pins;
        pins::assign(send, pins::Role::Parked);
        pins::assign(receive, pins::Role::Parked);
        at::<W>(CONTROL).write(0);
        device::<W>().1.close();
    }
}
