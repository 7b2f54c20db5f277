//! The whole product, through the `tussock` command: real sandboxes, QEMU and Postgres.

mod boards;
mod commands;
mod project;
mod service;
mod sim;
mod symbols;
mod templates;
