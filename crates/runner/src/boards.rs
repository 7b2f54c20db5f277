//! The host of virtual boards. Its runs outlive any one connection to the server.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tussock_api::Uuid;
use tussock_api::agent::{FROM_AGENT_BYTES, FromAgent, RunState, ToAgent, TraceBatch, WINDOW};
use tussock_api::debug::{DebugOrder, DebugState};
use tussock_api::panel::PanelChange;
use tussock_api::power::Supply;
use tussock_sandbox::Sandbox;
use tussock_sim::{Controls, Deploy, Error, FailedDeploy, Identity, Poll, VirtualBoard};
use tussock_uplink::Host;

use crate::estates::Estates;
use crate::networks::Networks;

/// How long an ended run is remembered, in case its last message was lost with a connection.
const MEMORY: Duration = Duration::from_secs(300);
/// Nobody can be watching a board while the server is away, so after this long they are all stopped.
const ORPHANED: Duration = Duration::from_secs(120);
/// How long a debugger's orders wait for their run to start.
const EARLY: Duration = Duration::from_secs(60);
/// The least time between two reports of a debugger, each of which the server stores.
const DEBUG_PAUSE: Duration = Duration::from_millis(20);

enum News {
    Started(Controls),
    Trace(Poll),
    Supply(Supply),
    Panel(PanelChange),
    DeployFailed(FailedDeploy),
    Debug(DebugState),
    Failed(String),
}

enum Phase {
    Starting,
    Running(Controls),
    Failed { reason: String, at: Instant },
}

struct Run {
    phase: Phase,
    is_watched: bool,
    sequence: u64,
    /// That of the last order, and why it failed if it has.
    counter: u32,
    failed_deploy: Option<FromAgent>,
    /// What its debugger last said.
    debugged: Option<FromAgent>,
    /// Its last batches, up to the one numbered `sequence`.
    unacknowledged: VecDeque<FromAgent>,
    /// A permit for each batch that the board may still produce.
    window: Arc<Semaphore>,
    _stop: DropGuard,
}

impl Run {
    fn is_alive(&self) -> bool {
        !matches!(self.phase, Phase::Failed { .. })
    }

    /// Makes its next batch, and keeps that until it is acknowledged.
    fn number(&mut self, batch: impl FnOnce(u64) -> FromAgent) -> FromAgent {
        self.sequence += 1;
        let batch = batch(self.sequence);
        self.unacknowledged.push_back(batch.clone());
        batch
    }
}

pub struct Runs {
    agent: Uuid,
    sandbox: Sandbox,
    capacity: u32,
    cores: usize,
    runs: HashMap<Uuid, Run>,
    /// Debuggers' orders for boards that do not run yet, and when the first came.
    early: HashMap<Uuid, (Instant, Vec<DebugOrder>)>,
    estates: Estates,
    networks: Networks,
    tasks: TaskTracker,
    sender: mpsc::UnboundedSender<(Uuid, News)>,
    receiver: mpsc::UnboundedReceiver<(Uuid, News)>,
}

impl Runs {
    pub fn new(sandbox: Sandbox, capacity: u32) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let (runs, early, tasks) = (HashMap::new(), HashMap::new(), TaskTracker::new());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Runs {
            agent: Uuid::new_v4(),
            cores,
            sandbox,
            capacity,
            runs,
            early,
            estates: Estates::default(),
            networks: Networks::default(),
            tasks,
            sender,
            receiver,
        }
    }
}

impl Host for Runs {
    const ROUTE: &str = "/runner/boards";

    async fn wait(&mut self, away: Duration) -> Infallible {
        if away > ORPHANED {
            self.runs.clear();
        }
        std::future::pending().await
    }

    fn greeting(&mut self) -> Vec<FromAgent> {
        let runs = self.runs.keys().copied().collect();
        let mut messages =
            vec![FromAgent::Hello { agent: self.agent, capacity: self.capacity, runs }];
        for (&id, run) in &self.runs {
            let state = |state| FromAgent::State { run: id, state };
            if let Phase::Running(_) = run.phase {
                messages.push(state(RunState::Running));
            }
            messages.extend(run.failed_deploy.clone());
            messages.extend(run.debugged.clone());
            messages.extend(run.unacknowledged.iter().cloned());
            if let Phase::Failed { reason, .. } = &run.phase {
                messages.push(state(RunState::Failed { reason: reason.clone() }));
            }
        }
        messages
    }

