//! The serial console. What is written also goes into the trace, under the writer's name.

use core::fmt::{self, Write};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use core::time::Duration;

use tussock_boards::{Hardware, kernel_lines};
use tussock_chips::Peripherals;
use tussock_kernel::sync::{Counter, Mutex};
use tussock_kernel::{handler, time, trace};

/// Input that no task has read yet. When it is full, the port is left to hold what it can.
const BUFFER_BYTES: usize = 128;

/// About as long as a byte takes at 115,200 baud.
const BYTE_TIME: Duration = Duration::from_micros(100);

static IS_STARTED: AtomicBool = AtomicBool::new(false);
/// Set by the first read, so that a program that never reads has no buffer.
static IS_READ: AtomicBool = AtomicBool::new(false);

static WRITER: Mutex<Port> = Mutex::new(Port);
/// Whether the last line ended in a carriage return, which a line feed may follow.
static READER: Mutex<bool> = Mutex::new(false);

static BUFFER: [AtomicU8; BUFFER_BYTES] = [const { AtomicU8::new(0) }; BUFFER_BYTES];
static RECEIVED: Counter = Counter::new();
static TAKEN: AtomicUsize = AtomicUsize::new(0);

struct Port;

impl Port {
    fn lock() -> impl core::ops::DerefMut<Target = Port> {
        let port = WRITER.lock();
        if !IS_STARTED.load(Relaxed) {
            Hardware::start_console();
            IS_STARTED.store(true, Relaxed);
        }
        port
    }

    fn send(&mut self, bytes: &[u8]) {
        trace::console(bytes);
        for &byte in bytes {
            while !Hardware::try_send(byte) {
                time::sleep(BYTE_TIME);
            }
        }
    }
}

impl Write for Port {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.send(text.as_bytes());
        Ok(())
    }
}

/// Writes bytes, which those of other tasks do not come between.
pub fn write(bytes: &[u8]) {
    Port::lock().send(bytes);
}

#[doc(hidden)]
pub fn print(text: fmt::Arguments) {
    // The port cannot fail, and a value that does has said all that it can.
    let _ = Port::lock().write_fmt(text);
}

/// Blocks until a byte has arrived, and takes it.
pub fn read_byte() -> u8 {
    let _reader = READER.lock();
    take()
}

/// Blocks until a line has arrived, and gives it without its end. What does not fit the buffer is left
/// out, as is everything from the first byte that is not UTF-8.
pub fn read_line(buffer: &mut [u8]) -> &str {
    let mut after_return = READER.lock();
    let mut length = 0;
    loop {
        let byte = take();
        let is_second_half = core::mem::replace(&mut *after_return, byte == b'\r') && byte == b'\n';
        match byte {
            _ if is_second_half => {}
            b'\r' | b'\n' => {
                return buffer[..length].utf8_chunks().next().map_or("", |chunk| chunk.valid());
            }
            _ if length < buffer.len() => {
                buffer[length] = byte;
                length += 1;
            }
            _ => {}
        }
    }
}

/// The caller holds `READER`.
fn take() -> u8 {
    let taken = TAKEN.load(Relaxed);
    if RECEIVED.get() == taken {
        if !IS_READ.load(Relaxed) {
            drop(Port::lock());
            IS_READ.store(true, Release);
        }
        // The interrupt may have left bytes in the port for want of room.
        handler::raise(kernel_lines::CONSOLE);
        RECEIVED.wait_for_change(taken);
    }
    let byte = BUFFER[taken % BUFFER_BYTES].load(Relaxed);
    TAKEN.store(taken.wrapping_add(1), Release);
    byte
}

/// The `CONSOLE` interrupt.
#[inline(always)]
pub fn interrupt() {
    Hardware::acknowledge_console();
    while IS_READ.load(Acquire) && RECEIVED.get().wrapping_sub(TAKEN.load(Acquire)) < BUFFER_BYTES {
        let Some(byte) = Hardware::try_receive() else { return };
        BUFFER[RECEIVED.get() % BUFFER_BYTES].store(byte, Relaxed);
        RECEIVED.add(1);
    }
}
