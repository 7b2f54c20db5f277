//! An agent's WebSocket. `tussock_api::agent` describes the protocol.
//!
//! Whatever goes wrong, the connection is closed with the reason. The agent dials again and repeats
//! what was not acknowledged, so that is also how a database outage loses nothing.

mod allowance;
mod decoding;
mod ingest;
mod ledger;
mod library;
mod orders;
mod pairings;
mod probes;
mod session;

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tussock_api::agent::{FROM_AGENT_BYTES, FromAgent, ToAgent};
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
/// What a WebSocket's closing frame has room for.
const CLOSE_REASON_BYTES: usize = 123;
/// What an agent may say of its probes and their progress, each of which takes a transaction.
const CHANGES_PER_SECOND: u32 = 100;

type Incoming = SplitStream<WebSocket>;
type Outgoing = SplitSink<WebSocket, Message>;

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
    Routes::new().routes(routes!(connect_holder))
}

pub fn runner_routes() -> Routes {
    Routes::new().routes(routes!(connect_agent))
}

type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

/// Opens the WebSocket of the agent protocol, for virtual boards
#[utoipa::path(get, path = "/agent", responses((status = 101)))]
async fn connect_agent(State(app): State<App>, upgrade: Upgrade) -> Result<Response> {
    accept(app, None, upgrade)
}

/// Opens the WebSocket of the agent protocol, for the workspace's real boards. A pairing's secret opens it too
#[utoipa::path(get, path = "/agents/connect", responses((status = 101)))]
async fn connect_holder(
    State(app): State<App>,
    holder: Holder,
    upgrade: Upgrade,
) -> Result<Response> {
    accept(app, Some(holder), upgrade)
}

fn accept(app: App, holder: Option<Holder>, upgrade: Upgrade) -> Result<Response> {
    let upgrade = upgrade.map_err(|_| {
        Error::invalid("This route takes only a WebSocket. A proxy may have removed the upgrade.")
    })?;
    let upgrade = upgrade.max_message_size(FROM_AGENT_BYTES).max_frame_size(FROM_AGENT_BYTES);
    Ok(upgrade.on_upgrade(|socket| serve(app, holder, socket)))
}

async fn serve(app: App, holder: Option<Holder>, socket: WebSocket) {
    let (mut outgoing, mut incoming) = socket.split();
    let ended =
        app.closing.run_until_cancelled(converse(&app, holder, &mut incoming, &mut outgoing)).await;
    let (code, reason) = match ended {
        Some(Err(error)) => (close_code::POLICY, error.message().to_owned()),
        None => (close_code::RESTART, "The server is stopping.".to_owned()),
    };
    tracing::debug!("closing an agent's connection: {reason}");
    let reason = reason[..reason.floor_char_boundary(CLOSE_REASON_BYTES)].into();
    let close = outgoing.send(Message::Close(Some(CloseFrame { code, reason })));
    timeout(Duration::from_secs(1), close).await.ok();
}

async fn converse(
    app: &App,
    holder: Option<Holder>,
    incoming: &mut Incoming,
    outgoing: &mut Outgoing,
) -> Result<Infallible> {
    let FromAgent::Hello { agent, capacity, runs } = receive(incoming).await? else {
        return Err(Error::invalid("The first message must be a hello."));
    };
    let (outbox, queued) = mpsc::channel(256);
    let session = Session::new(app.clone(), agent, holder, capacity, outbox);
    let listen = async {
        session.open(runs).await?;
        let read = async {
            let mut allowance = Allowance::per_second(CHANGES_PER_SECOND);
            loop {
                let message = receive(incoming).await?;
                allowance
                    .spend(match &message {
                        FromAgent::Probes(all) => 1 + all.len() / 16,
                        FromAgent::Progress { .. } => 1,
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
        ended = write(outgoing, queued) => ended,
    };
    session.close().await?;
    ended
}

async fn receive(incoming: &mut Incoming) -> Result<FromAgent> {
    loop {
        let message = timeout(SILENCE, incoming.next()).await;
        match message.map_err(|_| Error::invalid("The agent went silent."))? {
            Some(Ok(Message::Binary(bytes))) => {
                return FromAgent::decode(&bytes).map_err(Error::invalid);
            }
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
            Some(Ok(Message::Text(_))) => return Err(Error::invalid("Messages must be binary.")),
            Some(Err(error)) => return Err(Error::invalid(error)),
            Some(Ok(Message::Close(_))) | None => return Err(Error::invalid("The agent left.")),
        }
    }
}

async fn write(outgoing: &mut Outgoing, mut queued: mpsc::Receiver<ToAgent>) -> Result<Infallible> {
    let mut pings = interval(PING);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let message = tokio::select! {
            Some(message) = queued.recv() => Message::binary(message.encode()),
            _ = pings.tick() => Message::Ping(Default::default()),
        };
        let sent = timeout(SILENCE, outgoing.send(message)).await;
        sent.map_err(|_| Error::invalid("The agent stopped reading."))?.map_err(Error::invalid)?;
    }
}
