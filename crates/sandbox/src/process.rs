//! A running sandbox, as its owner sees it.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::init::Report;
use crate::{Error, Limit, Limits};

const BUFFER_BYTES: usize = 256 << 10;

/// A program's standard input. It is the sandbox's lifeline: closing or dropping it ends the sandbox.
pub type Input = DuplexStream;

/// A program's standard output. What comes out is not to be trusted.
pub type Output = DuplexStream;

/// A program in a sandbox.
#[derive(Debug)]
pub struct Process {
    /// See [`Input`].
    pub stdin: Input,
    /// See [`Output`].
    pub stdout: Output,
    /// See [`Control`].
    pub control: Control,
}

/// Waits for a sandbox or ends it. Dropping this ends it too.
#[derive(Debug)]
pub struct Control {
    requests: mpsc::UnboundedSender<Request>,
    supervisor: Option<JoinHandle<Result<Exit, Error>>>,
    exit: Option<Exit>,
}

/// How a sandbox ended. Nothing that the program started outlives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// Why.
    pub status: Status,
    /// The end of the program's standard error, unless the sandbox was ended from outside.
    pub stderr: String,
}

/// Why a sandbox ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// The program exited with this code.
    Exited(i32),
    /// This signal ended the program.
    Signalled(i32),
    /// The program passed a limit.
    Exceeded(Limit),
    /// The owner ended it.
    Killed,
}

#[derive(Debug)]
enum Request {
    Kill,
    LimitTime(Duration),
}

/// What a back end hands over: the pipes of the sandbox's first process.
pub(crate) struct Pipes {
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: BoxStream<'static, io::Result<Chunk>>,
    /// Run once the pipes are closed, and finishes when the sandbox is gone.
    pub clean_up: BoxFuture<'static, ()>,
}

pub(crate) enum Chunk {
    Stdout(Bytes),
    /// The program cannot write here: this is the first process's report.
    Stderr(Bytes),
}

impl Control {
    /// Waits until the sandbox is gone. The program's output must be read or dropped meanwhile.
    ///
    /// It may be cancelled and called again.
    pub async fn wait(&mut self) -> Result<Exit, Error> {
        if let Some(supervisor) = &mut self.supervisor {
            let result = supervisor.await;
            self.supervisor = None;
            self.exit = Some(result.map_err(io::Error::from)??);
        }
        self.exit.clone().ok_or_else(|| Error::Broken("it was lost earlier".to_owned()))
    }

    /// Whether the sandbox is gone.
    pub fn has_ended(&self) -> bool {
        self.supervisor.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Ends the sandbox.
    pub fn kill(&self) {
        self.requests.send(Request::Kill).ok();
    }

    /// Gives the program `time` from now, within its first limit. This lets a sandbox be started
    /// before there is work for it.
    pub fn limit_time(&self, time: Duration) {
        self.requests.send(Request::LimitTime(time)).ok();
    }
}

impl Process {
    pub(crate) fn supervise(pipes: Pipes, limits: Limits) -> Self {
        let (stdin, from_owner) = tokio::io::duplex(BUFFER_BYTES);
        let (stdout, to_owner) = tokio::io::duplex(BUFFER_BYTES);
        let (requests, inbox) = mpsc::unbounded_channel();
        let supervisor = tokio::spawn(async move {
            let ended = |status| Ok(Exit { status, stderr: String::new() });
            // Leaving this drops the pipes, and the first process ends when its input closes.
            let exit = tokio::select! {
                exit = relay_output(pipes.output, to_owner, limits.output_bytes) => exit,
                () = relay_input(from_owner, pipes.input) => ended(Status::Killed),
                status = obey(inbox, limits.time) => ended(status),
            };
            timeout(Duration::from_secs(20), pipes.clean_up).await.ok();
            exit
        });
        Self {
            stdin,
            stdout,
            control: Control { requests, supervisor: Some(supervisor), exit: None },
        }
    }
}

/// Finishes when the owner closes the input.
async fn relay_input(mut owner: DuplexStream, mut sandbox: Pin<Box<dyn AsyncWrite + Send>>) {
    if tokio::io::copy(&mut owner, &mut sandbox).await.is_err() {
        // The sandbox has ended, and its output will say how.
        std::future::pending().await
    }
}

async fn relay_output(
    mut sandbox: BoxStream<'static, io::Result<Chunk>>,
    mut owner: DuplexStream,
    limit: u64,
) -> Result<Exit, Error> {
    let mut report = Vec::new();
    let mut remaining = limit;
    // An engine resets the connection if input is unread at the end, so an error is only an end.
    while let Some(Ok(chunk)) = sandbox.next().await {
        match chunk {
            Chunk::Stderr(bytes) => report.extend_from_slice(&bytes),
            Chunk::Stdout(bytes) => {
                let Some(left) = remaining.checked_sub(bytes.len() as u64) else {
                    let status = Status::Exceeded(Limit::Output(limit));
                    return Ok(Exit { status, stderr: String::new() });
                };
                remaining = left;
                // An owner who has dropped the output may still want the exit.
                owner.write_all(&bytes).await.ok();
            }
        }
    }
    let report = String::from_utf8_lossy(&report);
    match report.lines().find_map(|line| serde_json::from_str::<Report>(line).ok()) {
        Some(report) => report.map_err(Error::Broken),
        None if report.is_empty() => Err(Error::Broken("something else ended it".to_owned())),
        None => Err(Error::Broken(report.trim().to_owned())),
    }
}

/// Finishes when the owner or the clock ends the sandbox.
async fn obey(mut inbox: mpsc::UnboundedReceiver<Request>, mut limit: Duration) -> Status {
    let mut deadline = std::pin::pin!(sleep(limit));
    loop {
        tokio::select! {
            () = &mut deadline => return Status::Exceeded(Limit::Time(limit)),
            request = inbox.recv() => match request {
                None | Some(Request::Kill) => return Status::Killed,
                Some(Request::LimitTime(time)) => {
                    if time < deadline.deadline().duration_since(Instant::now()) {
                        limit = time;
                        deadline.set(sleep(time));
                    }
                }
            },
        }
    }
}
