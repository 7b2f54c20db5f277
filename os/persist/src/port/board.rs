//! What this crate needs of the kernel. `hosted.rs` has the same, and says what each is.

#![allow(missing_docs)]

use core::panic::Location;

use tussock_kernel::store;
pub use tussock_kernel::store::{
    Region, TICK_HZ, exchange, flush, open, program, report_commit, reset_if_unreadable, resize,
};
pub use tussock_kernel::sync::{Counter, Full, Mutex, MutexGuard, TimedOut};
pub use tussock_kernel::task::restarts;
pub use tussock_kernel::time::{
    now_in_ticks as ticks, sleep_until_tick as sleep_until, to_duration, to_ticks,
};
use tussock_wire::trace::payload::Recovery;

#[inline(always)]
pub fn is_cached() -> bool {
    store::IS_CACHED
}

#[inline(always)]
pub fn require_store<T>() {
    const {
        assert!(
            store::FITS_BESIDE_LOADER || !cfg!(any(feature = "loader", feature = "loaded")),
            "this board has no room for persistent data beside loaded tasks or handlers: give every task `loaded = false`"
        )
    };
}

#[inline(always)]
pub fn report(step: Recovery, count: u32, name: &str) {
    store::report(step, count, 0, name);
}

#[inline(always)]
pub fn report_stall(attempts: u32, place: &Location) {
    store::report(Recovery::Stalled, attempts, place.line(), place.file());
}

#[cfg(not(feature = "loaded"))]
pub use tussock_kernel::task::may_spawn;

#[cfg(not(feature = "loaded"))]
#[inline(always)]
pub fn spawn(
    name: &'static str,
    priority: u8,
    stack: usize,
    body: impl Fn() + Copy + Send + 'static,
) -> bool {
    let builder = tussock_kernel::task::Builder::new(name).priority(priority).stack(stack);
    builder.restart_after_unwinding().spawn_restartable(body).is_ok()
}
