//! The items that every handler has. The kernel checks each access, so none of this is trusted.
#![allow(unsafe_code)]

mod memory;
mod parts;

pub use self::memory::{Entry, Global, Map, MapItem, Sender};
pub use self::parts::{Input, Levels, Output, Part, read, write};
use crate::TICK_HZ;
use crate::abi::helper;

/// Why the handler runs.
#[repr(C)]
pub struct Event {
    ticks: [u32; 2],
    source: u32,
    value: u32,
    pins: u32,
    count: u32,
}

impl Event {
    /// The clock at the interrupt. [`micros`] and [`millis`] give lengths of time in the same unit.
    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        u64::from(self.ticks[0]) | u64::from(self.ticks[1]) << 32
    }

    /// For an edge: whether it is one of that pin or button.
    #[inline(always)]
    pub fn is_from(&self, part: Input) -> bool {
        self.source == part.number()
    }

    /// For an edge: whether the pin is now high, or the button pressed.
    #[inline(always)]
    pub fn is_high(&self) -> bool {
        self.value != 0
    }

    /// For the console: the byte that has arrived.
    #[inline(always)]
    pub fn byte(&self) -> u8 {
        self.value as u8
    }

    /// For a timer: the periods since the last run, which is 1 unless some were missed.
    #[inline(always)]
    pub fn periods(&self) -> u32 {
        self.value
    }

    /// The levels of the handler's parts just after the event.
    #[inline(always)]
    pub fn levels(&self) -> Levels {
        Levels(self.pins)
    }

    /// How many runs came before, those of the versions that this one replaced included.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.count
    }
}

/// The clock, in ticks since the board started.
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: the helper has this signature.
    unsafe { helper_at::<extern "C" fn() -> u64>(helper::CLOCK)() }
}

/// The ticks in that many microseconds.
#[inline(always)]
pub const fn micros(count: u64) -> u64 {
    count * (TICK_HZ / 1_000_000)
}

/// The ticks in that many milliseconds.
#[inline(always)]
pub const fn millis(count: u64) -> u64 {
    count * (TICK_HZ / 1000)
}

/// LLVM makes a call to a constant address the call of the helper with that number.
///
/// # Safety
/// `F` is a pointer to a function with the helper's signature.
#[inline(always)]
unsafe fn helper_at<F>(number: u32) -> F {
    // SAFETY: the caller's promise.
    unsafe { core::mem::transmute_copy(&(number as usize)) }
}

#[doc(hidden)]
#[inline(always)]
pub fn __trace(format: &'static str, first: i64, second: i64) {
    // SAFETY: the helper has this signature.
    unsafe {
        helper_at::<extern "C" fn(*const u8, i64, i64)>(helper::TRACE)(
            format.as_ptr(),
            first,
            second,
        )
    }
}

#[doc(hidden)]
pub const fn __has_places(format: &str, values: usize) -> bool {
    let (mut rest, mut places) = (format.as_bytes(), 0);
    loop {
        (rest, places) = match rest {
            [b'{', b'{', later @ ..] => (later, places),
            [b'{', b'}' | b':', later @ ..] => (later, places + 1),
            [b'{', ..] => return false,
            [_, later @ ..] => (later, places),
            [] => return places == values,
        };
    }
}

/// Logs a line with up to two integers, each in the place of a `{}`, or of a `{:x}` for hexadecimal.
#[macro_export]
macro_rules! trace {
    ($format:literal $(,)?) => {
        $crate::trace!(@0, $format, 0, 0)
    };
    ($format:literal, $first:expr $(,)?) => {
        $crate::trace!(@1, $format, $first, 0)
    };
    ($format:literal, $first:expr, $second:expr $(,)?) => {
        $crate::trace!(@2, $format, $first, $second)
    };
    (@$values:literal, $format:literal, $first:expr, $second:expr) => {{
        const _: () = assert!(
            $crate::__has_places($format, $values),
            "a handler's trace has a pair of braces for each integer that follows, with no name between them"
        );
        $crate::__trace(concat!($format, "\0"), ($first) as i64, ($second) as i64)
    }};
    ($($anything:tt)*) => {
        compile_error!("a handler's trace takes a text in quotes and at most two integers")
    };
}
