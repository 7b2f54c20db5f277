//! The serial console. What is written also goes into the trace, under the writer's name.

use core::fmt::{self, Write};

use tussock_kernel::sync::Mutex;

use crate::driver::console::{self, Port};

/// Whether the last line ended in a carriage return, which a line feed may follow.
static READER: Mutex<bool> = Mutex::new(false);

impl Write for Port {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.send(text.as_bytes());
        Ok(())
    }
}

/// Writes bytes. Those of other linked tasks do not come between them.
pub fn write(bytes: &[u8]) {
    Port::with(|port| port.send(bytes));
}

#[doc(hidden)]
pub fn print(text: fmt::Arguments) {
    // The port cannot fail, and a value that does has said all that it can.
    Port::with(|port| _ = port.write_fmt(text));
}

/// Blocks until a byte has arrived, and takes it.
pub fn read_byte() -> u8 {
    let _reader = READER.lock();
    console::take()
}

/// Blocks until a line has arrived, and gives it without its end. What does not fit the buffer is left
/// out, as is everything from the first byte that is not UTF-8.
pub fn read_line(buffer: &mut [u8]) -> &str {
    let mut after_return = READER.lock();
    let mut length = 0;
    loop {
        let byte = console::take();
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
