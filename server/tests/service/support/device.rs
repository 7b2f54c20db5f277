//! A fleet's board that runs by itself: the real installer, and summaries of how its tasks do. Its clock
//! runs ten times as fast as the test's.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use tussock_api::agent::{FromAgent, Input, Power, RunState, ToAgent};
use tussock_update::host::{self, Bundle};
use tussock_wire::link::{Reply, Request};
use tussock_wire::trace::payload::{Retreat, Step};
use uuid::Uuid;

use super::Agent;
use super::loader::Loader;
use super::trace::Tracer;

/// A task's image says what it does: one with `slow`, `faulty`, `late` or `hang` in it does that once it is
/// confirmed, and one with `crash` fails its trial.
#[derive(Default)]
pub struct State {
    pub is_off: bool,
    /// Whether the images' ills spare this board.
    pub is_immune: bool,
    /// How many of its next trials lose their power.
    pub cuts: u32,
    /// Whether it keeps an order until this is cleared, as a slow link would.
    pub is_slow: bool,
    /// How many orders it lets through all the same.
    pub steps: u32,
    /// Whether it is to start afresh before its next summary.
    pub reboots: bool,
    /// The ABI that it reports, if not the present one.
    pub abi: Option<u32>,
    /// Each confirmed set, as `name=image` with spaces between.
    pub history: Vec<String>,
    pub orders: u32,
    pub bytes_received: usize,
    pub settings: Option<Vec<u8>>,
    /// What it prints with its next summary.
    pub lines: Vec<String>,
}

impl State {
    fn takes_order(&mut self) -> bool {
        !self.is_slow || std::mem::take(&mut self.steps) > 0
    }
}

pub struct Device {
    pub id: Uuid,
    state: Arc<Mutex<State>>,
    _task: AbortOnDropHandle<()>,
}

impl Device {
    pub fn start(id: Uuid, mut agent: Agent) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let (mut board, mut ticks) =
                (None::<Board>, tokio::time::interval(Duration::from_millis(100)));
            ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            let mut kept = None;
            loop {
                let order = tokio::select! {
                    order = agent.next_of_any_kind() => Some(order),
                    _ = ticks.tick() => None,
                };
                let mut messages = Vec::new();
                match (order, &mut board) {
                    (Some(ToAgent::Start { run, firmware, key, .. }), _) => {
                        board = Some(Board::flash(run, &firmware, key));
                        messages.push(FromAgent::State { run, state: RunState::Running });
                    }
                    (Some(ToAgent::Input { input: Input::Power(power), .. }), _) => {
                        shared.lock().unwrap().is_off = power == Power::Off;
                    }
                    (Some(ToAgent::Deploy { counter, order, packages, .. }), _) => {
                        shared.lock().unwrap().orders += 1;
                        kept = Some((counter, order, packages));
                    }
                    (None, Some(board)) => {
                        messages.extend(board.summarise(&mut shared.lock().unwrap()))
                    }
                    _ => {}
                }
                if let Some((counter, order, packages)) =
                    kept.take_if(|_| shared.lock().unwrap().takes_order())
                {
                    messages.extend(board.as_mut().unwrap().install(
                        &mut shared.lock().unwrap(),
                        counter,
                        &order,
                        &packages,
                    ));
                }
                for message in messages {
                    agent.send(message).await;
                }
            }
        });
        Device { id, state, _task: AbortOnDropHandle::new(task) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn runs(&self) -> String {
        self.state().history.last().cloned().unwrap_or_default()
    }
}

struct Board {
    run: Uuid,
    loader: Loader,
    tracer: Tracer,
}

impl Board {
    fn flash(run: Uuid, firmware: &[u8], key: Vec<u8>) -> Self {
        let layout = tussock_board_spec::find("virtual-m4").unwrap().into();
        let packages = Bundle::parse(firmware).unwrap().packages();
        let flash = host::provision(layout, run.as_bytes(), &key.try_into().unwrap(), &packages);
        let mut loader = Loader::new(flash.unwrap(), layout, 4096);
        loader.boot();
        Board { run, loader, tracer: Tracer::boot(run) }
    }

    fn tasks(&self) -> Vec<(String, String)> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let tasks = self.loader.tasks().filter(|task| !task.is_settings());
        tasks.map(|task| (text(task.package.header.name), text(task.package.image()))).collect()
    }

    fn note(&self, state: &mut State) {
        let set =
            Vec::from_iter(self.tasks().iter().map(|(name, image)| format!("{name}={image}")))
                .join(" ");
        if state.history.last() != Some(&set) {
            state.history.push(set);
        }
        state.settings = self
            .loader
            .tasks()
            .find(|task| task.is_settings())
            .map(|task| task.package.image().to_vec());
    }

    fn summarise(&mut self, state: &mut State) -> Option<FromAgent> {
        self.note(state);
        if state.is_off {
            return None;
        }
        self.tracer.abi = state.abi;
        if std::mem::take(&mut state.reboots) {
            self.loader.boot();
            self.tracer.reboot();
        }
        self.tracer.wait(1_000_000).heartbeat().installed(&self.loader);
        for line in state.lines.drain(..) {
            self.tracer.print(&line);
        }
        for (number, (_, image)) in (1..).zip(self.tasks()) {
            let has = |ill| image.contains(ill) && !state.is_immune;
            self.tracer.latency(number, if has("slow") { 5000 } else { 20 }, 10);
            if has("faulty") {
                self.tracer.print("about to fail").fault(number, "src/parse.rs", 7, "=oops <b>");
            }
            if has("late") {
                self.tracer.missed(number);
            }
            state.is_off |= has("hang");
        }
        Some(FromAgent::Trace(self.tracer.batch()))
    }

    fn install(
        &mut self,
        state: &mut State,
        counter: u32,
        order: &[u8],
        packages: &[Vec<u8>],
    ) -> Option<FromAgent> {
        let failed = |reason| Some(FromAgent::DeployFailed { run: self.run, counter, reason });
        if state.is_off {
            return failed("The board stopped answering.".to_owned());
        }
        let (old, mut request) = (self.tasks(), Request::Order(order));
        let hashes = Vec::from_iter(
            tussock_wire::order::Order::parse(order).unwrap().entries().map(|(_, hash)| *hash),
        );
        loop {
            match self.loader.handle(request, || 0) {
                Reply::Need(need) => {
                    let package = packages
                        .iter()
                        .find(|it| host::hash(it) == hashes[need.entry as usize])
                        .unwrap();
                    state.bytes_received += package.len();
                    request = Request::Chunk(need, package);
                }
                Reply::Status(_) => break,
                Reply::Refused(refused) => return failed(host::explain(refused)),
            }
        }
        let new = Vec::from_iter(self.tasks().into_iter().filter(|task| !old.contains(task)));
        // The kernel's meters start afresh with their tasks. These go on, and so report no replacement.
        self.tracer.installed(&self.loader);
        let retreat = if state.cuts > 0 {
            state.cuts -= 1;
            self.loader.boot().then_some(Retreat::Reset)
        } else if new.iter().any(|(_, image)| image.contains("crash")) {
            self.loader.retreat(Retreat::Fault).then_some(Retreat::Fault)
        } else {
            self.loader.handle(Request::Confirm(counter), || 0);
            None
        };
        if let Some(retreat) = retreat {
            self.tracer.deploy(Step::RolledBack, counter, retreat as u32);
        }
        self.note(state);
        Some(FromAgent::Trace(self.tracer.installed(&self.loader).batch()))
    }
}
