//! The serial port besides the console.

use embedded_io::ErrorType;
use tussock_abi::peripheral::action::{FINISH, PREPARE, READ, WRITE};
use tussock_abi::peripheral::{MAX_BYTES, Request, kind};
use tussock_kernel::reactor::until;

use super::Error;
use crate::driver::peripherals::{ask, uart_source};

/// A serial port, with the `Read` and `Write` of `embedded-io` and of `embedded-io-async`.
///
/// The kernel keeps up to 256 bytes that have arrived, and 64 that are to be sent. One copy can read while
/// another writes. A future that is dropped has taken and sent nothing.
#[derive(Clone, Copy, Debug)]
pub struct Uart {
    index: u8,
    baud: u32,
}

impl Uart {
    #[doc(hidden)]
    pub const fn new(index: u8, baud: u32) -> Self {
        Uart { index, baud }
    }

    /// From now on, what arrives is kept.
    #[doc(hidden)]
    pub fn prepare(&self) {
        let _shows_at_its_first_use = self.attempt(PREPARE, false, &mut []);
    }

    /// Gives how many bytes it has moved, unless it would have had to wait.
    fn attempt(&self, action: u32, waits: bool, bytes: &mut [u8]) -> Option<Result<usize, Error>> {
        let request = Request {
            index: self.index.into(),
            action,
            token: 0,
            hz: self.baud,
            option: waits.into(),
        };
        let length = bytes.len().min(MAX_BYTES);
        let progress = ask::<{ kind::UART }>(&request, &mut bytes[..length]);
        progress.map(|progress| progress.is_done.then_some(progress.moved)).transpose()
    }

    fn attempt_write(&self, waits: bool, bytes: &[u8]) -> Option<Result<usize, Error>> {
        let (mut copy, length) = ([0; MAX_BYTES], bytes.len().min(MAX_BYTES));
        copy[..length].copy_from_slice(&bytes[..length]);
        self.attempt(WRITE, waits, &mut copy[..length])
    }
}

impl ErrorType for Uart {
    type Error = Error;
}

impl embedded_io::Read for Uart {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Error> {
        self.attempt(READ, true, bytes).unwrap_or(Err(Error::Unsupported))
    }
}

impl embedded_io::Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        self.attempt_write(true, bytes).unwrap_or(Err(Error::Unsupported))
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.attempt(FINISH, true, &mut []).unwrap_or(Err(Error::Unsupported)).map(drop)
    }
}

impl embedded_io_async::Read for Uart {
    async fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Error> {
        until(uart_source(), || self.attempt(READ, false, bytes)).await
    }
}

impl embedded_io_async::Write for Uart {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, Error> {
        until(uart_source(), || self.attempt_write(false, bytes)).await
    }

    async fn flush(&mut self) -> Result<(), Error> {
        until(uart_source(), || self.attempt(FINISH, false, &mut [])).await.map(drop)
    }
}
