//! The formats that a board and its host share.

#![cfg_attr(not(test), no_std)]

pub mod histogram;
pub mod rtt;
pub mod trace;
