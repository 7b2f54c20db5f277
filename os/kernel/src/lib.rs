//! Tasks, handlers, time, synchronisation, recovery and tracing.
//!
//! Tasks run the kernel on their own stacks, and an overflow must never unwind it. So every way in is
//! marked for the linker stage, by the section that it names:
//!
//! - `.tussock.sealed` checks the stack once, for the deepest chain of calls below it, before it takes
//!   the lock. A panic may start at its entry, unless it is `extern "C"`, and never inside.
//! - `.tussock.blocking` is sealed and may wait. A program whose handler calls one does not link.
//! - `.tussock.slack` is entered by hardware or assembly, with checks off. Every stack leaves room for
//!   the deepest of these.
//!
//! None of them may recurse or call through a pointer, or the link fails.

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
