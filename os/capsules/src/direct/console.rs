//! The serial port. Where the firmware loads tasks, the link for updates shares it.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use core::time::Duration;

use tussock_boards::{Hardware, kernel_lines};
use tussock_chips::Peripherals;
use tussock_kernel::sync::{Counter, Mutex};
use tussock_kernel::{handler, sleep, time, trace};

/// Input that no task has read yet. When it is full, the port is left to hold what it can, unless that
/// would hold up the link: then further text is dropped.
const BUFFER_BYTES: usize = 128;
const HAS_LINK: bool = cfg!(feature = "loader");

/// About as long as a byte takes at 115,200 baud.
pub(crate) const BYTE_TIME: Duration = Duration::from_micros(100);

static IS_STARTED: AtomicBool = AtomicBool::new(HAS_LINK);
/// Set by the first read, so that a program that never reads has no buffer.
static IS_READ: AtomicBool = AtomicBool::new(HAS_LINK);

static WRITER: Mutex<Port> = Mutex::new(Port);

static BUFFER: [AtomicU8; BUFFER_BYTES] = [const { AtomicU8::new(0) }; BUFFER_BYTES];
static RECEIVED: Counter = Counter::new();
static TAKEN: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Port;

impl Port {
    #[inline(always)]
    pub fn with(work: impl FnOnce(&mut Port)) {
        let mut port = WRITER.lock();
        if !IS_STARTED.load(Relaxed) {
            Hardware::start_console();
            IS_STARTED.store(true, Relaxed);
        }
        work(&mut port);
    }

    pub fn send(&mut self, bytes: &[u8]) {
        trace::console(bytes);
        for &byte in bytes {
            while !try_send(byte) {
                time::sleep(BYTE_TIME);
            }
        }
    }
}

/// Text waits while the link's reply is on the port, and its zeros, which would start a frame, are left out.
#[inline(always)]
pub(crate) fn try_send(byte: u8) -> bool {
    #[cfg(feature = "loader")]
    if byte == 0 || tussock_kernel::loader::is_replying() {
        return byte == 0;
    }
    Hardware::try_send(byte)
}

#[inline(always)]
pub(super) fn start() {
    if HAS_LINK {
        Hardware::start_console();
    }
}

pub(crate) fn take() -> u8 {
    loop {
        let received = RECEIVED.get();
        if let Some(byte) = try_take() {
            return byte;
        }
        if !IS_READ.load(Relaxed) {
            Port::with(|_| {});
            IS_READ.store(true, Release);
        }
        // The interrupt may have left bytes in the port for want of room.
        handler::raise(kernel_lines::CONSOLE);
        RECEIVED.wait_for_change(received);
    }
}

/// Each byte goes to one of those who ask.
pub(crate) fn try_take() -> Option<u8> {
    if sleep::start_listening() {
        // Some of that text may be the remains of a byte or a frame that woke the chip.
        TAKEN.store(RECEIVED.get(), Release);
    }
    let mut byte = None;
    let _none_waiting = TAKEN.fetch_update(AcqRel, Acquire, |taken| {
        byte = (RECEIVED.get() != taken).then(|| BUFFER[taken % BUFFER_BYTES].load(Relaxed));
        byte.map(|_| taken.wrapping_add(1))
    });
    byte
}

/// The `CONSOLE` interrupt.
#[inline(always)]
pub fn interrupt(interrupt: &super::Interrupt) {
    Hardware::acknowledge_console();
    let has_room = || RECEIVED.get().wrapping_sub(TAKEN.load(Acquire)) < BUFFER_BYTES;
    while HAS_LINK || IS_READ.load(Acquire) && has_room() {
        let Some(byte) = Hardware::try_receive() else { return };
        sleep::stir();
        #[cfg(feature = "loader")]
        if tussock_kernel::loader::receive_from_serial(byte) {
            continue;
        }
        interrupt.byte(byte);
        if HAS_LINK && !has_room() {
            continue;
        }
        BUFFER[RECEIVED.get() % BUFFER_BYTES].store(byte, Relaxed);
        RECEIVED.add(1);
        #[cfg(feature = "loader")]
        tussock_kernel::process::news::announce(tussock_kernel::process::news::CONSOLE);
    }
}
