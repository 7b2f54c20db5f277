//! The console: USART1 on APB2, or USART2 on APB1.

use super::{DEVICES, IS_F4, Register, clocks, either, pins};
use crate::wiring::{BAUD, Console, Wiring};

pub const CONTROL: usize = either(0x00, 0x0c);
const THIRD_CONTROL: usize = 0x08;
pub const DIVISOR: usize = either(0x0c, 0x08);
pub const STATUS: usize = either(0x1c, 0x00);
pub const INCOMING: usize = either(0x24, 0x04);
pub const OUTGOING: usize = either(0x28, 0x04);

pub const ON: u32 = either(1, 1 << 13);
pub const RECEIVES: u32 = 1 << 2;
pub const SENDS: u32 = 1 << 3;
/// In the status, and as an interrupt in the control.
pub const HAS_BYTE: u32 = 1 << 5;
pub const HAS_SENT: u32 = 1 << 6;
pub const HAS_ROOM: u32 = 1 << 7;
pub const OVERRUN: u32 = 1 << 3;
const IGNORES_OVERRUN: u32 = 1 << 12;

#[inline(always)]
fn at(console: &Console, offset: usize) -> Register {
    DEVICES.plus(offset + if console.usart == 1 { either(0x1_3800, 0x1_1000) } else { 0x4400 })
}

/// Whether it is on APB2, and its bit there or on APB1.
#[inline(always)]
pub const fn clock(console: &Console) -> (bool, u32) {
    if console.usart == 1 { (true, either(14, 4)) } else { (false, 17) }
}

#[inline(always)]
pub fn start<W: Wiring>(console: &Console) {
    let (is_on_apb2, bit) = clock(console);
    clocks::enable(if is_on_apb2 { clocks::APB2 } else { clocks::APB1 }, bit);
    set_rate::<W>(console);
    if !IS_F4 {
        // An F0 would otherwise take no more bytes until it was told to.
        at(console, THIRD_CONTROL).write(IGNORES_OVERRUN);
    }
    at(console, CONTROL).write(ON | SENDS | RECEIVES | HAS_BYTE);
    pins::lend(console.send, console.function);
    pins::lend(console.receive, console.function);
}

/// Lets the last byte leave before `sleep`, and takes none in while the clocks are wrong.
#[inline(always)]
pub fn pausing(console: Option<Console>, sleep: impl FnOnce()) {
    // One that has not been started has no clock, and reads as off.
    let running = console.filter(|console| at(console, CONTROL).read() & ON != 0);
    if let Some(console) = &running {
        while at(console, STATUS).read() & HAS_SENT == 0 {}
        at(console, CONTROL).write(at(console, CONTROL).read() & !RECEIVES);
    }
    sleep();
    if let Some(console) = &running {
        at(console, CONTROL).write(at(console, CONTROL).read() | RECEIVES);
    }
}

/// An F0 takes a divisor only while the port is off.
#[inline(never)]
pub fn set_rate<W: Wiring>(console: &Console) {
    let control = at(console, CONTROL).read();
    at(console, CONTROL).write(control & !ON);
    at(console, DIVISOR).write((clocks::bus_hz::<W>(console.usart == 1).0 + BAUD / 2) / BAUD);
    at(console, CONTROL).write(control);
}

#[inline(always)]
pub fn try_send(console: &Console, byte: u8) -> bool {
    let has_room = at(console, STATUS).read() & HAS_ROOM != 0;
    if has_room {
        at(console, OUTGOING).write(byte.into());
    }
    has_room
}

#[inline(always)]
pub fn acknowledge(console: &Console) {
    at(console, CONTROL).write(at(console, CONTROL).read() & !HAS_BYTE);
}

/// An F4 can have an overrun without a byte, which interrupts until the data register is read.
#[inline(always)]
pub fn try_receive(console: &Console) -> Option<u8> {
    let status = at(console, STATUS).read();
    if status & HAS_BYTE == 0 {
        if IS_F4 && status & OVERRUN != 0 {
            at(console, INCOMING).read();
        }
        at(console, CONTROL).write(at(console, CONTROL).read() | HAS_BYTE);
        return None;
    }
    Some(at(console, INCOMING).read() as u8)
}
