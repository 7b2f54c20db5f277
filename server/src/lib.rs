//! The Tussock service: accounts, projects, the build queue, boards and their traces, and fleets.
//!
//! Postgres is the state. A process holds only connections, so it can be killed at any moment and any
//! replica can answer any request. Nothing here runs a user's code: runners and agents do.

mod accounts;
mod administration;
mod agents;
mod alerts;
mod app;
mod artifacts;
mod backup;
mod boards;
mod builds;
mod classes;
mod config;
mod database;
mod debt;
mod debugging;
mod deploys;
mod error;
mod fleet;
mod http;
mod hub;
mod language;
mod metrics;
mod postgres;
mod projects;
mod reference;
mod releases;
mod rollouts;
mod school;
mod server;
mod telemetry;
mod upkeep;
mod vault;
mod words;
mod workspaces;

pub use administration::appoint_administrator;
pub use backup::{Contents, back_up, restore};
pub use config::{Config, SchoolProvider, variable};
pub use server::Server;
