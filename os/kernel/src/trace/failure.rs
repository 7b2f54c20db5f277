//! The description of a failure, made without `core::fmt`, whose depth has no bound.

// Without a trace, and in a loaded task, only a part of this is used.
#![cfg_attr(any(not(feature = "trace"), feature = "loaded"), allow(dead_code))]

use core::panic::Location;

use tussock_boards::RAM_BYTES;
use tussock_runtime::{Backtrace, Stack};
use tussock_wire::trace::payload::{self, Cause, Outcome};

/// A deep backtrace keeps its innermost and its outermost frames.
const INNER_FRAMES: usize = if RAM_BYTES >= 64 << 10 { 16 } else { 8 };
const OUTER_FRAMES: usize = 4;

/// A longer file name keeps its end.
const MAX_FILE_BYTES: usize = 200;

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

    /// What the run time has reported on that stack.
    #[inline(always)]
    pub fn of(cause: tussock_runtime::Cause<'a>, backtrace: Backtrace, stack: &Stack) -> Self {
        use tussock_runtime::Cause::{Condemned, OutOfStack, Overflow, Panic};
        let (cause, message, location): (_, &[u8], _) = match cause {
            _ if !crate::TRACES => (Cause::Panic, b"", None),
            Panic { message, location } => (Cause::Panic, message, location),
            Overflow => (Cause::StackOverflow, b"", None),
            OutOfStack => (
                Cause::StackOverflow,
                b"it overflowed where it cannot unwind, and had no memory for more stack",
                None,
            ),
            Condemned => (Cause::Budget, b"it did not check in with its watchdog", None),
        };
        Failure { cause, message, location, stack_bytes: stack.capacity(), backtrace }
    }

    /// Gives `write` the record's words, its frames and its file name.
    #[inline(always)]
    pub fn encode(&self, outcome: Outcome, write: impl FnOnce(payload::Fault, &[u32], &[u8])) {
        let mut frames = [0; INNER_FRAMES + OUTER_FRAMES];
        let mut count = 0;
        for address in self.backtrace.clone().filter(|&address| address != 0) {
            // Once it is full, each frame pushes the outer ones along. Swaps keep `memmove` off the stack.
            let mut carried = address as u32;
            let places =
                if count < frames.len() { count..count + 1 } else { INNER_FRAMES..frames.len() };
            for place in frames.get_mut(places).into_iter().flatten().rev() {
                core::mem::swap(place, &mut carried);
            }
            count += 1;
        }
        let frames = &frames[..count.min(frames.len())];
        let file = self.location.map_or(&[][..], |location| location.file().as_bytes());
        let file = &file[file.len().saturating_sub(MAX_FILE_BYTES)..];
        let fault = payload::Fault {
            cause: self.cause as u32,
            outcome: outcome as u32,
            line: self.location.map_or(0, |location| location.line()),
            column: self.location.map_or(0, |location| location.column()),
            frames: frames.len() as u32,
            omitted_frames: (count - frames.len()) as u32,
            omitted_after: frames.len().min(INNER_FRAMES) as u32,
            file_bytes: file.len() as u32,
            stack_bytes: self.stack_bytes as u32,
        };
        write(fault, frames, file);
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

    pub fn push(&mut self, text: &str) {
        text.bytes().for_each(|byte| self.push_byte(byte));
    }

    pub fn describe(&mut self, exception: &tussock_arch::Exception) {
        self.push(exception.description);
        if let Some(target) = exception.target {
            self.push(" at 0x");
            (0..8)
                .rev()
                .for_each(|digit| self.push_byte(b"0123456789abcdef"[target >> (4 * digit) & 15]));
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
