//! The kernel's decisions: its lock, run queue, timers and wait queues.
//!
//! Nothing here knows a processor, so all of it also runs on the host, under loom.
//!
//! Interrupts are never masked. One lock guards every queue, and no task is switched out while it holds
//! it. A task waits for the lock, which can only be on another core. A handler never waits: if the lock
//! is taken, it leaves its effect in the object's own word and asks the switch handler to look at the
//! waiting tasks again. Those requests merge, so nothing can overflow.

#![cfg_attr(not(any(test, loom)), no_std)]
#![allow(unsafe_code)]

mod channel;
mod cores;
mod list;
mod lock;
mod mutex;
mod offsets;
mod outside;
mod scheduler;
mod slow_clock;
mod stand_in;
mod thread;
mod timers;
mod wait;
mod word;

pub use self::channel::{ByteRing, Ring, Turns};
pub use self::lock::{Key, LockCell};
pub use self::mutex::RawMutex;
pub use self::scheduler::{Locked, MAX_CORES, NEVER, Port, Scheduler};
pub use self::slow_clock::SlowClock;
pub use self::stand_in::{HAS_NEWS, StandIn};
pub use self::thread::{Priority, Thread, ThreadRef};
pub use self::wait::{Interruption, WaitQueue, Want};
#[cfg(loom)]
pub use self::word::AROUND_ACCESS;
pub use self::word::Word;

/// Declares a function that is `const` except under loom, whose atomics cannot be made in one.
macro_rules! constructor {
    ($(#[$attribute:meta])* $visibility:vis fn $($rest:tt)*) => {
        #[cfg(not(loom))]
        $(#[$attribute])* $visibility const fn $($rest)*
        #[cfg(loom)]
        $(#[$attribute])* $visibility fn $($rest)*
    };
}
pub(crate) use constructor;
