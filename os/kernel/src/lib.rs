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

#![no_std]
#![feature(alloc_error_handler)]
#![allow(unsafe_code)]

extern crate alloc;

mod boot;
mod context;
mod critical;
mod fatal;
pub mod handler;
pub mod heap;
mod port;
mod recovery;
pub mod sync;
pub mod task;
pub mod time;
#[cfg_attr(not(feature = "trace"), path = "trace/off.rs")]
pub mod trace;

/// Whether the firmware has a trace.
pub const TRACES: bool = cfg!(feature = "trace");
