//! What can go wrong.

use core::fmt;

use embedded_io::ErrorKind;

/// Why the network did not do something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
#[non_exhaustive]
pub enum Error {
    /// Another socket has that port.
    AddrInUse = 1,
    /// Nothing listens at the other end.
    ConnectionRefused,
    /// The other end gave up or fell silent, or the network's task has restarted.
    ConnectionReset,
    /// The time ran out first.
    TimedOut,
    /// The board has no address of that kind yet, or its W5500 does not answer. See [`wait_for_ipv4`](crate::wait_for_ipv4).
    NetworkUnreachable,
    /// The name has no such address, or no name server answered.
    NotFound,
    /// The address or the name cannot be used, or the message is too long.
    InvalidInput,
    /// The task has 4 sockets, or the board has 8.
    TooManySockets,
    /// The kernel's heap has no room for the socket's buffers.
    OutOfMemory,
    /// The firmware has no network, or a CoAP response needs an option that this client lacks.
    Unsupported,
}

impl Error {
    pub(crate) fn from_status(status: u8) -> Self {
        use Error::*;
        let known = [
            AddrInUse,
            ConnectionRefused,
            ConnectionReset,
            TimedOut,
            NetworkUnreachable,
            NotFound,
            InvalidInput,
            TooManySockets,
            OutOfMemory,
        ];
        known.into_iter().find(|error| *error as u8 == status).unwrap_or(Unsupported)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Error::AddrInUse => "another socket has that port",
            Error::ConnectionRefused => "nothing listens at the other end",
            Error::ConnectionReset => "the connection is lost",
            Error::TimedOut => "the time ran out",
            Error::NetworkUnreachable => "the board has no address of that kind yet",
            Error::NotFound => "the name was not found",
            Error::InvalidInput => "the address, the name or the length cannot be used",
            Error::TooManySockets => "too many sockets are open",
            Error::OutOfMemory => "the kernel's heap has no room for a socket",
            Error::Unsupported => "that is not supported",
        })
    }
}

impl core::error::Error for Error {}

impl embedded_io::Error for Error {
    fn kind(&self) -> ErrorKind {
        match self {
            Error::AddrInUse => ErrorKind::AddrInUse,
            Error::ConnectionRefused => ErrorKind::ConnectionRefused,
            Error::ConnectionReset => ErrorKind::ConnectionReset,
            Error::TimedOut => ErrorKind::TimedOut,
            Error::NetworkUnreachable => ErrorKind::AddrNotAvailable,
            Error::NotFound => ErrorKind::NotFound,
            Error::InvalidInput => ErrorKind::InvalidInput,
            Error::TooManySockets | Error::OutOfMemory => ErrorKind::OutOfMemory,
            Error::Unsupported => ErrorKind::Unsupported,
        }
    }
}
