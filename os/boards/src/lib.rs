//! The selected board's constants and link script, from its `board.toml`.

#![no_std]

include!(concat!(env!("OUT_DIR"), "/board.rs"));
