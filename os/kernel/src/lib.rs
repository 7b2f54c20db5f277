//! Tasks, handlers, time, synchronisation, recovery and tracing.
//!
//! Tasks run the kernel on their own stacks, and an overflow must never unwind it. So every way in is
//! marked for the linker stage, by the section that it names:
//!
//! - `.tussock.sealed` has no check below its entry. A panic that is due may start at the entry, unless
//!   that is `extern "C"`, and never inside.
//! - `.tussock.blocking` is sealed and may wait. A program whose handler calls one does not link.
//! - `.tussock.slack` is entered by hardware or assembly, with checks off.
//!
//! The linker stage measures the deepest chain of calls below any of them, and every stack has that
//! much slack below its limit. So none may recurse or call through a pointer, or the link fails.
//!
//! A loaded task has the same `sync`, `time`, `heap`, `named`, `reactor`, `settings` and `store`, and `loaded` in place of the rest.

#![no_std]
#![feature(alloc_error_handler)]
#![allow(unsafe_code)]

extern crate alloc;

mod build_id;
pub mod heap;
pub mod map;
pub mod named;
pub mod reactor;
pub mod settings;
mod stack_note;
pub mod store;
pub mod sync;
pub mod time;

/// Declares what only a firmware has. The crate that uses it has a feature `loaded` too.
#[macro_export]
macro_rules! in_firmware {
    ($($item:item)*) => { $(#[cfg(not(feature = "loaded"))] $item)* };
}

in_firmware! {
    mod boot;
    pub mod bpf;
    mod clock;
    mod context;
    mod critical;
    mod debugger;
    pub mod exclusive;
    mod fatal;
    #[macro_use]
    pub mod handler;
    #[cfg(feature = "loader")]
    pub mod loader;
    mod port;
    #[cfg(feature = "loader")]
    pub mod process;
    mod recovery;
    mod registry;
    pub mod sleep;
    pub mod task;
    #[cfg_attr(not(feature = "trace"), path = "trace/off.rs")]
    pub mod trace;
}

#[cfg(feature = "loaded")]
pub mod loaded;
#[cfg(feature = "loaded")]
use self::loaded::{clock, port, registry};
#[cfg(feature = "loaded")]
pub use self::loaded::{task, trace};

/// Whether the firmware has a trace.
pub const TRACES: bool = cfg!(feature = "trace");