    fn farewell(&mut self) -> Vec<FromAgent> {
        let stopped = RunState::Stopped { reason: "The board's host was shut down.".to_owned() };
        let alive = self.runs.iter().filter(|(_, run)| run.is_alive());
        alive.map(|(&run, _)| FromAgent::State { run, state: stopped.clone() }).collect()
    }

    fn obey(&mut self, order: ToAgent) {
        match order {
            ToAgent::Start { run, board_type, firmware, key } => {
                self.start(run, board_type, firmware, key)
            }
            ToAgent::Deploy { run: id, counter, order, packages } => {
                let Some(run) = self.runs.get_mut(&id).filter(|run| run.counter < counter) else {
                    return;
                };
                run.counter = counter;
                let deploy = Deploy { counter, order, packages };
                if !matches!(&run.phase, Phase::Running(controls) if controls.deploy(deploy)) {
                    let reason = "The board is too busy for an update. Deploy again.".to_owned();
                    drop(
                        self.sender
                            .send((id, News::DeployFailed(FailedDeploy { counter, reason }))),
                    );
                }
            }
            ToAgent::Inherit { run, board } => self.estates.announce(run, board),
            ToAgent::Network { run, workspace, board, name } => {
                if !self.runs.contains_key(&run) {
                    self.networks.announce(run, workspace, board, &name);
                }
            }
            ToAgent::Stop { run } => {
                drop((self.runs.remove(&run), self.early.remove(&run), self.networks.take(run)));
                self.estates.cancel(run);
                self.tell_of_crowd();
            }
            ToAgent::Debug { run, order } => match self.runs.get(&run).map(|run| &run.phase) {
                Some(Phase::Running(controls)) => _ = controls.debug(order),
                Some(Phase::Failed { .. }) => {}
                Some(Phase::Starting) | None => {
                    self.early.retain(|_, (since, _)| since.elapsed() < EARLY);
                    self.early.entry(run).or_insert((Instant::now(), Vec::new())).1.push(order);
                }
            },
            ToAgent::Input { run, input } => {
                if let Some(Run { phase: Phase::Running(controls), .. }) = self.runs.get(&run) {
                    controls.send(input);
                }
            }
            ToAgent::Watched { run, watched } => {
                let Some(run) = self.runs.get_mut(&run) else { return };
                run.is_watched = watched;
                if let Phase::Running(controls) = &run.phase {
                    controls.set_watched(watched);
                }
            }
            ToAgent::Ack { run, sequence } => {
                let Some(run) = self.runs.get_mut(&run) else { return };
                let waiting = run.sequence.saturating_sub(sequence) as usize;
                let stored = run.unacknowledged.len().saturating_sub(waiting);
                run.unacknowledged.drain(..stored);
                run.window.add_permits(stored);
            }
            ToAgent::Welcome
            | ToAgent::Follow { .. }
            | ToAgent::Admit { .. }
            | ToAgent::Blink { .. }
            | ToAgent::Release { .. } => {}
        }
    }

    async fn news(&mut self) -> FromAgent {
        loop {
            let (id, news) = self.receiver.recv().await.expect("this holds a sender");
            let Some(run) = self.runs.get_mut(&id) else { continue };
            let state = match news {
                News::Trace([control, log, timeline]) => {
                    return run.number(|sequence| {
                        FromAgent::Trace(TraceBatch { run: id, sequence, control, log, timeline })
                    });
                }
                News::Supply(supply) => {
                    return run.number(|sequence| FromAgent::Supply { run: id, sequence, supply });
                }
                News::Panel(change) => {
                    return run.number(|sequence| FromAgent::Panel { run: id, sequence, change });
                }
                News::DeployFailed(FailedDeploy { counter, reason }) => {
                    return run
                        .failed_deploy
                        .insert(FromAgent::DeployFailed { run: id, counter, reason })
                        .clone();
                }
                News::Debug(state) => {
                    let message = FromAgent::Debug { run: id, state };
                    // It is from a sandbox, and the server would hang up on every board for it.
                    if message.encode().len() > FROM_AGENT_BYTES {
                        continue;
                    }
                    return run.debugged.insert(message).clone();
                }
                News::Started(controls) => {
                    let early = self.early.remove(&id).into_iter().flat_map(|(_, orders)| orders);
                    early.for_each(|order| _ = controls.debug(order));
                    controls.set_watched(run.is_watched);
                    run.phase = Phase::Running(controls);
                    RunState::Running
                }
                News::Failed(reason) => {
                    run.phase = Phase::Failed { reason: reason.clone(), at: Instant::now() };
                    RunState::Failed { reason }
                }
            };
            self.tell_of_crowd();
            return FromAgent::State { run: id, state };
        }
    }
}

