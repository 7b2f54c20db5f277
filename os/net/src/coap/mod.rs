//! CoAP (RFC 7252) over UDP, on `coap-lite`'s messages.

mod client;
mod packet;
mod server;

use alloc::string::String;
use alloc::vec::Vec;

pub use self::client::Request;
pub use self::server::Server;

/// CoAP's usual port.
pub const PORT: u16 = 5683;

/// The most bytes in a payload.
pub const MAX_PAYLOAD_BYTES: usize = 1024;

/// What a request wants done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
#[non_exhaustive]
pub enum Method {
    /// Read the resource.
    Get = 1,
    /// Have it process the payload.
    Post,
    /// Replace it with the payload.
    Put,
    /// Remove it.
    Delete,
}

/// The outcome of a request, such as 2.05.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code(u8);

impl Code {
    /// 2.01.
    pub const CREATED: Code = Code::new(2, 1);
    /// 2.02.
    pub const DELETED: Code = Code::new(2, 2);
    /// 2.04.
    pub const CHANGED: Code = Code::new(2, 4);
    /// 2.05.
    pub const CONTENT: Code = Code::new(2, 5);
    /// 4.00.
    pub const BAD_REQUEST: Code = Code::new(4, 0);
    /// 4.04.
    pub const NOT_FOUND: Code = Code::new(4, 4);
    /// 4.05.
    pub const METHOD_NOT_ALLOWED: Code = Code::new(4, 5);
    /// 5.00.
    pub const INTERNAL_SERVER_ERROR: Code = Code::new(5, 0);

    /// Any other.
    ///
    /// # Panics
    /// Unless the class is 2, 4 or 5 and the detail is below 32.
    pub const fn new(class: u8, detail: u8) -> Self {
        assert!(matches!(class, 2 | 4 | 5) && detail < 32, "that is no code of a response");
        Code(class << 5 | detail)
    }

    /// Whether its class is 2.
    pub const fn is_success(self) -> bool {
        self.0 >> 5 == 2
    }
}

impl core::fmt::Debug for Code {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        write!(formatter, "{}.{:02}", self.0 >> 5, self.0 & 31)
    }
}

impl defmt::Format for Code {
    fn format(&self, formatter: defmt::Formatter) {
        defmt::write!(formatter, "{=u8}.{=u8:02}", self.0 >> 5, self.0 & 31);
    }
}

/// What a server's handler gives, and a client gets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The outcome.
    pub code: Code,
    /// As a request's.
    pub format: Option<u16>,
    /// Up to [`MAX_PAYLOAD_BYTES`].
    pub payload: Vec<u8>,
}

impl Response {
    /// One with no payload.
    pub fn new(code: Code) -> Self {
        Response { code, format: None, payload: Vec::new() }
    }

    /// 2.05, with that text.
    pub fn text(text: impl Into<String>) -> Self {
        Response::content(0, text.into())
    }

    /// 2.05, with a payload in that format.
    pub fn content(format: u16, payload: impl Into<Vec<u8>>) -> Self {
        Response { code: Code::CONTENT, format: Some(format), payload: payload.into() }
    }
}
