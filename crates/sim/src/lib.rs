//! Virtual boards on QEMU, and real boards' twins on Renode.
//!
//! The emulator runs in a sandbox beside a worker, which loads it, paces it and reads its trace. A
//! [`VirtualBoard`] keeps to real time and takes input as it comes. A [`Simulation`] runs for a set
//! board time as fast as it can, loses no event and repeats exactly.

mod board;
mod interleave;
mod protocol;
mod simulation;
pub mod twin;
#[doc(hidden)]
pub mod worker;

pub use board::{Controls, News, VirtualBoard};
pub use protocol::{Deploy, Error, FailedDeploy, Identity, Poll};
pub use simulation::{Script, Simulation, simulate};
pub use tussock_api::agent::Input;
pub use tussock_image::has_ethernet;