impl Runs {
    /// Returns once every sandbox is gone.
    pub async fn stop_all(&mut self) {
        self.estates = Estates::default();
        self.runs.clear();
        self.tasks.close();
        self.tasks.wait().await;
        self.tasks.reopen();
    }

    fn tell_of_crowd(&self) {
        let crowd = self.runs.values().filter(|run| run.is_alive()).count() / self.cores;
        for run in self.runs.values() {
            if let Phase::Running(controls) = &run.phase {
                controls.set_crowd(crowd as u32);
            }
        }
    }

    fn start(&mut self, id: Uuid, board_type: String, firmware: Vec<u8>, key: Vec<u8>) {
        if self.runs.contains_key(&id) {
            return;
        }
        self.runs.retain(|_, run| match run.phase {
            Phase::Failed { at, .. } => at.elapsed() < MEMORY,
            _ => true,
        });
        let capacity = self.capacity as usize;
        let board = if self.runs.values().filter(|run| run.is_alive()).count() < capacity {
            tussock_board_spec::find(&board_type)
                .ok_or(format!("The runner does not know the board {board_type}. Upgrade it."))
        } else {
            Err(format!("All {capacity} virtual boards of this runner are in use. Try again soon."))
        };

        let (window, stop) = (Arc::new(Semaphore::new(WINDOW as usize)), CancellationToken::new());
        let run = Run {
            phase: Phase::Starting,
            is_watched: true,
            sequence: 0,
            counter: 0,
            failed_deploy: None,
            debugged: None,
            unacknowledged: VecDeque::new(),
            window: window.clone(),
            _stop: stop.clone().drop_guard(),
        };
        self.runs.insert(id, run);

        let (sandbox, sender) = (self.sandbox.clone(), self.sender.clone());
        let tell = move |news| drop(sender.send((id, news)));
        let early = self.early.remove(&id).map(|(_, orders)| orders).unwrap_or_default();
        let mut will = self.estates.open(id, &board_type, |run| self.runs.contains_key(&run));
        let port = self.networks.take(id);
        self.tasks.spawn(async move {
            let inherited = will.inherit().await;
            let start = async {
                let (identity, memory) = (Identity { id: id.into_bytes(), key }, inherited.clone());
                let started = VirtualBoard::succeed(
                    &sandbox, board?, &firmware, identity, early, memory, port,
                );
                started.await.map_err(|error| error.to_string())
            };
            let mut board = match stop.run_until_cancelled(start).await {
                Some(Ok(board)) => board,
                Some(Err(reason)) => {
                    will.leave(inherited);
                    return tell(News::Failed(reason));
                }
                None => return will.leave(inherited),
            };
            drop((firmware, inherited));
            tell(News::Started(board.controls()));
            match stop.run_until_cancelled(follow(&mut board, &window, &tell)).await {
                Some(error) => tell(News::Failed(error.to_string())),
                None if will.has_heir() => will.leave(board.leave().await),
                None => {}
            }
            board.stop().await;
        });
    }
}

async fn follow(board: &mut VirtualBoard, window: &Semaphore, tell: impl Fn(News)) -> Error {
    loop {
        let permit = window.acquire().await.expect("the window is never closed");
        match board.news().await {
            Ok(Some(tussock_sim::News::Trace(poll))) => {
                permit.forget();
                tell(News::Trace(poll));
            }
            Ok(Some(tussock_sim::News::Supply(supply))) => {
                permit.forget();
                tell(News::Supply(supply));
            }
            Ok(Some(tussock_sim::News::Panel(change))) => {
                permit.forget();
                tell(News::Panel(change));
            }
            Ok(Some(tussock_sim::News::DeployFailed(failed))) => tell(News::DeployFailed(failed)),
            Ok(Some(tussock_sim::News::Debug(state))) => {
                tell(News::Debug(state));
                tokio::time::sleep(DEBUG_PAUSE).await;
            }
            Ok(None) => return Error::Service("it ended by itself".to_owned()),
            Err(error) => return error,
        }
    }
}
