//! eBPF handlers.
//!
//! They run inside the drivers' interrupts, on the first core and at one level, so none interrupts another.
//! A firmware without the feature `handlers` has only the engine, which the linker drops unless it is used.

mod engine;

pub use tussock_bpf::*;

pub use self::engine::Engine;

#[cfg(feature = "handlers")]
mod attached;
#[cfg(feature = "handlers")]
pub mod dispatch;
#[cfg(feature = "handlers")]
mod helpers;
#[cfg(feature = "handlers")]
mod packaged;
#[cfg(feature = "handlers")]
mod throttle;

#[cfg(feature = "handlers")]
pub(crate) use self::{
    attached::Attached,
    helpers::{__tussock_release_parts as release_parts, Helpers},
    packaged::Packaged,
};
