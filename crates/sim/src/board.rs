//! The host's end of a worker in a sandbox.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, watch};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};
use tokio_util::task::AbortOnDropHandle;
use tussock_api::agent::Input;
use tussock_api::debug::{DebugOrder, DebugState};
use tussock_api::panel::PanelChange;
use tussock_api::power::Supply;
use tussock_board_spec::Board;
use tussock_network::Port;
use tussock_sandbox::{Command, Control, Limits, Output, Process, Sandbox, Status};

use crate::Script;
use crate::protocol::{
    self, Attention, Deploy, Error, FailedDeploy, Identity, MAX_REPORT_BYTES, Order, Pace, Poll,
    Report,
};

const WORKER: &str = "tussock-board-worker";

/// How many inputs may wait for the worker.
const WAITING_INPUTS: usize = 256;

/// How long a worker may take to hand over its board's persistent memory.
const LEAVING: Duration = Duration::from_secs(5);

const LIMITS: Limits = Limits {
    memory_bytes: 512 << 20,
    processes: 32,
    disk_bytes: 1 << 20,
    output_bytes: u64::MAX,
    time: Duration::from_secs(24 * 60 * 60),
    cpu_percent: 50,
};

/// Renode unpacks its processor's library into a file.
const TWIN_LIMITS: Limits = Limits {
    memory_bytes: 1 << 30,
    processes: 64,
    disk_bytes: 32 << 20,
    cpu_percent: 100,
    ..LIMITS
};

/// A running board. Dropping it ends its sandbox.
pub struct VirtualBoard {
    reports: FramedRead<Output, LengthDelimitedCodec>,
    control: Control,
    controls: Controls,
    port: Option<Arc<Port>>,
    _writer: AbortOnDropHandle<()>,
}

/// What a board that keeps to real time has to say.
pub enum News {
    Trace(Poll),
    DeployFailed(FailedDeploy),
    Debug(DebugState),
    Supply(Supply),
    Panel(PanelChange),
}

/// A board's buttons, console, reset, power and link.
#[derive(Clone)]
pub struct Controls {
    orders: mpsc::Sender<Order>,
    /// Apart from the orders, so that no flood of inputs can crowd it out.
    attention: watch::Sender<Attention>,
}

impl Controls {
    /// Returns false if the board has ended, or has too many inputs waiting to take this one.
    pub fn send(&self, input: Input) -> bool {
        self.orders.try_send(Order::Input(input)).is_ok()
    }

    /// Begins an update, in place of any that is under way. It fails as [`Self::send`] does.
    pub fn deploy(&self, deploy: Deploy) -> bool {
        self.orders.try_send(Order::Deploy(deploy)).is_ok()
    }

    /// It fails as [`Self::send`] does. A twin ignores it.
    pub fn debug(&self, order: DebugOrder) -> bool {
        self.orders.try_send(Order::Debug(order)).is_ok()
    }

    /// A board that nobody watches costs less, and sends only that part of its timeline which leads up to a fault.
    pub fn set_watched(&self, is_watched: bool) {
        self.attention.send_modify(|it| it.is_watched = is_watched);
    }

    /// A quiet board that shares its core with many others is read less often, and so reports later.
    pub fn set_crowd(&self, boards_per_core: u32) {
        self.attention.send_if_modified(|it| {
            std::mem::replace(&mut it.crowd, boards_per_core) != boards_per_core
        });
    }
}

struct Start {
    pace: Pace,
    identity: Option<Identity>,
    data: Vec<(u32, Vec<u8>)>,
    early: Vec<Order>,
    port: Option<Port>,
}

fn worker() -> Command {
    Command { is_steady: true, ..Command::new(WORKER) }
}

impl VirtualBoard {
    /// Takes a step towards having that many sandboxes started for boards on QEMU, as [`Sandbox::reserve`] does.
    pub async fn reserve(sandbox: &Sandbox, count: usize) -> Result<(), Error> {
        sandbox.reserve(worker(), LIMITS, count).await.map_err(Error::service)
    }

