//! A real board's trace, replayed to a server as fast as it will take it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tussock_api::agent::{FromAgent, RunState, ToAgent, TraceBatch, WINDOW};
use tussock_api::board::BoardUpdate;
use tussock_api::event::Detail;
use tussock_api::runner::{Claim, Job, Outcome};
use tussock_api::{BASE, Uuid};
use tussock_builder::{Builder, Firmware};
use tussock_project::Files;
use tussock_sandbox::Sandbox;
use tussock_sim::{Poll, Script, VirtualBoard};
use tussock_system::{Client, RUNNER_TOKEN, Service};
use tussock_toolchain::Toolchain;
use tussock_trace::{Decoder, Symbols};

use crate::median;

const BOARD_TIME: Duration = Duration::from_secs(5);
const ROUNDS: usize = 3;

/// A log, and the task switches around it, some 10,000 times a second.
const PROGRAM: &str = r#"#![no_std]
#![no_main]

use tussock::time::{Duration, sleep};

#[tussock::main]
fn main() {
    for count in 0u32.. {
        tussock::info!("sample {} reads {}", count, count.wrapping_mul(2_654_435_761));
        sleep(Duration::from_micros(100));
    }
}
"#;

struct Recording {
    firmware: Firmware,
    polls: Vec<Poll>,
    events: usize,
}

pub async fn events_per_second() -> Result<f64> {
    let recording = record().await?;
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        times.push(replay(&recording).await?);
    }
    let what = format!("{} events in {} batches", recording.events, recording.polls.len());
    Ok(recording.events as f64 / median(&what, times))
}

async fn record() -> Result<Recording> {
    let toolchain = Toolchain::find()?;
    let sandbox = Sandbox::connect(toolchain.image()).await?;
    let files = Files::from_texts([("src/main.rs", PROGRAM)])?;
    let builder = Builder::new(toolchain, sandbox.clone());
    let firmware = builder.build(&files, Some(tussock_board_spec::DEFAULT), drop).await?;

    let script = Script::lasting(BOARD_TIME);
    let mut board =
        VirtualBoard::start_scripted(&sandbox, firmware.board, &firmware.elf, script).await?;
    let mut decoder = Decoder::new(firmware.board);
    decoder.add_symbols(Arc::new(Symbols::parse(&firmware.elf)?));
    let (mut polls, mut events) = (Vec::new(), 0);
    while let Some(poll) = board.next().await? {
        events += decoder.feed(poll.each_ref().map(Vec::as_slice)).len();
        polls.push(poll);
    }
    board.stop().await;
    Ok(Recording { firmware, polls, events })
}

/// From the first batch that an agent sends until a subscriber has parsed the last event.
async fn replay(recording: &Recording) -> Result<Duration> {
    let service = Service::start(&["--no-runner"]).await?;
    let client = Client::guest(&service.url).await?;
    let project = client.create("empty").await?;
    let mut subscriber = client.follow_board(&project).await?;
    let mut agent = Agent::connect(&service.url).await?;
    client.build(&project, true).await?;
    hand_in(&service.url, &recording.firmware).await?;
    let run = loop {
        if let ToAgent::Start { run, .. } = agent.receive().await? {
            break run;
        }
    };
    agent.send(FromAgent::State { run, state: RunState::Running }).await?;

    let (start, mut received) = (Instant::now(), 0);
    let subscription = subscriber.find(|update| match update {
        BoardUpdate::Status { .. } | BoardUpdate::Debugger => None,
        BoardUpdate::Skipped => Some(false),
        BoardUpdate::Events { events } => {
            received += events.len();
            let is_whole = !events.iter().any(|event| matches!(event.detail, Detail::Gap { .. }));
            (!is_whole || received >= recording.events).then_some(is_whole)
        }
    });
    let ((), is_whole) = tokio::try_join!(agent.stream(run, &recording.polls), subscription)?;
    ensure!(is_whole && received == recording.events, "events were lost after {received}");
    Ok(start.elapsed())
}

/// Answers the one queued build with `firmware`, as a runner would.
async fn hand_in(url: &str, firmware: &Firmware) -> Result<()> {
    let http = reqwest::Client::builder().no_proxy().build()?;
    let request = |method, path: &str| {
        http.request(method, format!("{url}{BASE}/runner/{path}")).bearer_auth(RUNNER_TOKEN)
    };
    let claim = Claim { runner: Uuid::from_u128(1), toolchain: "recorded".to_owned() };
    let job: Job = Client::send(request(Method::POST, "claim").json(&claim)).await?.json().await?;
    let lease = |method, action| request(method, &format!("leases/{}/{action}", job.lease));
    Client::send(lease(Method::PUT, "firmware").body(firmware.elf.clone())).await?;
    let outcome = Outcome::Built(firmware.report.clone());
    Client::send(lease(Method::POST, "finish").json(&outcome)).await.map(drop)
}

struct Agent(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Agent {
    async fn connect(url: &str) -> Result<Self> {
        let address = format!("{}{BASE}/runner/boards", url.replacen("http", "ws", 1));
        let mut request = address.into_client_request()?;
        request.headers_mut().insert("Authorization", format!("Bearer {RUNNER_TOKEN}").parse()?);
        let (socket, _) = tokio_tungstenite::connect_async_with_config(request, None, true).await?;
        let mut agent = Agent(socket);
        let hello = FromAgent::Hello { agent: Uuid::from_u128(2), capacity: 1, runs: Vec::new() };
        agent.send(hello).await?;
        Ok(agent)
    }

    async fn stream(&mut self, run: Uuid, polls: &[Poll]) -> Result<()> {
        let (mut sent, mut stored) = (0, 0);
        while stored < polls.len() as u64 {
            if let Some(poll) = polls.get(sent as usize).filter(|_| sent - stored < WINDOW) {
                let [control, log, timeline] = poll.clone();
                sent += 1;
                let batch = TraceBatch { run, sequence: sent, control, log, timeline };
                self.send(FromAgent::Trace(batch)).await?;
                continue;
            }
            match self.receive().await? {
                ToAgent::Ack { sequence, .. } => stored = sequence,
                ToAgent::Stop { .. } => bail!("the server stopped the run"),
                _ => {}
            }
        }
        Ok(())
    }

    async fn send(&mut self, message: FromAgent) -> Result<()> {
        Ok(self.0.send(Message::binary(message.encode())).await?)
    }

    async fn receive(&mut self) -> Result<ToAgent> {
        loop {
            if let Message::Binary(bytes) = self.0.next().await.context("the server hung up")?? {
                return Ok(ToAgent::decode(&bytes)?);
            }
        }
    }
}
