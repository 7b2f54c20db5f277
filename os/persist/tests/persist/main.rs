//! Persistent tasks on a board that runs on the host, with the power cut everywhere.
//!
//! With the feature `loaded`, the program is a loaded task, which is also stopped at every store.

// The derive and the workloads know the crate that programs use.
extern crate self as tussock;

mod board;
mod boxes;
mod calls;
mod damage;
mod keys;
mod limits;
mod replay;
mod schema;
mod seals;
#[cfg(not(feature = "loaded"))]
mod spawning;
#[cfg(not(feature = "loaded"))]
mod sweeps;
#[cfg(not(feature = "loaded"))]
#[path = "../../../../tests/kernel/programs/workloads/mod.rs"]
mod workloads;

pub use tussock_persist as __private;

#[cfg(not(feature = "loaded"))]
use self::persist as api;

#[allow(missing_docs)]
pub mod persist {
    pub use tussock_macros::Persist;
    pub use tussock_persist::*;
}
