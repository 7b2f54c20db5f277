//! What a file in `handlers/` knows as `tussock`.
//!
//! This root is for lints and documentation. For each handler the builder writes another, which has the same
//! items and also the modules `parts`, `channels` and `maps`, with what `Tussock.toml` grants that handler.
#![no_std]

mod sdk;

use tussock_bpf::abi;

pub use self::sdk::*;

/// The rate of the board's clock.
pub const TICK_HZ: u64 = 1_000_000;
