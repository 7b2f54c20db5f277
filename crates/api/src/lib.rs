//! The types that the server, browsers, runners and agents exchange.

pub mod event;
