//! What can go wrong with a peripheral.

use core::fmt;

use embedded_hal::i2c::NoAcknowledgeSource;
use embedded_hal::{i2c, pwm, spi};
use tussock_abi::peripheral::failure;

/// Why a peripheral has failed. It can be used again after any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
#[non_exhaustive]
pub enum Error {
    /// No device on the I2C bus has answered to the address.
    AddressRefused = failure::ADDRESS_REFUSED as isize,
    /// The I2C device has not acknowledged a byte.
    DataRefused = failure::DATA_REFUSED as isize,
    /// The chip has reported a fault, such as another controller on the bus.
    Hardware = failure::HARDWARE as isize,
    /// Nothing has moved for 100 ms, as when a line is held low.
    TimedOut = failure::TIMED_OUT as isize,
    /// The transaction had lasted over a second, and another was waiting.
    Evicted = failure::EVICTED as isize,
    /// The UART has lost or garbled bytes, behind those that were last read.
    Overrun = failure::OVERRUN as isize,
    /// The board, or the kernel on it, lacks this.
    Unsupported = failure::UNSUPPORTED as isize,
}

impl Error {
    #[cfg(feature = "loaded")]
    pub(crate) fn from_code(code: usize) -> Self {
        use Error::*;
        let all = [AddressRefused, DataRefused, Hardware, TimedOut, Evicted, Overrun];
        all.into_iter().find(|error| *error as usize == code).unwrap_or(Unsupported)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Error::AddressRefused => "no device has answered: check its address and its wires",
            Error::DataRefused => "the device has refused a byte",
            Error::Hardware => "the chip has reported a fault",
            Error::TimedOut => "nothing has moved for 100 ms: check the wires and their pull-ups",
            Error::Evicted => "the transaction kept the bus for over a second: split it",
            Error::Overrun => "bytes were lost: check the rate, or read sooner",
            Error::Unsupported => "the board or its kernel lacks this",
        })
    }
}

impl core::error::Error for Error {}

impl i2c::Error for Error {
    fn kind(&self) -> i2c::ErrorKind {
        match self {
            Error::AddressRefused => i2c::ErrorKind::NoAcknowledge(NoAcknowledgeSource::Address),
            Error::DataRefused => i2c::ErrorKind::NoAcknowledge(NoAcknowledgeSource::Data),
            Error::Hardware | Error::TimedOut => i2c::ErrorKind::Bus,
            _ => i2c::ErrorKind::Other,
        }
    }
}

impl spi::Error for Error {
    fn kind(&self) -> spi::ErrorKind {
        spi::ErrorKind::Other
    }
}

impl pwm::Error for Error {
    fn kind(&self) -> pwm::ErrorKind {
        pwm::ErrorKind::Other
    }
}

impl embedded_io::Error for Error {
    fn kind(&self) -> embedded_io::ErrorKind {
        match self {
            Error::Overrun => embedded_io::ErrorKind::InvalidData,
            Error::Unsupported => embedded_io::ErrorKind::Unsupported,
            _ => embedded_io::ErrorKind::Other,
        }
    }
}
