//! The project's board: its type, its runs, its power and its signal generator.

use gloo_net::http::Method;
use tussock_api::agent::Power;
use tussock_api::board::{self, Board, BoardState, BoardType, Run};
use tussock_api::fleet::PowerSwitch;
use tussock_api::power::Harvester;

use super::{Handle, Ide, Panel};
use crate::browser::api;
use crate::state::dashboard::power::Stall;

impl Handle<Ide> {
    pub fn board_state(&self) -> BoardState {
        self.monitor.state()
    }

    /// The version of the project that the board's line numbers refer to.
    pub fn running_version(&self) -> Option<u32> {
        Some(
            self.monitor
                .board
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
        let board = self.monitor.board.read();
        let run = board.as_ref().and_then(|board| board.run.as_ref());
        let name = run.map(|run| run.board_type.clone()).or_else(|| self.hardware()?.board_type);
        let named = self.board_types.iter().find(|known| Some(&known.name) == name.as_ref());
        run.and_then(|run| run.own_board.as_deref()).or(named).or(self.board_types.first()).cloned()
    }

    /// `command` is `stop`, `reset` or `rollback`.
    pub fn command_board(&self, command: &'static str) {
        self.spawn(async move |ide| {
            ide.report(api::command(&format!("/boards/{}/{command}", ide.monitor.id.get())).await);
        });
    }

    /// Whether it is a running virtual board whose buttons, pins and power the user may work.
    pub fn drives_board(&self) -> bool {
        self.board_state() == BoardState::Running
            && self.hardware().is_none()
            && self.monitor.may_change
    }

    pub fn switch_power(&self) {
        let is_off = self.monitor.dashboard.read().power.off_since.is_some();
        self.spawn(async move |ide| {
            ide.report(ide.set_power(if is_off { Power::On } else { Power::Off }).await);
        });
    }

    pub async fn set_power(&self, power: Power) -> api::Result<()> {
        let path = format!("/boards/{}/power", self.monitor.id.get());
        api::send(Method::POST, &path, &PowerSwitch { power }).await
    }

    /// With none, the supply is steady.
    pub async fn set_harvester(&self, harvester: Option<Harvester>) -> api::Result<()> {
        let path = format!("/boards/{}/harvester", self.monitor.id.get());
        match harvester {
            Some(harvester) => api::send(Method::POST, &path, &harvester).await,
            None => api::delete(&path).await,
        }
    }

    /// The transactions that make no progress on a board that is running.
    pub fn stalls(&self) -> Vec<Stall> {
        match self.board_state() {
            BoardState::Running => self.monitor.dashboard.read().power.stalls(),
            _ => Vec::new(),
        }
    }

    pub async fn start_signal(&self, signal: board::Signal) -> api::Result<()> {
        api::send(Method::POST, &format!("/boards/{}/signal", self.monitor.id.get()), &signal)
            .await?;
        self.signal.set(Some(signal));
        Ok(())
    }

    pub fn end_signal(&self) {
        self.spawn(async |ide| {
            if ide
                .report(api::delete(&format!("/boards/{}/signal", ide.monitor.id.get())).await)
                .is_some()
            {
                ide.signal.set(None);
            }
        });
    }

    /// Takes in a status of the board that has a run.
    pub(super) fn take_run(&self, run: &Run, before: Option<&Board>) {
        let earlier = before.and_then(|board| board.run.as_ref());
        if earlier.map(|run| run.version) != Some(run.version) {
            self.need_sources(run.version);
            self.show_marks();
        }
        if earlier.map(|run| run.id) != Some(run.id) {
            self.signal.set(None);
            if before.is_some() {
                self.panel.set(Panel::Console);
            }
        }
    }
}
