//! Run, Deploy and Stop, and the build that the first two begin with.

use tussock_api::board::BoardState;
use tussock_api::build::{Build, BuildUpdate, NewBuild};
use tussock_api::deploy::NewDeploy;

use super::{Handle, Ide, Panel};
use crate::browser::api;
use crate::browser::stream::{Signal, Stream};
use crate::state::build::{Answer, BuildState};

impl Handle<Ide> {
    pub fn run(&self) {
        self.request_build(false);
    }

    /// A board that is off has nothing to keep running, so there this is Run.
    pub fn deploy(&self) {
        self.request_build(self.board_state() == BoardState::Running);
    }

    fn request_build(&self, is_for_deploy: bool) {
        self.notice.set(None);
        self.build.update(|build| (build.requesting, build.is_for_deploy) = (true, is_for_deploy));
        self.save_now();
    }

    /// Cancels the build, if there is one, and stops the board.
    pub fn stop(&self) {
        self.cancel_build();
        self.command_board("stop");
    }

    /// Leaves the board running what it runs.
    pub fn cancel_build(&self) {
        self.build.update(BuildState::withdraw);
        if let Some(build) = self.build.read().unfinished() {
            self.spawn(async move |ide| {
                ide.report(api::command(&format!("/builds/{build}/cancel")).await);
            });
        }
    }

    /// Called once everything is saved.
    pub(super) fn build_if_requested(&self) {
        if !self.build.read().requesting {
            return;
        }
        if !self.workspace.read().clashes().is_empty() {
            self.build.update(|build| build.requesting = false);
            return self.comparing.set(true);
        }
        let run = !self.build.read().is_for_deploy;
        let new = NewBuild { version: Some(self.workspace.read().version), run };
        let ticket = self.build.update(BuildState::ask);
        self.panel.set(if run { Panel::Build } else { Panel::Console });
        self.spawn(async move |ide| {
            let answer = api::post::<Build>(&format!("/projects/{}/builds", ide.id), &new).await;
            let current = ide.build.update(|state| state.answered(ticket));
            if let Some(build) = ide.report(answer).filter(|_| current != Answer::Superseded) {
                ide.build.update(|state| {
                    state.to_deploy = (!run).then_some(build.id);
                    state.begin(build);
                });
                ide.follow_build();
                match current {
                    Answer::Withdrawn if run => ide.stop(),
                    Answer::Withdrawn => ide.cancel_build(),
                    _ => {}
                }
            }
        });
    }

    /// Reads the latest build's stream from its beginning.
    pub(super) fn follow_build(&self) {
        let Some(build) = self.build.read().build.clone().filter(|_| !self.closed.get()) else {
            return;
        };
        self.need_sources(build.version);
        self.mark_all();
        let ide = self.clone();
        let stream = Stream::open(format!("/builds/{}/events", build.id), move |signal| {
            if let Signal::Message(message) = signal
                && let Ok(update) = serde_json::from_str(&message)
            {
                ide.take_build_update(update);
            }
        });
        self.build_stream.replace(Some(stream));
    }

    fn take_build_update(&self, update: BuildUpdate) {
        let finished = matches!(&update, BuildUpdate::Status { status } if status.is_finished());
        self.build.update_paced(|build| build.apply(update));
        if finished {
            self.build_stream.take();
            self.mark_all();
            if let Some(build) = self.build.update(BuildState::take_deploy) {
                self.order(NewDeploy { build: Some(build), stopped: None });
            }
            let build = self.build.read();
            if build.is_explained_by_diagnostics() {
                self.panel.set(Panel::Problems);
            } else if build.has_failed() {
                self.panel.set(Panel::Build);
            }
        }
    }
}
