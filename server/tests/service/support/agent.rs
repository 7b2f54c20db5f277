//! The agent's side of the agent protocol.

use futures_util::stream::SplitSink;
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};
use tokio_util::task::AbortOnDropHandle;
use tussock_api::BASE;
use tussock_api::agent::{FromAgent, RunState, ToAgent, TraceBatch};
use tussock_server::Server;
use uuid::Uuid;

use super::{RUNNER_TOKEN, soon};

pub struct Agent {
    pub id: Uuid,
    sink: SplitSink<WebSocketStream<MaybeTlsStream<TcpStream>>, Message>,
    messages: mpsc::UnboundedReceiver<ToAgent>,
    /// Reads all the time, so that pings are answered. Its result is the reason for closing.
    reader: AbortOnDropHandle<String>,
}

impl Agent {
    /// Opens the socket, and says nothing.
    pub async fn dial(server: &Server, id: Uuid) -> Self {
        Self::open(server, "/runner/boards", RUNNER_TOKEN, id).await
    }

    /// One that has real boards.
    pub async fn paired(server: &Server, secret: &str) -> Self {
        Self::open(server, "/agents/connect", secret, Uuid::new_v4()).await.greet(0, &[]).await
    }

    async fn open(server: &Server, route: &str, token: &str, id: Uuid) -> Self {
        let url = format!("ws://{}{BASE}{route}", server.address());
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let (sink, mut stream) = connect_async(request).await.unwrap().0.split();
        let (sender, messages) = mpsc::unbounded_channel();
        let reader = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(Ok(message)) = stream.next().await {
                match message {
                    Message::Binary(bytes) => drop(sender.send(ToAgent::decode(&bytes).unwrap())),
                    Message::Close(Some(frame)) => return frame.reason.to_string(),
                    _ => {}
                }
            }
            String::new()
        }));
        Agent { id, sink, messages, reader }
    }

    pub async fn connect(server: &Server, id: Uuid, capacity: u32, runs: &[Uuid]) -> Self {
        Self::dial(server, id).await.greet(capacity, runs).await
    }

    async fn greet(mut self, capacity: u32, runs: &[Uuid]) -> Self {
        self.send(FromAgent::Hello { agent: self.id, capacity, runs: runs.to_vec() }).await;
        assert_eq!(self.next().await, ToAgent::Welcome);
        self
    }

    pub async fn send(&mut self, message: FromAgent) {
        self.sink.send(Message::binary(message.encode())).await.unwrap();
    }

    /// Sends what the server should refuse, and returns its reason for closing.
    pub async fn offend(mut self, message: Message) -> String {
        // The server may close before all of it is written.
        self.sink.send(message).await.ok();
        self.closed().await
    }

    pub async fn closed(self) -> String {
        soon(self.reader).await.unwrap()
    }

    pub async fn next_of_any_kind(&mut self) -> ToAgent {
        soon(self.messages.recv()).await.expect("the connection is open")
    }

    /// The next message but for `Watched`, which comes by the clock, and the `Inherit` before a start.
    pub async fn next(&mut self) -> ToAgent {
        loop {
            match self.next_of_any_kind().await {
                ToAgent::Watched { .. } | ToAgent::Inherit { .. } => {}
                message => return message,
            }
        }
    }

    /// Expects a `Start`, and reports that the board runs.
    pub async fn start(&mut self) -> Uuid {
        let message = self.next().await;
        let ToAgent::Start { run, .. } = message else {
            panic!("expected a start, got {message:?}")
        };
        self.send(FromAgent::State { run, state: RunState::Running }).await;
        run
    }

    /// Sends a batch and waits until it is stored.
    pub async fn trace(&mut self, batch: TraceBatch) {
        let (run, sequence) = (batch.run, batch.sequence);
        self.send(FromAgent::Trace(batch)).await;
        assert_eq!(self.next().await, ToAgent::Ack { run, sequence });
    }
}
