//! The whole product, through the `tussock` command: real sandboxes, QEMU and Postgres.

mod boards;
mod bpf;
mod checks;
mod commands;
mod debugging;
mod deploy;
mod fleet;
mod handlers;
mod harvester;
mod language;
mod link;
mod live;
mod network;
mod persistence;
mod power;
mod project;
mod real;
mod service;
mod settings;
mod sim;
mod symbols;
mod templates;
mod tock;
mod tutorial;
mod updates;
