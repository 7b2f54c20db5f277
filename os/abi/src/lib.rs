//! What the linker stage and the code on a board agree on.

#![cfg_attr(not(test), no_std)]

pub mod check;
pub mod unwind;
