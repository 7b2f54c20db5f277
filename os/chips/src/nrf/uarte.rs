//! The UART: an nRF52's second, which has only DMA. It moves a byte at a time, and holds four more by itself.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU8, compiler_fence};

use super::{CLEAR_INTERRUPTS, DEVICES, ENABLE, Nrf, Register, SET_INTERRUPTS, clear, pins, take};
use crate::devices::Uart;
use crate::wiring::{Wiring, route};

const UART: Register = DEVICES.plus(0x2_8000);
const START_RECEIVING: Register = UART;
const STOP_RECEIVING: Register = UART.plus(0x004);
const STOP_SENDING: Register = UART.plus(0x00c);
const START_SENDING: Register = UART.plus(0x008);
const RECEIVED: Register = UART.plus(0x110);
const SENT: Register = UART.plus(0x120);
const ERRORS: Register = UART.plus(0x480);
const SEND_PIN: Register = UART.plus(0x50c);
const RECEIVE_PIN: Register = UART.plus(0x514);
const BAUD_RATE: Register = UART.plus(0x524);
/// Each is an address, and then a length.
const INCOMING_BUFFER: Register = UART.plus(0x534);
const OUTGOING_BUFFER: Register = UART.plus(0x544);

const ON: u32 = 8;
const ON_RECEIVED_AND_SENT: u32 = 1 << 4 | 1 << 8;

static INCOMING: AtomicU8 = AtomicU8::new(0);
static OUTGOING: AtomicU8 = AtomicU8::new(0);
static IS_OPEN: AtomicBool = AtomicBool::new(false);
static IS_SENDING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn start(task: Register, buffer: Register, byte: &'static AtomicU8) {
    buffer.write(byte.as_ptr().expose_provenance() as u32);
    buffer.plus(4).write(1);
    compiler_fence(SeqCst);
    task.write(1);
}

#[inline(always)]
fn is_sending() -> bool {
    if take(SENT) {
        IS_SENDING.store(false, Relaxed);
    }
    IS_SENDING.load(Relaxed)
}

impl<W: Wiring> Uart for Nrf<W> {
    fn open(baud: u32) {
        // A fraction of 16 MHz, of which the chip uses the top 20 bits.
        BAUD_RATE.write((baud * 268 + baud * 27 / 62 + 0x800) & !0xfff);
        if IS_OPEN.swap(true, Relaxed) {
            return;
        }
        let [(send, _), (receive, _), _] = route(W::UART, 0).pins;
        pins::drive(send, true);
        pins::pull_up(receive);
        SEND_PIN.write(send);
        RECEIVE_PIN.write(receive);
        UART.plus(ENABLE).write(ON);
        clear(RECEIVED);
        clear(SENT);
        IS_SENDING.store(false, Relaxed);
        UART.plus(SET_INTERRUPTS).write(ON_RECEIVED_AND_SENT);
        start(START_RECEIVING, INCOMING_BUFFER, &INCOMING);
    }

    fn receive() -> Option<(u8, bool)> {
        take(RECEIVED).then(|| {
            compiler_fence(SeqCst);
            let (byte, errors) = (INCOMING.load(Relaxed), ERRORS.read());
            ERRORS.write(errors);
            start(START_RECEIVING, INCOMING_BUFFER, &INCOMING);
            (byte, errors != 0)
        })
    }

    fn send(byte: u8) -> bool {
        let is_free = !is_sending();
        if is_free {
            OUTGOING.store(byte, Relaxed);
            IS_SENDING.store(true, Relaxed);
            start(START_SENDING, OUTGOING_BUFFER, &OUTGOING);
        }
        is_free
    }

    /// With more to send, the event stays, so that it interrupts again.
    fn rest(has_more: bool) -> bool {
        !has_more && !is_sending()
    }

    fn close() {
        UART.plus(CLEAR_INTERRUPTS).write(ON_RECEIVED_AND_SENT);
        STOP_RECEIVING.write(1);
        STOP_SENDING.write(1);
        UART.plus(ENABLE).write(0);
        pins::pull_up(route(W::UART, 0).pins[0].0);
        IS_OPEN.store(false, Relaxed);
    }
}
