//! `tussock deploy`: what Deploy does in the IDE, for a project in a folder.

use std::path::PathBuf;

use serde_json::json;
use tussock_api::ProblemCode;
use tussock_api::board::{Board, BoardState, BoardUpdate};
use tussock_api::deploy::{Deploy, DeployState, NewDeploy, Ordered};
use tussock_api::event::DeployStep;
use tussock_api::project::Project;

use super::client::Client;
use super::connection::Connection;
use super::upload;
use crate::failure::Failure;
use crate::output::Report;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder, whose files become the newest version on the server
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The project on the server, by its name or ID. A new name makes a new project
    #[arg(long, value_name = "NAME")]
    project: String,
    /// Flash the board, which restarts every task, if the change cannot be made live
    #[arg(long)]
    flash: bool,
    /// Keep this loaded task on the board without running it. May be given several times
    #[arg(long = "stop", value_name = "TASK")]
    stopped: Vec<String>,
    /// Send no files, and go back to the deploy before the one that runs
    #[arg(long, conflicts_with_all = ["dir", "flash", "stopped"])]
    rollback: bool,
    #[command(flatten)]
    connection: Connection,
}

struct Deployer {
    client: Client,
    report: Report,
    arguments: Arguments,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let (client, report) = arguments.connection.open().await?;
    Deployer { client, report, arguments }.run().await
}

impl Deployer {
    async fn run(&self) -> Result<(), Failure> {
        if self.arguments.rollback {
            let missing =
                || Failure::input("You have no such project on the server. Check --project.");
            let project =
                upload::find(&self.client, &self.arguments.project).await?.ok_or_else(missing)?;
            let ordered =
                self.client.post(&format!("/boards/{}/rollback", project.board), &()).await?;
            return self.follow_order(&project, ordered).await;
        }
        let project =
            upload::upload(&self.client, &self.arguments.dir, &self.arguments.project).await?;
        let board: Board = self.client.get(&format!("/boards/{}", project.board)).await?;
        if board.state != BoardState::Running {
            return self.flash(&project).await;
        }
        let build = Some(upload::build(&self.client, self.report, &project, false).await?.id);
        let new = NewDeploy { build, stopped: Some(self.arguments.stopped.clone()) };
        match self.client.post(&format!("/boards/{}/deploys", project.board), &new).await {
            Ok(ordered) => self.follow_order(&project, ordered).await,
            Err(problem) if problem.code != ProblemCode::NeedsFlash => Err(problem.into()),
            Err(_) if self.arguments.flash => self.flash(&project).await,
            Err(problem) => {
                Err(Failure::Input(format!("{} Add --flash to do that.", problem.message)))
            }
        }
    }

    async fn flash(&self, project: &Project) -> Result<(), Failure> {
        let build = upload::build(&self.client, self.report, project, true).await?;
        let has_tasks = !self.arguments.stopped.is_empty();
        let is_up = |board: &Board| {
            let run = board.run.as_ref().filter(|run| run.build == build.id)?;
            (board.state == BoardState::Running && (run.installed.is_some() || !has_tasks))
                .then_some(())
        };
        tokio::time::timeout(std::time::Duration::from_secs(120), self.watch(project, is_up)).await.map_err(|_| Failure::input("The board has not started, or has no loaded task to stop. Look at it in the IDE."))??;
        let words = format!("Flashed version {}", build.version);
        self.report.one("flashed", &json!({ "version": build.version }), &words)?;
        if !has_tasks {
            return Ok(());
        }
        let new = NewDeploy { build: None, stopped: Some(self.arguments.stopped.clone()) };
        self.follow_order(
            project,
            self.client.post(&format!("/boards/{}/deploys", project.board), &new).await?,
        )
        .await
    }

    async fn follow_order(
        &self,
        project: &Project,
        Ordered { counter, changes }: Ordered,
    ) -> Result<(), Failure> {
        for change in &changes {
            let verb = match change.step {
                DeployStep::Replaced => "Replacing",
                DeployStep::Removed => "Removing",
                DeployStep::Stopped => "Stopping",
                _ => "Starting",
            };
            self.report.one("change", change, &format!("{verb} {}", change.name))?;
        }
        let is_over = |board: &Board| match board
            .run
            .as_ref()?
            .deploy
            .clone()
            .filter(|it| it.counter == counter)
        {
            Some(Deploy { state: DeployState::Sending | DeployState::OnTrial, .. }) => None,
            last => Some(last),
        };
        let overtaken = || {
            Failure::input(
                "Another deploy or a flash has overtaken this one. Look at the board in the IDE.",
            )
        };
        let deploy = self.watch(project, is_over).await?.ok_or_else(overtaken)?;
        let is_confirmed = deploy.state == DeployState::Confirmed;
        let words = is_confirmed.then(|| format!("The board runs version {}", deploy.version));
        self.report.one("deploy", &deploy, &words.unwrap_or_default())?;
        if is_confirmed {
            Ok(())
        } else {
            Err(Failure::Input(deploy.message.unwrap_or("The board rolled back.".to_owned())))
        }
    }

    /// What `pick` first makes of the board's status.
    async fn watch<T>(
        &self,
        project: &Project,
        pick: impl Fn(&Board) -> Option<T>,
    ) -> Result<T, Failure> {
        let mut stream = self.client.follow(&format!("/boards/{}/events", project.board)).await?;
        loop {
            let BoardUpdate::Status { board } = stream.next().await? else { continue };
            if let Some(found) = pick(&board) {
                return Ok(found);
            } else if matches!(board.state, BoardState::Stopped | BoardState::Failed) {
                return Err(Failure::Input(
                    board.reason.unwrap_or("The board was stopped. Deploy again.".to_owned()),
                ));
            }
        }
    }
}
