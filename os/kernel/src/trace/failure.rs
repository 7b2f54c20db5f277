//! The description of a failure, made without `core::fmt`, whose depth has no bound.

use core::panic::Location;

use tussock_runtime::Backtrace;
use tussock_wire::trace::payload::Cause;

#[cfg_attr(not(feature = "trace"), allow(dead_code))]
pub(crate) struct Failure<'a> {
    pub cause: Cause,
    pub message: &'a [u8],
    pub location: Option<&'a Location<'a>>,
    pub stack_bytes: usize,
    pub backtrace: Backtrace,
}

impl<'a> Failure<'a> {
    pub fn new(cause: Cause, message: &'a [u8], backtrace: Backtrace) -> Self {
        Failure { cause, message, location: None, stack_bytes: 0, backtrace }
    }
}

/// A short message. What does not fit is left out.
pub(crate) struct Text {
    bytes: [u8; if crate::TRACES { 64 } else { 0 }],
    length: usize,
}

impl Text {
    pub fn new() -> Self {
        Text { bytes: [0; _], length: 0 }
    }

    pub fn push(&mut self, text: &str) -> &mut Self {
        text.bytes().for_each(|byte| self.push_byte(byte));
        self
    }

    pub fn push_address(&mut self, address: usize) {
        for shift in (0..8).rev() {
            self.push_byte(b"0123456789abcdef"[address >> (4 * shift) & 15]);
        }
    }

    fn push_byte(&mut self, byte: u8) {
        if let Some(slot) = self.bytes.get_mut(self.length) {
            *slot = byte;
            self.length += 1;
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or(&[])
    }
}
