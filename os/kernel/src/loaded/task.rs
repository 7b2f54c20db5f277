//! What a loaded task can ask about itself.

use tussock_abi::call::kernel::{SET_PRIORITY, YIELD};

use super::call::private;

/// Lets the other ready tasks of the caller's priority run first.
#[inline]
pub fn yield_now() {
    private(YIELD, 0, 0);
}

/// Sets the calling task's priority until it restarts, at most to the one in its manifest.
#[inline]
pub fn set_priority(priority: u8) {
    private(SET_PRIORITY, priority.into(), 0);
}

/// How often the calling task has restarted.
#[inline]
pub fn restarts() -> u32 {
    super::start::RESTARTS.load() as u32
}

#[doc(hidden)]
pub use crate::stack_note::note_stack;
