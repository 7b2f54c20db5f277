//! Which board the project is run on, and flashing a real one.

use gloo_net::http::Method;
use tussock_api::board::{Board, Flash, Hardware};
use tussock_api::{ProblemCode, Uuid};
use tussock_project::MANIFEST;

use super::{Handle, Ide};
use crate::browser::api;
use crate::state::dashboard::Dashboard;
use crate::state::files::with_board;

impl Handle<Ide> {
    pub fn is_real(&self) -> bool {
        self.monitor.id.get() != self.virtual_board
    }

    pub fn hardware(&self) -> Option<Hardware> {
        self.monitor.board.read().as_ref()?.hardware.clone()
    }

    /// Shows that real board, or the virtual one. The manifest follows the board's type, unless the project describes its own.
    pub fn use_board(&self, real: Option<&Board>) {
        self.monitor.id.set(real.map_or(self.virtual_board, |board| board.id));
        self.monitor.board.set(real.cloned().map(|board| Board { run: None, ..board }));
        self.monitor.dashboard.set(Dashboard::default());
        self.monitor.follow();
        let board_type = real.and_then(|board| board.hardware.as_ref()?.board_type.as_deref());
        let changed = board_type.and_then(|name| with_board(&self.workspace.read().files, name));
        if changed.is_some() {
            self.restructure(|workspace| workspace.set(MANIFEST, changed));
        }
    }

    pub fn flash(&self, build: Uuid, replace: bool) {
        self.spawn(async move |ide| {
            match api::send(
                Method::POST,
                &format!("/boards/{}/flash", ide.monitor.id.get()),
                &Flash { build, replace },
            )
            .await
            {
                Err(problem) if problem.code == ProblemCode::ForeignFirmware => {
                    ide.foreign.set(Some((build, problem.message)))
                }
                answer => drop(ide.report(answer)),
            }
        });
    }
}
