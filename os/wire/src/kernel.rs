//! A kernel as it is sent to a board, and as it lies in a slot of the bootloader's.
//!
//! ```text
//! signature │ erased bytes │ fields │ the firmware's flash, from its vectors on
//! ```
//!
//! The signature is as an order's, over the fields and the firmware, and with the key that the board was flashed with.

use crate::words::payloads;

/// The first of the fields.
pub const MAGIC: u32 = u32::from_le_bytes(*b"TUSF");

/// The version of this layout.
pub const FORMAT: u32 = 1;

/// The bytes before the vectors, which must be aligned to as many.
pub const HEADER_BYTES: u32 = 512;

/// Where the fields are.
pub const SIGNED_FROM: u32 = HEADER_BYTES - 4 * Fields::WORDS as u32;

/// How long a new kernel has to start, reach its gateway and be confirmed. A modem can take a minute.
pub const TRIAL_SECONDS: u32 = 120;

/// The watchdog resets a board whose new kernel has neither been confirmed nor given up after this long.
pub const WATCHDOG_SECONDS: u32 = TRIAL_SECONDS + 10;

payloads! {
    /// The words before the vectors.
    Fields {
        /// [`MAGIC`].
        magic,
        /// [`FORMAT`].
        format,
        /// The length of the firmware.
        bytes,
    }
}
