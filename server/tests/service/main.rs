//! The server, through HTTP, each test on a private Postgres of its own.
//!
//! Runners and agents are played by the tests, so that they can stall, vanish and talk nonsense.

mod access;
mod accounts;
mod administration;
mod agents;
mod backups;
mod boards;
mod builds;
mod cache;
mod classes;
mod debugging;
mod deploys;
mod fleet;
mod keeping;
mod language;
mod network;
mod operation;
mod organisations;
mod panel;
mod postgres;
mod projects;
mod queue;
mod school;
mod support;
mod traces;
mod web;
