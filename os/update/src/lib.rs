//! Installs signed sets of tasks in flash, so that a power cut at any moment leaves the old set or the new.
//!
//! Packages are appended to space that was erased beforehand, and never changed. Which of them count is
//! said by the newest whole record of a journal, so writing one record switches any number of tasks at
//! once. Nothing here knows a processor or a transport, so all of it also runs on the host.

#![cfg_attr(not(feature = "host"), no_std)]

#[cfg(feature = "host")]
pub mod host;
mod identity;
mod installer;
mod journal;
#[cfg_attr(not(feature = "slots"), path = "no_kernel.rs")]
mod kernel;
mod layout;
mod plan;
mod state;
#[cfg(feature = "slots")]
pub mod swap;
mod transfer;

pub use self::identity::{SECRET_OFFSET, Secret, enrolment, is_signature, key_id};
pub use self::installer::{Installer, Task};
pub use self::layout::{Flash, FlashFailed, Layout, Slots, Span, WRITE_BYTES};

/// The most tasks that any board loads.
pub const MAX_TASKS: usize = 16;
