//! The console, without DMA.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::{CLEAR_INTERRUPTS, DEVICES, Register, SET_INTERRUPTS, clear, pins};
use crate::wiring::{BAUD, Console};

const UART: Register = DEVICES.plus(0x2000);
const START_RECEIVING: Register = UART;
const STOP_RECEIVING: Register = UART.plus(0x004);
const START_SENDING: Register = UART.plus(0x008);
const STOP_SENDING: Register = UART.plus(0x00c);
const RECEIVED: Register = UART.plus(0x108);
const SENT: Register = UART.plus(0x11c);
const ENABLE: Register = UART.plus(0x500);
const SEND_PIN: Register = UART.plus(0x50c);
const RECEIVE_PIN: Register = UART.plus(0x514);
const INCOMING: Register = UART.plus(0x518);
const OUTGOING: Register = UART.plus(0x51c);
const BAUD_RATE: Register = UART.plus(0x524);
const ON: u32 = 4;
const ON_RECEIVE: u32 = 1 << 2;

static IS_SENDING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn start(console: &Console) {
    pins::drive(console.send, true);
    pins::pull_up(console.receive);
    SEND_PIN.write(console.send);
    RECEIVE_PIN.write(console.receive);
    // A fraction of 16 MHz, of which the chip uses the top 20 bits.
    BAUD_RATE.write(const { ((((BAUD as u64) << 32) / 16_000_000 + 0x800) & !0xfff) as u32 });
    resume();
    UART.plus(SET_INTERRUPTS).write(ON_RECEIVE);
}

#[inline(always)]
pub fn resume() {
    ENABLE.write(ON);
    START_SENDING.write(1);
    START_RECEIVING.write(1);
}

/// Turns it off once its last byte has left, and says whether it was on. Its pins then idle high by themselves.
#[inline(always)]
pub fn suspend() -> bool {
    let was_on = ENABLE.read() == ON;
    if was_on {
        if IS_SENDING.load(Relaxed) {
            while SENT.read() == 0 {}
        }
        IS_SENDING.store(false, Relaxed);
        STOP_SENDING.write(1);
        STOP_RECEIVING.write(1);
        ENABLE.write(0);
    }
    was_on
}

#[inline(always)]
pub fn try_send(byte: u8) -> bool {
    let is_free = !IS_SENDING.load(Relaxed) || SENT.read() != 0;
    if is_free {
        SENT.write(0);
        OUTGOING.write(byte.into());
        IS_SENDING.store(true, Relaxed);
    }
    is_free
}

#[inline(always)]
pub fn acknowledge() {
    UART.plus(CLEAR_INTERRUPTS).write(ON_RECEIVE);
}

#[inline(always)]
pub fn try_receive() -> Option<u8> {
    if RECEIVED.read() == 0 {
        UART.plus(SET_INTERRUPTS).write(ON_RECEIVE);
        return None;
    }
    // Reading raises the event again if there is another byte, so it is cleared first.
    clear(RECEIVED);
    Some(INCOMING.read() as u8)
}
