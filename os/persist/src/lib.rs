//! Tasks that survive power failure. The `tussock` crate's `persist` module documents them for programs.
//!
//! Everything here is written for memory in which each word is kept as it is stored, so the power may fail
//! between any two stores. On flash the same code runs on a copy in RAM. It then also *marks* the words that
//! it has changed, and a *flush* keeps all marked words at once. A flush may keep the whole copy instead, which
//! is only what a power failure at that moment would have left in place.

#![no_std]
#![allow(unsafe_code)]

extern crate alloc;

mod boxed;
mod calls;
mod channel;
mod clock;
#[cfg(not(feature = "loaded"))]
mod device;
mod failure;
mod heap;
mod journal;
mod loops;
mod mount;
mod mutex;
mod named;
mod place;
mod pointer;
#[cfg_attr(target_os = "none", path = "port/board.rs")]
#[cfg_attr(not(target_os = "none"), path = "port/hosted.rs")]
#[doc(hidden)]
pub mod port;
mod queue;
mod schema;
mod seal;
mod signals;
mod slot;
#[cfg(not(feature = "loaded"))]
mod spawn;
pub mod storage;
mod store;
mod task;
mod timer;
mod transaction;
mod var;

#[doc(hidden)]
pub use tussock_store::{hash, mix};

pub use self::boxed::Box;
pub use self::channel::{Receiver, Sender};
#[cfg(not(feature = "loaded"))]
pub use self::device::{DeviceError, use_flash, use_storage};
pub use self::mount::reset;
pub use self::mutex::Mutex;
pub use self::pointer::Ptr;
pub use self::queue::Queue;
pub use self::schema::Persist;
pub use self::seal::RefMut;
pub use self::signals::{EventFlags, Semaphore};
#[cfg(not(feature = "loaded"))]
pub use self::spawn::{JoinHandle, SpawnError};
pub use self::task::{Builder, Task, run};
pub use self::timer::Timer;
pub use self::transaction::Transaction;
pub use self::var::{Migration, Var};
