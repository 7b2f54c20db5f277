//! The types that the server, browsers, runners and agents exchange.
//!
//! Each type names the routes that use it, relative to [`BASE`]. Bodies are JSON, and a refusal is a
//! [`Problem`]. A caller is known by its session cookie or by `Authorization: Bearer TOKEN`. What
//! belongs to someone else is answered as if it did not exist.
//!
//! Streams are Server-Sent Events. A message has no event name, its `data` is one JSON value and its
//! `id` is a cursor. A stream goes on after the cursor in `Last-Event-ID`, or else in `?after=`.
//!
//! The database keeps many of these types as JSON, and installed agents send others in postcard, which goes by
//! position. So a new field takes `#[serde(default)]`, a new name takes a migration, and any change to what an
//! agent's message holds takes a new [`agent::VERSION`]. `tests/formats.rs` holds samples of both.

pub mod account;
pub mod administration;
pub mod agent;
pub mod assignment;
pub mod board;
pub mod build;
pub mod check;
pub mod class;
pub mod debug;
pub mod deploy;
pub mod event;
pub mod fleet;
pub mod handler;
pub mod language;
pub mod limits;
pub mod pairing;
pub mod panel;
pub mod power;
pub mod probe;
mod problem;
pub mod project;
pub mod reference;
pub mod release;
pub mod rollout;
pub mod runner;
pub mod school;
pub mod stream;
pub mod telemetry;
pub mod tunnel;
pub mod workspace;

pub use problem::{Problem, ProblemCode};
use serde::{Deserialize, Serialize};
/// What names an account, project, build, board or run.
pub use uuid::Uuid;

/// What every route's path starts with.
pub const BASE: &str = "/api/v1";

/// Milliseconds since the Unix epoch.
pub type Timestamp = i64;

/// The name that a variant without fields has in JSON.
pub fn word(value: impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(word)) => word,
        _ => unreachable!("only enums without fields are words"),
    }
}

/// `GET /health`, which needs no account. It answers 503 while the database does not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Health {
    pub version: String,
    /// How many runners asked for or worked on a build lately.
    pub runners: u32,
    /// How many hosts of virtual boards are connected.
    pub agents: u32,
}
