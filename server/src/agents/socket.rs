//! The agent protocol over a WebSocket.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::stream::{self, SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tussock_api::agent::{FROM_AGENT_BYTES, FromAgent, ToAgent};

use super::pairings::Holder;
use super::{LEFT, PING, SILENCE, STOPPED_READING, STOPPING, WENT_SILENT, converse};
use crate::app::App;
use crate::error::{Error, Result};

/// What a WebSocket's closing frame has room for.
const CLOSE_REASON_BYTES: usize = 123;

type Incoming = SplitStream<WebSocket>;
type Outgoing = SplitSink<WebSocket, Message>;
type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

/// Opens the WebSocket of the agent protocol, for virtual boards
#[utoipa::path(get, path = "/runner/boards", responses((status = 101)))]
pub async fn connect_agent(State(app): State<App>, upgrade: Upgrade) -> Result<Response> {
    accept(app, None, upgrade)
}

/// Opens the WebSocket of the agent protocol, for the workspace's real boards. A pairing's secret opens it too
#[utoipa::path(get, path = "/agents/connect", responses((status = 101)))]
pub async fn connect_holder(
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
    let (mut outgoing, incoming) = socket.split();
    let incoming = stream::unfold(incoming, |mut incoming| async {
        Some((receive(&mut incoming).await, incoming))
    });
    let conversation = converse(&app, holder, incoming, |queued| write(&mut outgoing, queued));
    let (code, reason) = match app.closing.run_until_cancelled(conversation).await {
        Some(Err(error)) => (close_code::POLICY, error.message().to_owned()),
        None => (close_code::RESTART, STOPPING.to_owned()),
    };
    tracing::debug!("closing an agent's connection: {reason}");
    let reason = reason[..reason.floor_char_boundary(CLOSE_REASON_BYTES)].into();
    let close = outgoing.send(Message::Close(Some(CloseFrame { code, reason })));
    timeout(Duration::from_secs(1), close).await.ok();
}

async fn receive(incoming: &mut Incoming) -> Result<FromAgent> {
    loop {
        let message = timeout(SILENCE, incoming.next()).await;
        match message.map_err(|_| Error::invalid(WENT_SILENT))? {
            Some(Ok(Message::Binary(bytes))) => {
                return FromAgent::decode(&bytes).map_err(Error::invalid);
            }
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
            Some(Ok(Message::Text(_))) => return Err(Error::invalid("Messages must be binary.")),
            Some(Err(error)) => return Err(Error::invalid(error)),
            Some(Ok(Message::Close(_))) | None => return Err(Error::invalid(LEFT)),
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
        sent.map_err(|_| Error::invalid(STOPPED_READING))?.map_err(Error::invalid)?;
    }
}
