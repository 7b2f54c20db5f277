//! The commands that work with a server.

pub mod boards;
mod client;
mod connection;
mod credentials;
pub mod deploy;
pub mod login;
pub mod logs;
pub mod release;
pub mod rollout;
mod selection;
mod upload;
