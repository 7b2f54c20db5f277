//! What the linker stage, the kernel and loaded tasks agree on.

#![cfg_attr(not(test), no_std)]

pub mod call;
pub mod check;
pub mod peripheral;
pub mod tbf;
pub mod unwind;
