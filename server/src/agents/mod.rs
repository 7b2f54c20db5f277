//! An agent's connection, which is a WebSocket or a tunnel. `tussock_api::agent` describes the protocol.
//!
//! Whatever goes wrong, the connection is closed with the reason. The agent dials again and repeats
//! what was not acknowledged, so that is also how a database outage loses nothing.

pub mod admission;
mod allowance;
mod decoding;
mod ingest;
mod ledger;
mod library;
mod orders;
mod pairings;
mod probes;
mod relay;
mod session;
mod socket;
mod tunnel;

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tussock_api::agent::{FromAgent, ToAgent};
use utoipa_axum::routes;

use self::allowance::Allowance;
pub use self::ledger::Ledger;
pub use self::library::Library;
use self::pairings::Holder;
use self::session::Session;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::Routes;

/// An agent that has not been heard for this long has lost its boards.
pub const SILENCE: Duration = Duration::from_secs(15);
const PING: Duration = Duration::from_secs(3);
/// What an agent may say of its probes and their progress, each of which takes a transaction.
const CHANGES_PER_SECOND: u32 = 100;

const STOPPING: &str = "The server is stopping.";
const LEFT: &str = "The agent left.";
const WENT_SILENT: &str = "The agent went silent.";
const STOPPED_READING: &str = "The agent stopped reading.";

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(pairings::pair))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(pairings::create_code))
        .routes(routes!(pairings::list_pairings))
        .routes(routes!(pairings::revoke_pairing))
}

pub fn developer_routes() -> Routes {
    Routes::new().routes(routes!(socket::connect_holder)).routes(routes!(
        tunnel::open_tunnel,
        tunnel::write_tunnel,
        tunnel::read_tunnel
    ))
}

pub fn runner_routes() -> Routes {
    Routes::new().routes(routes!(socket::connect_agent))
}

/// Serves one connection until it fails. `write` passes the server's messages on, and keeps the connection alive.
async fn converse<Writing: Future<Output = Result<Infallible>>>(
    app: &App,
    holder: Option<Holder>,
    incoming: impl Stream<Item = Result<FromAgent>>,
    write: impl FnOnce(mpsc::Receiver<ToAgent>) -> Writing,
) -> Result<Infallible> {
    let mut incoming = pin!(incoming);
    let first = timeout(SILENCE, receive(&mut incoming)).await;
    let FromAgent::Hello { agent, capacity, runs } =
        first.map_err(|_| Error::invalid(WENT_SILENT))??
    else {
        return Err(Error::invalid("The first message must be a hello."));
    };
    let (outbox, queued) = mpsc::channel(256);
    let session = Session::new(app.clone(), agent, holder, capacity, outbox);
    let listen = async {
        session.open(runs).await?;
        let read = async {
            let mut allowance = Allowance::per_second(CHANGES_PER_SECOND);
            loop {
                let message = receive(&mut incoming).await?;
                allowance
                    .spend(match &message {
                        FromAgent::Probes(all) => 1 + all.len() / 16,
                        FromAgent::Progress { .. } | FromAgent::Called { .. } => 1,
                        _ => 0,
                    })
                    .await;
                session.accept(message).await?;
            }
        };
        tokio::select! {
            ended = read => ended,
            ended = session.keep_in_step() => ended,
            ended = session.retry_contested() => ended,
            ended = session.forward_input() => ended,
        }
    };
    let ended = tokio::select! {
        ended = listen => ended,
        ended = write(queued) => ended,
    };
    session.close().await?;
    ended
}

async fn receive(
    incoming: &mut (impl Stream<Item = Result<FromAgent>> + Unpin),
) -> Result<FromAgent> {
    incoming.next().await.unwrap_or_else(|| Err(Error::invalid(LEFT)))
}
