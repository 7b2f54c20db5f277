//! The project's board: its stream, its buttons, its signal generator and its console.

use gloo_net::http::Method;
use tussock_api::board::{
    self, Board, BoardState, BoardType, BoardUpdate, ButtonInput, ConsoleInput,
};

use super::{Handle, Ide, Panel};
use crate::browser::api;
use crate::browser::stream::{Signal, Stream};
use crate::state::dashboard::Dashboard;
use crate::state::dashboard::viewport::Viewport;

#[derive(Clone)]
pub enum Input {
    Button(ButtonInput),
    Console(ConsoleInput),
}

impl Handle<Ide> {
    pub fn board_state(&self) -> BoardState {
        self.board.read().as_ref().map_or(BoardState::Stopped, |board| board.state)
    }

    /// The version of the project that the board's line numbers refer to.
    pub fn running_version(&self) -> Option<u32> {
        Some(
            self.board
                .read()
                .as_ref()
                .filter(|board| board.project == Some(self.id))?
                .run
                .as_ref()?
                .version,
        )
    }

    /// The type of the board that last ran, or before any has, a real board's own or the default.
    pub fn board_type(&self) -> Option<BoardType> {
        let board = self.board.read();
        let run = board.as_ref().and_then(|board| board.run.as_ref());
        let name = run.map(|run| run.board_type.clone()).or_else(|| self.hardware()?.board_type);
        let named = self.board_types.iter().find(|known| Some(&known.name) == name.as_ref());
        run.and_then(|run| run.own_board.as_deref()).or(named).or(self.board_types.first()).cloned()
    }

    /// `command` is `stop`, `reset` or `rollback`.
    pub fn command_board(&self, command: &'static str) {
        self.spawn(async move |ide| {
            ide.report(api::command(&format!("/boards/{}/{command}", ide.board_id.get())).await);
        });
    }

    pub fn set_button(&self, name: &str, pressed: bool) {
        self.send_input(Input::Button(ButtonInput { name: name.into(), pressed }));
    }

    pub async fn start_signal(&self, signal: board::Signal) -> api::Result<()> {
        api::send(Method::POST, &format!("/boards/{}/signal", self.board_id.get()), &signal)
            .await?;
        self.signal.set(Some(signal));
        Ok(())
    }

    pub fn end_signal(&self) {
        self.spawn(async |ide| {
            if ide
                .report(api::delete(&format!("/boards/{}/signal", ide.board_id.get())).await)
                .is_some()
            {
                ide.signal.set(None);
            }
        });
    }

    pub fn send_line(&self, line: &str) {
        self.send_input(Input::Console(ConsoleInput { text: format!("{line}\n") }));
    }

    /// Inputs go one at a time, or a release could overtake its press.
    fn send_input(&self, input: Input) {
        self.inputs.borrow_mut().push_back(input);
        if self.inputs.borrow().len() > 1 {
            return;
        }
        self.spawn(async |ide| {
            let next = || ide.inputs.borrow().front().cloned();
            let path = |kind| format!("/boards/{}/{kind}", ide.board_id.get());
            while let Some(input) = next() {
                ide.report(match input {
                    Input::Button(input) => api::send(Method::POST, &path("button"), &input).await,
                    Input::Console(input) => {
                        api::send(Method::POST, &path("console"), &input).await
                    }
                });
                ide.inputs.borrow_mut().pop_front();
            }
        });
    }

    pub(super) fn follow_board(&self) {
        let ide = self.clone();
        let stream =
            Stream::open(format!("/boards/{}/events", self.board_id.get()), move |signal| {
                match signal {
                    Signal::Connected => ide.interrupted.set(false),
                    Signal::Interrupted => ide.interrupted.set(true),
                    Signal::Message(message) => ide.take_board_update(&message),
                }
            });
        self.board_stream.replace(Some(stream));
    }

    fn take_board_update(&self, message: &str) {
        match serde_json::from_str(message) {
            Ok(BoardUpdate::Status { board }) => self.take_status(board),
            Ok(BoardUpdate::Events { events }) => self.dashboard.update_paced(|dashboard| {
                events.into_iter().for_each(|event| dashboard.apply(event));
            }),
            // A message that this page is too old to read is as lost as a skipped one.
            Ok(BoardUpdate::Skipped) | Err(_) => self.dashboard.update_paced(Dashboard::skip),
        }
    }

    fn take_status(&self, board: Board) {
        let run = board.run.clone();
        let before = self.board.update(|known| known.replace(board));
        let Some(run) = run else { return };
        let earlier = before.as_ref().and_then(|board| board.run.as_ref());
        if earlier.map(|run| run.version) != Some(run.version) {
            self.need_sources(run.version);
        }
        if earlier.map(|run| run.id) != Some(run.id) {
            self.dashboard.set(Dashboard::default());
            self.viewport.set(Viewport::default());
            self.signal.set(None);
            if before.is_some() {
                self.panel.set(Panel::Console);
            }
        }
    }
}
