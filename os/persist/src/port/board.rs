//! What this crate needs of the kernel. `hosted.rs` has the same, and says what each is.

#![allow(missing_docs)]

use core::panic::Location;

use tussock_kernel::store;
pub use tussock_kernel::store::{
    Region, TICK_HZ, exchange, flush, open, program, report_commit, reset_if_unreadable, resize,
};
pub use tussock_kernel::sync::{Full, Mutex, MutexGuard, TimedOut, Want, Watched};
pub use tussock_kernel::task::{restarts, yield_now};
pub use tussock_kernel::time::{
    now_in_ticks as ticks, sleep_until_tick as sleep_until, to_duration, to_ticks,
};
use tussock_wire::trace::payload::Recovery;

pub const SHARES_CORES: bool = store::CORES > 1;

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
pub use tussock_kernel::task::{may_spawn, priority, set_priority};

#[cfg(not(feature = "loaded"))]
#[inline(always)]
pub fn spawn(
    name: &'static str,
    priority: u8,
    stack: usize,
    body: impl Fn() + Copy + Send + 'static,
) -> bool {
    let builder = tussock_kernel::task::Builder::new(name).priority(priority).stack(stack);
    builder.unnoted().restart_after_unwinding().spawn_restartable(body).is_ok()
}

#[cfg(not(feature = "loaded"))]
#[inline(always)]
pub fn note_stack(name: &str, stack: usize, body: fn()) {
    // SAFETY: the linker stage takes only its address, and nothing calls it.
    let entry =
        unsafe { core::mem::transmute::<fn(), unsafe extern "C-unwind" fn(*const ())>(body) };
    tussock_kernel::task::note_stack(name, stack, entry);
}

pub fn is_static(address: usize) -> bool {
    unsafe extern "C" {
        static __tussock_data_start: u8;
        static __tussock_bss_end: u8;
    }
    // The compiler must not reason about a static from the symbols around it.
    let statics = (&raw const __tussock_data_start).addr()..(&raw const __tussock_bss_end).addr();
    core::hint::black_box(statics).contains(&address)
}
