//! How runners and agents reach a server: they dial out, through any proxy, and keep trying.

mod agent;
mod client;

pub use self::agent::{Host, dial, serve};
pub use self::client::{Backoff, Client, Error, Failure, http_client, send};
