//! What tasks and handlers have in common.

use tussock_arch::{Cpu, Processor};
use tussock_runtime::Stack;

use crate::trace::Recorder;

/// A handler, or one instance of a task. Only the code that runs in it changes it.
#[repr(C)]
pub(crate) struct Context {
    pub stack: Stack,
    pub is_handler: bool,
    #[cfg(feature = "loader")]
    pub is_process: bool,
    pub recorder: Recorder,
}

impl Context {
    #[inline(always)]
    pub const fn new(stack: Stack, is_handler: bool, recorder: Recorder) -> Self {
        Context {
            stack,
            is_handler,
            #[cfg(feature = "loader")]
            is_process: false,
            recorder,
        }
    }

    /// The caller's. The reference must not leave it.
    #[inline(always)]
    pub fn current() -> &'static Context {
        // SAFETY: the boot sets a context before anything else, and one outlives the code that runs in it.
        unsafe { &*Processor::context().cast() }
    }
}

/// Runs kernel code whose depth the linker stage has bounded, where the limit does not apply: it has
/// interrupted someone else's, or may use the reserve.
#[inline(always)]
pub(crate) fn without_checks<T>(code: impl FnOnce() -> T) -> T {
    if !tussock_runtime::CHECKS_STACKS {
        return code();
    }
    let limit = tussock_runtime::limit();
    // SAFETY: each caller has room for that depth.
    unsafe { tussock_runtime::set_limit(0) };
    let result = code();
    // SAFETY: it is the limit that was there.
    unsafe { tussock_runtime::set_limit(limit) };
    result
}
