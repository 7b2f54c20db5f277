//! An agent's end of the protocol of [`tussock_api::agent`].

use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_util::stream::SplitStream;
use futures_util::{SinkExt, StreamExt};
use reqwest::{Method, Upgraded};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_util::sync::CancellationToken;
use tussock_api::agent::{FromAgent, TO_AGENT_BYTES, ToAgent};

use crate::client::{Backoff, Client, Error, Failure, send};

/// The server pings far more often than this.
const SILENCE: Duration = Duration::from_secs(30);
const GOODBYE: Duration = Duration::from_secs(3);

type Socket = WebSocketStream<Upgraded>;

/// Whatever holds boards.
#[allow(async_fn_in_trait, reason = "each caller knows its own host")]
pub trait Host {
    /// The route that it dials.
    const ROUTE: &str;

    /// A hello, and whatever an earlier connection may have lost.
    fn greeting(&mut self) -> Vec<FromAgent>;

    /// The end of each run, to tell the server before shutting down.
    fn farewell(&mut self) -> Vec<FromAgent>;

    fn obey(&mut self, order: ToAgent);

    /// The next thing to tell the server. This is cancel safe.
    async fn news(&mut self) -> FromAgent;

    /// Does what needs doing while the server is away, as it has been for that long, and never returns. This is cancel safe.
    async fn wait(&mut self, away: Duration) -> Infallible;
}

/// Keeps a connection until `shutdown`, or until the server refuses the token.
pub async fn serve<H: Host>(
    client: &Client,
    host: &mut H,
    shutdown: &CancellationToken,
) -> Result<(), Error> {
    let (mut backoff, mut last_heard, mut failure) = (Backoff::default(), Instant::now(), None);
    loop {
        let connect = async {
            if let Some(failure) = &failure {
                backoff.pause("offer boards to the server", failure).await;
            }
            dial(client, H::ROUTE).await
        };
        let socket = tokio::select! {
            socket = connect => socket,
            never = host.wait(last_heard.elapsed()) => match never {},
            () = shutdown.cancelled() => return Ok(()),
        };
        failure = Some(match socket {
            Ok(socket) => {
                let mut welcomed = false;
                let ended = converse(socket, host, &mut welcomed, shutdown).await;
                if welcomed {
                    (backoff, last_heard) = (Backoff::default(), Instant::now());
                }
                let Err(why) = ended else { return Ok(()) };
                Failure::Unavailable(why)
            }
            Err(Failure::Unauthorized) => return Err(Error::Refused),
            Err(failure) => failure,
        });
    }
}

/// Dials through the HTTP client, so that proxies and certificates are the same as for builds.
pub async fn dial(client: &Client, route: &str) -> Result<Socket, Failure> {
    let request = client
        .request(Method::GET, route)
        .header("Connection", "Upgrade")
        .header("Upgrade", "websocket")
        .header("Sec-WebSocket-Version", "13")
        .header("Sec-WebSocket-Key", generate_key());
    let response = timeout(SILENCE, send(request)).await;
    let response = response.map_err(|_| Failure::Unavailable("it did not answer".to_owned()))??;
    let limit = Some(TO_AGENT_BYTES);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    Ok(Socket::from_raw_socket(response.upgrade().await?, Role::Client, Some(config)).await)
}

/// The server orders a run to stop once it has stored its end. Hanging up sooner could lose that.
async fn await_stops(stream: &mut SplitStream<Socket>, mut runs: usize) {
    while runs > 0
        && let Some(Ok(message)) = stream.next().await
    {
        let order = ToAgent::decode(&message.into_data());
        runs -= usize::from(matches!(order, Ok(ToAgent::Stop { .. })));
    }
}

/// Serves one connection, until shutdown or until it fails for the reason that is returned.
async fn converse(
    socket: Socket,
    runs: &mut impl Host,
    welcomed: &mut bool,
    shutdown: &CancellationToken,
) -> Result<(), String> {
    let (mut sink, mut stream) = socket.split();
    // Writing must never hold up reading. Each run's window bounds this queue.
    let (outbox, mut queue) = mpsc::unbounded_channel::<FromAgent>();
    let write = async {
        while let Some(message) = queue.recv().await {
            sink.send(Message::binary(message.encode())).await?;
        }
        sink.close().await
    };
    let read = async move {
        let post =
            |messages: Vec<FromAgent>| messages.into_iter().for_each(|m| drop(outbox.send(m)));
        post(runs.greeting());
        let mut deadline = tokio::time::Instant::now() + SILENCE;
        loop {
            let message = tokio::select! {
                () = shutdown.cancelled() => {
                    let farewell = runs.farewell();
                    let stopping = farewell.len();
                    post(farewell);
                    let _ = timeout(GOODBYE, await_stops(&mut stream, stopping)).await;
                    return Ok(());
                }
                () = tokio::time::sleep_until(deadline) => return Err("it fell silent".to_owned()),
                news = runs.news() => {
                    post(vec![news]);
                    continue;
                }
                message = stream.next() => message,
            };
            deadline = tokio::time::Instant::now() + SILENCE;
            match message.transpose().map_err(|error| error.to_string())? {
                Some(Message::Binary(bytes)) => {
                    let order = ToAgent::decode(&bytes).map_err(|error| error.to_string())?;
                    *welcomed |= order == ToAgent::Welcome;
                    runs.obey(order);
                }
                Some(Message::Close(Some(close))) => return Err(close.reason.to_string()),
                Some(Message::Close(None)) | None => return Err("it hung up".to_owned()),
                Some(_) => {}
            }
        }
    };
    tokio::pin!(write);
    tokio::select! {
        result = read => result?,
        Err(error) = &mut write => return Err(error.to_string()),
    }
    let _ = timeout(GOODBYE, write).await;
    Ok(())
}
