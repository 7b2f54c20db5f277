//! The formats that a board and its host share.

#![cfg_attr(not(test), no_std)]

pub mod handler;
pub mod histogram;
pub mod kernel;
#[cfg(feature = "update")]
pub mod link;
#[cfg(feature = "update")]
pub mod order;
pub mod package;
pub mod panel;
pub mod rtt;
pub mod settings;
pub mod trace;
pub mod words;

/// The UDP port at which boards call their gateway, unless they are given another.
pub const GATEWAY_PORT: u16 = 8877;
