//! Orders to the running board.

use tussock_api::ProblemCode;
use tussock_api::deploy::{NewDeploy, Ordered};
use tussock_api::event::Activity;

use super::{Handle, Ide};
use crate::browser::api;

impl Handle<Ide> {
    pub(super) fn order(&self, new: NewDeploy) {
        self.spawn(async move |ide| {
            match api::post::<Ordered>(&format!("/boards/{}/deploys", ide.monitor.id.get()), &new)
                .await
            {
                Err(problem) if problem.code == ProblemCode::NeedsFlash => {
                    ide.needs_flash.set(Some(problem.message))
                }
                answer => drop(ide.report(answer)),
            }
        });
    }

    /// Stops or starts one loaded task, and leaves the others as they are.
    pub fn set_stopped(&self, name: &str, stops: bool) {
        let tasks =
            self.monitor.board.get().and_then(|board| board.run?.installed).map(|it| it.tasks);
        let stopped = tasks.into_iter().flatten().filter(|task| {
            if task.name == name { stops } else { task.activity == Activity::Stopped }
        });
        self.order(NewDeploy {
            build: None,
            stopped: Some(stopped.map(|task| task.name).collect()),
        });
    }

    pub fn roll_back(&self) {
        self.command_board("rollback");
    }
}
