//! An exact run of a board, decoded into events.

use std::sync::Arc;
use std::time::Duration;

use tussock_api::agent::Input;
use tussock_api::event::Event;
use tussock_board_spec::Board;
use tussock_network::Network;
use tussock_sandbox::Sandbox;
use tussock_trace::{Decoder, Symbols};
use tussock_update::host::{Bundle, explain};

use crate::VirtualBoard;
use crate::interleave::Interleaver;
use crate::protocol::{Action, Error, Pace, Report};

/// The kernel starts its clock a little after the board starts, and reports an event a little after
/// it has stamped it. The board runs this much longer, and what is too late is left out.
const OVERRUN: Duration = Duration::from_millis(5);

/// How long a board runs, and what is done to it meanwhile.
///
/// Times count from power-on. The kernel's clock starts slightly later, so the event that an input
/// causes can have a `t_us` slightly below the input's time.
#[derive(Clone, Debug)]
pub struct Script {
    duration: Duration,
    actions: Vec<(Duration, Action)>,
    /// The builds that it deploys.
    builds: Vec<Arc<[u8]>>,
    pub(crate) data: Vec<(u32, Vec<u8>)>,
    pub(crate) network: Option<Network>,
}

impl Script {
    pub fn lasting(duration: Duration) -> Self {
        Script {
            duration,
            actions: Vec::new(),
            builds: Vec::new(),
            data: Vec::new(),
            network: None,
        }
    }

    /// Puts the board on that network, as `board` and with the key 0, in place of one of its own. It is then held to real time, and does not repeat exactly.
    pub fn on_network(self, network: Option<Network>) -> Self {
        Script { network, ..self }
    }

    /// Has those bytes in flash from the start.
    pub fn flash(mut self, address: u32, bytes: Vec<u8>) -> Self {
        self.data.push((address, bytes));
        self
    }

    fn act(mut self, at: Duration, action: Action) -> Self {
        self.actions.push((at, action));
        self
    }

    pub fn input(self, at: Duration, input: Input) -> Self {
        self.act(at, Action::Input(input))
    }

    /// Makes the loaded tasks of that build the board's, over its link, and confirms them if they have
    /// not failed after two seconds. The build's own firmware plays no part.
    pub fn deploy(mut self, at: Duration, build: &Arc<[u8]>) -> Result<Self, Error> {
        let bundle = Bundle::parse(build).map_err(|flaw| Error::Firmware(explain(flaw.into())))?;
        if !self.builds.contains(build) {
            self.builds.push(build.clone());
        }
        Ok(self.deploy_packages(at, bundle.packages().into_iter().map(Vec::from).collect()))
    }

    /// The same for tasks whose ELF files the run has already, or does not need.
    pub fn deploy_packages(self, at: Duration, packages: Vec<Vec<u8>>) -> Self {
        self.act(at, Action::Deploy(packages))
    }

    /// Takes the power away for that long. RAM is lost, and flash and persistent memory are kept. Only a
    /// [`Simulation`] can follow a board through that.
    pub fn cut_power(self, at: Duration, length: Duration) -> Self {
        self.act(at, Action::PowerCut(nanos(length)))
    }

    /// As [`Self::cut_power`], when the board is next about to change the word of flash at `address`.
    pub fn cut_power_at_write(self, from: Duration, address: u32, length: Duration) -> Self {
        self.act(from, Action::PowerCutAtWrite { address, nanos: nanos(length) })
    }

    /// Presses the button of that name in `board.toml`, and releases it after `hold`.
    pub fn press(self, at: Duration, button: &str, hold: Duration) -> Self {
        let edge = |pressed| Input::Button { name: button.to_owned(), pressed };
        self.input(at, edge(true)).input(at + hold, edge(false))
    }

    /// Types into the console, at about 115,200 baud.
    pub fn type_text(self, at: Duration, text: &str) -> Self {
        self.input(at, Input::Console(text.into()))
    }

    pub(crate) fn into_pace(mut self) -> Pace {
        self.actions.sort_by_key(|(at, _)| *at);
        let actions = self.actions.into_iter().map(|(at, action)| (nanos(at), action)).collect();
        Pace::Exact { until: nanos(self.duration.saturating_add(OVERRUN)), actions }
    }
}

fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

/// A run in progress.
pub struct Simulation {
    board: Option<VirtualBoard>,
    decoder: Decoder,
    panel: Interleaver,
    last_us: u64,
    failure: Option<Error>,
}

impl Simulation {
    pub async fn start(
        sandbox: &Sandbox,
        board: &'static Board,
        elf: &[u8],
        script: Script,
    ) -> Result<Self, Error> {
        let harvests =
            |(_, action): &(_, _)| matches!(action, Action::Input(Input::Harvester(Some(_))));
        if board.emulator.is_none() && script.actions.iter().any(harvests) {
            return Err(Error::Firmware(format!(
                "{} runs as a twin, which has no harvester. Use `power-cut`, or choose a virtual board.",
                board.name
            )));
        }
        for (_, action) in &script.actions {
            if let Action::Input(Input::Sensor(input)) = action {
                input.check(&board.name, board.sensors()).map_err(Error::Firmware)?;
            }
        }
        let mut decoder = Decoder::new(board);
        for build in script.builds.iter().map(Arc::as_ref).chain([elf]) {
            let symbols =
                Symbols::parse(build).map_err(|error| Error::Firmware(error.to_string()))?;
            decoder.add_symbols(Arc::new(symbols));
        }
        let last_us = nanos(script.duration) / 1000;
        let board = Some(VirtualBoard::start_scripted(sandbox, board, elf, script).await?);
        Ok(Simulation { board, decoder, panel: Interleaver::default(), last_us, failure: None })
    }

    /// The next events, or `None` at the end. A failure comes after every event before it.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Error> {
        let Some(board) = &mut self.board else {
            return self.failure.take().map_or(Ok(None), Err);
        };
        let events = match board.report().await {
            Ok(Report::Trace(poll)) => self.decoder.feed(poll.each_ref().map(Vec::as_slice)),
            Ok(Report::Supply(supply)) => self.decoder.supply(supply),
            Ok(Report::Panel(change)) => {
                self.panel.hold(change.into());
                Vec::new()
            }
            end => {
                self.failure = end.and_then(Report::into_poll).err();
                if let Some(board) = self.board.take() {
                    board.stop().await;
                }
                self.decoder.finish()
            }
        };
        let mut events = self.panel.merge(events, self.board.is_none());
        if events.last().is_some_and(|event| event.t_us > self.last_us) {
            events.retain(|event| event.t_us <= self.last_us);
            // What the board does from here on, a failure included, is outside the run.
            self.failure = None;
            if let Some(board) = self.board.take() {
                board.stop().await;
            }
        }
        Ok(Some(events))
    }
}

/// Runs a board to the end of `script`, and returns all its events.
pub async fn simulate(
    sandbox: &Sandbox,
    board: &'static Board,
    elf: &[u8],
    script: Script,
) -> Result<Vec<Event>, Error> {
    let mut simulation = Simulation::start(sandbox, board, elf, script).await?;
    let mut all = Vec::new();
    while let Some(events) = simulation.next().await? {
        all.extend(events);
    }
    Ok(all)
}