    /// Starts a board that keeps to real time, as far as half a core allows.
    pub async fn start(
        sandbox: &Sandbox,
        board: &Board,
        elf: &[u8],
        identity: Identity,
    ) -> Result<Self, Error> {
        Self::start_debugged(sandbox, board, elf, identity, Vec::new()).await
    }

    /// As [`Self::start`], with orders that hold from the first instruction.
    pub async fn start_debugged(
        sandbox: &Sandbox,
        board: &Board,
        elf: &[u8],
        identity: Identity,
        orders: Vec<DebugOrder>,
    ) -> Result<Self, Error> {
        Self::succeed(sandbox, board, elf, identity, orders, Vec::new(), None).await
    }

    /// As [`Self::start_debugged`], with what [`Self::leave`] has given for a board of the same type, and on a network.
    pub async fn succeed(
        sandbox: &Sandbox,
        board: &Board,
        elf: &[u8],
        identity: Identity,
        orders: Vec<DebugOrder>,
        memory: Vec<u8>,
        port: Option<Port>,
    ) -> Result<Self, Error> {
        let early = orders.into_iter().map(Order::Debug).chain([Order::Inherit(memory)]).collect();
        let start =
            Start { pace: Pace::RealTime, identity: Some(identity), data: Vec::new(), early, port };
        Self::start_at(start, sandbox, board, elf).await
    }

    /// Starts a board that keeps to real time, has that flash, and has no probe. Only its network and its power
    /// reach it. Its random numbers follow from `id`.
    pub async fn start_in_field(
        sandbox: &Sandbox,
        board: &Board,
        flash: Vec<u8>,
        (id, port): ([u8; 16], Port),
    ) -> Result<Self, Error> {
        let (identity, data) =
            (Some(Identity { id, key: Vec::new() }), vec![(board.flash.origin, flash)]);
        let start =
            Start { pace: Pace::RealTime, identity, data, early: Vec::new(), port: Some(port) };
        Self::start_at(start, sandbox, board, &[]).await
    }

    /// Starts a board that follows a script as fast as it can, loses nothing and takes no other input.
    pub async fn start_scripted(
        sandbox: &Sandbox,
        board: &Board,
        elf: &[u8],
        mut script: Script,
    ) -> Result<Self, Error> {
        let data = std::mem::take(&mut script.data);
        let port =
            script.network.take().and_then(|network| network.join(crate::worker::BOARD_NAME, 0));
        let start =
            Start { pace: script.into_pace(), identity: None, data, early: Vec::new(), port };
        Self::start_at(start, sandbox, board, elf).await
    }

    async fn start_at(
        Start { pace, identity, data, mut early, port }: Start,
        sandbox: &Sandbox,
        board: &Board,
        elf: &[u8],
    ) -> Result<Self, Error> {
        let limits = if board.emulator.is_some() { LIMITS } else { TWIN_LIMITS };
        let limits = match pace {
            Pace::RealTime => limits,
            Pace::Exact { .. } => Limits { cpu_percent: 200, ..limits },
        };
        let process = sandbox.spawn(worker(), limits).await;
        let Process { mut stdin, stdout, control } = process.map_err(Error::service)?;

        early.extend(port.as_ref().map(|port| Order::Network(port.address().0)));
        let port = port.map(Arc::new);
        let arrivals = port.clone();
        let start = Order::Start { board: board.name.clone(), pace, identity, data };
        let first = early.into_iter().chain([start]);
        let first = first.map(|order| protocol::encode(&order)).chain([protocol::frame(elf)]);
        let mut bytes = Vec::from_iter(first).concat();
        let (sender, mut orders) = mpsc::channel(WAITING_INPUTS);
        let (attention, mut watching) = watch::channel(Attention::default());
        let writer = tokio::spawn(async move {
            // A write fails only once the worker has ended, and its reports say why.
            while stdin.write_all(&bytes).await.is_ok()
                && stdin.flush().await.is_ok()
                && let Some(order) =
                    next_order(&mut orders, &mut watching, arrivals.as_deref()).await
            {
                bytes = protocol::encode(&order);
            }
        });
        let codec = LengthDelimitedCodec::builder().max_frame_length(MAX_REPORT_BYTES).new_codec();
        let mut board = VirtualBoard {
            reports: FramedRead::new(stdout, codec),
            control,
            controls: Controls { orders: sender, attention },
            port,
            _writer: AbortOnDropHandle::new(writer),
        };
        match board.report().await? {
            Report::Started => Ok(board),
            Report::Ended(Err(error)) => Err(error),
            _ => Err(Error::service("its worker did not start")),
        }
    }

