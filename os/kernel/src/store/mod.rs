//! A program's part of the board's persistent memory. `tussock-persist` builds on this, and its `Board` says what
//! each function does.

#![allow(missing_docs)]

#[cfg(not(feature = "loaded"))]
pub(crate) mod area;
#[cfg_attr(not(feature = "loaded"), path = "linked.rs")]
#[cfg_attr(feature = "loaded", path = "loaded.rs")]
mod calls;

use core::ptr::NonNull;

use tussock_abi::call::store::MAX_TEXT_BYTES;
use tussock_boards::persist as board;
pub use tussock_boards::{CORES, TICK_HZ};
use tussock_wire::trace::payload::{Persist, Recovery};

pub use self::calls::{exchange, flush, open, reset_if_unreadable, resize};

pub const IS_CACHED: bool = board::IS_FLASH;
pub const FITS_BESIDE_LOADER: bool = !board::EXCLUDES_LOADER;

pub struct Region {
    pub base: NonNull<u32>,
    pub words: usize,
    pub marks: *mut u32,
}

#[inline]
pub fn program() -> u32 {
    crate::build_id::build_id().first_chunk().copied().map_or(0, u32::from_le_bytes)
}

#[inline(always)]
pub fn report(step: Recovery, count: u32, line: u32, text: &str) {
    if crate::TRACES {
        // The end of a path says more than its start.
        let text =
            text.as_bytes().get(text.len().saturating_sub(MAX_TEXT_BYTES)..).unwrap_or_default();
        calls::report(Persist { step: step as u32, count, line }, text);
    }
}

#[inline(always)]
pub fn report_commit() {
    if crate::TRACES {
        calls::report_commit();
    }
}
