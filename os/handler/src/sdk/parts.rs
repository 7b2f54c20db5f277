//! Pins, buttons and LEDs.

use super::helper_at;
use crate::abi::helper;

/// A pin or a button that the manifest names in `on` or `reads`.
#[derive(Clone, Copy)]
pub struct Input(u32);

/// A pin or an LED that the manifest names in `writes`.
#[derive(Clone, Copy)]
pub struct Output(u32);

/// An input or an output.
pub trait Part: Copy {
    #[doc(hidden)]
    fn number(self) -> u32;
}

/// The levels of all of the handler's parts at one instant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Levels(pub(super) u32);

macro_rules! parts {
    ($($kind:ident),*) => {$(
        impl Part for $kind {
            #[inline(always)]
            fn number(self) -> u32 {
                self.0
            }
        }

        impl $kind {
            #[doc(hidden)]
            pub const fn new(number: u32) -> Self {
                $kind(number)
            }

            /// Whether it is high, pressed or lit now.
            #[inline(always)]
            pub fn is_high(self) -> bool {
                read().is_high(self)
            }
        }
    )*};
}

parts!(Input, Output);

impl Output {
    /// Drives it high or lights it, or the opposite.
    #[inline(always)]
    pub fn set(self, high: bool) {
        write([(self, high)]);
    }

    /// Gives it the other level.
    #[inline(always)]
    pub fn toggle(self) {
        self.set(!self.is_high());
    }
}

impl Levels {
    /// Whether that part was high, pressed or lit.
    #[inline(always)]
    pub fn is_high(self, part: impl Part) -> bool {
        self.0 >> part.number() & 1 != 0
    }
}

/// Reads every part at once.
#[inline(always)]
pub fn read() -> Levels {
    // SAFETY: the helper has this signature.
    Levels(unsafe { helper_at::<extern "C" fn() -> u32>(helper::PINS_READ)() })
}

/// Sets several outputs at once, in the time that one takes.
#[inline(always)]
pub fn write<const N: usize>(levels: [(Output, bool); N]) {
    let (mut mask, mut bits) = (0, 0);
    for (Output(number), high) in levels {
        mask |= 1 << number;
        bits |= u32::from(high) << number;
    }
    // SAFETY: the helper has this signature.
    unsafe { helper_at::<extern "C" fn(u32, u32)>(helper::PINS_WRITE)(mask, bits) }
}