    pub fn controls(&self) -> Controls {
        self.controls.clone()
    }

    /// The next trace bytes, or `None` once the board has run for as long as it was asked to. A board
    /// that is not read waits. This is cancel safe.
    pub async fn next(&mut self) -> Result<Option<Poll>, Error> {
        loop {
            match self.report().await? {
                Report::Panel(_) => {}
                report => return report.into_poll(),
            }
        }
    }

    /// As [`Self::next`], for a board that is deployed to or debugged.
    pub async fn news(&mut self) -> Result<Option<News>, Error> {
        match self.report().await? {
            Report::DeployFailed(failed) => Ok(Some(News::DeployFailed(failed))),
            Report::Debug(state) => Ok(Some(News::Debug(state))),
            Report::Supply(supply) => Ok(Some(News::Supply(supply))),
            Report::Panel(change) => Ok(Some(News::Panel(change))),
            report => Ok(report.into_poll()?.map(News::Trace)),
        }
    }

    /// Ends a live run, and gives its persistent memory. That is empty if it is blank, or a twin's, or if the
    /// worker does not answer.
    pub async fn leave(&mut self) -> Vec<u8> {
        let orders = self.controls.orders.clone();
        // The worker takes no order while it waits to be read.
        let read = async {
            loop {
                match self.report().await {
                    Ok(Report::Left(memory)) => return memory,
                    Ok(Report::Ended(_)) | Err(_) => return Vec::new(),
                    Ok(_) => {}
                }
            }
        };
        let both = futures_util::future::join(orders.send(Order::Leave), read);
        tokio::time::timeout(LEAVING, both).await.map(|(_, memory)| memory).unwrap_or_default()
    }

    /// Ends the sandbox, and waits until its processes are gone.
    pub async fn stop(self) {
        let VirtualBoard { reports, mut control, .. } = self;
        drop(reports);
        control.kill();
        let _ = control.wait().await;
    }

    pub(crate) async fn report(&mut self) -> Result<Report, Error> {
        while let Some(bytes) = self.reports.next().await {
            match (protocol::decode(&bytes?)?, &self.port) {
                (Report::Frames(frames), Some(port)) => frames.iter().for_each(|it| port.send(it)),
                (report, _) => return Ok(report),
            }
        }
        let exit = self.control.wait().await.map_err(Error::service)?;
        Err(match exit.status {
            Status::Exceeded(limit) => {
                Error::Firmware(format!("The board was stopped at {limit}."))
            }
            status => Error::Service(format!("its worker ended ({status:?}). {}", exit.stderr)),
        })
    }
}

async fn next_order(
    orders: &mut mpsc::Receiver<Order>,
    attention: &mut watch::Receiver<Attention>,
    port: Option<&Port>,
) -> Option<Order> {
    tokio::select! {
        biased;
        Ok(()) = attention.changed() => Some(Order::Attention(*attention.borrow_and_update())),
        order = orders.recv() => order,
        Some(frame) = async { Some(port?.recv().await) } => Some(Order::Frame(frame)),
    }
}
