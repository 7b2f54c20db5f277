//! A board that the page follows: its stream, what its events add up to, and its inputs.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Weak;

use gloo_net::http::Method;
use gloo_timers::future::TimeoutFuture;
use tussock_api::Uuid;
use tussock_api::board::{Board, BoardState, BoardUpdate, ButtonInput, ConsoleInput};
use tussock_api::event::Event;
use tussock_api::panel::SensorInput;

use super::{Handle, Ide, Store};
use crate::browser::api;
use crate::browser::stream::{Signal, Stream};
use crate::state::dashboard::Dashboard;
use crate::state::dashboard::clock_note;
use crate::state::dashboard::viewport::Viewport;

/// The least time between two values of a control that is dragged.
const SENSOR_PAUSE_MS: u32 = 50;

#[derive(Clone)]
enum Input {
    Button(ButtonInput),
    Console(ConsoleInput),
    Sensor(SensorInput),
}

#[derive(Default)]
pub struct Monitor {
    pub id: Cell<Uuid>,
    /// A viewer only watches.
    pub may_change: bool,
    /// It shows events that were kept, and follows no board.
    pub is_record: bool,
    pub board: Store<Option<Board>>,
    /// Whether the stream is down, so that what is shown may be old.
    pub interrupted: Store<bool>,
    pub dashboard: Store<Dashboard>,
    pub viewport: Store<Viewport>,
    /// Why the user's last command failed.
    pub notice: Store<Option<String>>,
    pub(super) ide: RefCell<Weak<Ide>>,
    stream: RefCell<Option<Stream>>,
    inputs: RefCell<VecDeque<Input>>,
}

impl Monitor {
    pub fn new(board: Uuid, may_change: bool) -> Handle<Monitor> {
        Handle::new(Monitor { id: Cell::new(board), may_change, ..Monitor::default() })
    }

    pub fn of_record<'a>(events: impl IntoIterator<Item = &'a Event>) -> Handle<Monitor> {
        let mut dashboard = Dashboard::default();
        events.into_iter().for_each(|event| dashboard.apply(event.clone()));
        Handle::new(Monitor {
            is_record: true,
            dashboard: Store::new(dashboard),
            ..Monitor::default()
        })
    }

    /// The project beside which the board is shown. On a fleet's pages there is none.
    pub fn ide(&self) -> Option<Handle<Ide>> {
        Handle::upgrade(&self.ide.borrow())
    }

    pub fn state(&self) -> BoardState {
        self.board.read().as_ref().map_or(BoardState::Stopped, |board| board.state)
    }

    pub fn is_real(&self) -> bool {
        self.board.read().as_ref().is_some_and(|board| board.hardware.is_some())
    }

    /// What its times are measured by.
    pub fn clock_note(&self) -> &'static str {
        let board = self.board.read();
        let board_type =
            board.as_ref().and_then(|board| Some(board.run.as_ref()?.board_type.as_str()));
        clock_note(self.is_real(), board_type)
    }

    /// Tells the user why a command failed, if it did.
    pub(super) fn report<T>(&self, result: api::Result<T>) -> Option<T> {
        result.map_err(|problem| self.notice.set(Some(problem.message))).ok()
    }
}

impl Handle<Monitor> {
    /// Starts the stream. It refers to the monitor, which so lives until [`Self::close`].
    pub fn follow(&self) {
        let monitor = self.clone();
        let receive = move |signal| match signal {
            Signal::Connected => monitor.interrupted.set(false),
            Signal::Interrupted => monitor.interrupted.set(true),
            Signal::Message(message) => monitor.take_update(&message),
        };
        let stream = Stream::open(format!("/boards/{}/events", self.id.get()), receive);
        self.stream.replace(Some(stream));
    }

    pub fn close(&self) {
        self.stream.take();
    }

    pub fn set_button(&self, name: &str, pressed: bool) {
        self.send_input(Input::Button(ButtonInput { name: name.into(), pressed }));
    }

    pub fn send_line(&self, line: &str) {
        self.send_input(Input::Console(ConsoleInput { text: format!("{line}\n") }));
    }

    /// It takes the place of a value that is still waiting. The first input is on its way already.
    pub fn set_sensor(&self, input: SensorInput) {
        if let Some(Input::Sensor(last)) = self.inputs.borrow_mut().iter_mut().skip(1).next_back()
            && last.name == input.name
        {
            *last = input;
            return;
        }
        self.send_input(Input::Sensor(input));
    }

    /// Inputs go one at a time, or a release could overtake its press.
    fn send_input(&self, input: Input) {
        self.inputs.borrow_mut().push_back(input);
        if self.inputs.borrow().len() > 1 {
            return;
        }
        self.spawn(async |monitor| {
            let next = || monitor.inputs.borrow().front().cloned();
            let path = |kind| format!("/boards/{}/{kind}", monitor.id.get());
            while let Some(input) = next() {
                monitor.report(match input {
                    Input::Button(input) => api::send(Method::POST, &path("button"), &input).await,
                    Input::Console(input) => {
                        api::send(Method::POST, &path("console"), &input).await
                    }
                    Input::Sensor(input) => {
                        let sent = api::send(Method::POST, &path("sensor"), &input).await;
                        TimeoutFuture::new(SENSOR_PAUSE_MS).await;
                        sent
                    }
                });
                monitor.inputs.borrow_mut().pop_front();
            }
        });
    }

    fn take_update(&self, message: &str) {
        match serde_json::from_str(message) {
            Ok(BoardUpdate::Status { board }) => self.take_status(board),
            Ok(BoardUpdate::Events { events }) => self.dashboard.update_paced(|dashboard| {
                events.into_iter().for_each(|event| dashboard.apply(event));
            }),
            Ok(BoardUpdate::Debugger) => self.fetch_debugger(),
            // A message that this page is too old to read is as lost as a skipped one.
            Ok(BoardUpdate::Skipped) | Err(_) => {
                self.dashboard.update_paced(Dashboard::skip);
                self.fetch_debugger();
            }
        }
    }

    fn fetch_debugger(&self) {
        self.ide().inspect(|ide| ide.fetch_debugger());
    }

    fn take_status(&self, board: Board) {
        let stage = |board: &Board| (board.id, board.state, board.run.as_ref().map(|run| run.id));
        if self.board.read().as_ref().map(stage) != Some(stage(&board)) {
            self.fetch_debugger();
        }
        let run = board.run.clone();
        let before = self.board.update(|known| known.replace(board));
        let Some(run) = run else { return };
        if before.as_ref().and_then(|board| Some(board.run.as_ref()?.id)) != Some(run.id) {
            self.dashboard.set(Dashboard::default());
            self.viewport.set(Viewport::default());
        }
        if let Some(ide) = self.ide() {
            ide.take_run(&run, before.as_ref());
        }
    }
}
