//! Embassy's executor and clock, inside a task. The kernel's reactor does the waiting.

#![no_std]
#![allow(unsafe_code)]

extern crate alloc;

mod block_on;
mod clock;
mod executor;
mod pool;
mod slot;

pub use embassy_executor::Spawner;

pub use self::block_on::block_on;
pub use self::executor::{run, spawn, spawner};

/// Why a bell is rung: for the future that its task was given, for those on the heap, or for Embassy's tasks.
const FIRST: usize = 1;
const SPAWNED: usize = 2;
const STATIC: usize = 4;
