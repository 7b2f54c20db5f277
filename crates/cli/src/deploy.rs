//! `tussock deploy`: what Deploy does in the IDE, for a project in a folder.

use std::path::PathBuf;

use reqwest::Url;
use serde::Serialize;
use tussock_api::ProblemCode;
use tussock_api::board::{Board, BoardState, BoardUpdate};
use tussock_api::build::{Build, BuildStatus, BuildUpdate, Diagnostic, NewBuild};
use tussock_api::deploy::{Change, Deploy, DeployState, NewDeploy, Ordered};
use tussock_api::event::DeployStep;
use tussock_api::project::{self, NewProject, Project, ProjectSummary, Save, Saved};
use tussock_project::{Files, to_text};

use crate::client::Client;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder, whose files become the newest version on the server
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The server, such as https://tussock.example
    #[arg(
        long,
        value_name = "URL",
        env = "TUSSOCK_SERVER",
        default_value = "http://127.0.0.1:8080"
    )]
    server: Url,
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
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Line<'a> {
    Diagnostic(&'a Diagnostic),
    Change(&'a Change),
    Deploy(&'a Deploy),
    Flashed { version: u32 },
}

struct Deployer {
    client: Client,
    arguments: Arguments,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    Deployer { client: Client::new(&arguments.server)?, arguments }.run().await
}

impl Deployer {
    async fn run(&self) -> Result<(), Failure> {
        if self.arguments.rollback {
            let missing =
                || Failure::input("You have no such project on the server. Check --project.");
            let project = self.find().await?.ok_or_else(missing)?;
            let ordered =
                self.client.post(&format!("/boards/{}/rollback", project.board), &()).await?;
            return self.follow_order(&project, ordered).await;
        }
        let project = self.upload().await?;
        let board: Board = self.client.get(&format!("/boards/{}", project.board)).await?;
        if board.state != BoardState::Running {
            return self.flash(&project).await;
        }
        let build = Some(self.build(&project, false).await?.id);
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

    async fn find(&self) -> Result<Option<Project>, Failure> {
        let wanted = self.arguments.project.trim();
        let mut projects: Vec<ProjectSummary> = self.client.get("/projects").await?;
        projects.retain(|project| project.name == wanted || wanted.parse() == Ok(project.id));
        match &projects[..] {
            [] if wanted.parse::<tussock_api::Uuid>().is_ok() => {
                Err(Failure::input("You have no project with that ID. Check --project."))
            }
            [] => Ok(None),
            [project] => Ok(Some(self.client.get(&format!("/projects/{}", project.id)).await?)),
            several => {
                let ids: Vec<_> = several.iter().map(|project| project.id.to_string()).collect();
                Err(Failure::Input(format!(
                    "Several projects have that name. Give one of their IDs: {}.",
                    ids.join(", ")
                )))
            }
        }
    }

    /// The server keeps the versions before, so what was typed in the IDE is not lost.
    async fn upload(&self) -> Result<Project, Failure> {
        let files = Files::read_folder(&self.arguments.dir).map_err(Failure::input)?;
        let text = |(path, bytes): (&tussock_project::ProjectPath, _)| match to_text(
            path.as_str(),
            bytes,
        ) {
            Some(text) => Ok((path.to_string(), text)),
            None => Err(Failure::Input(format!(
                "{path} is neither UTF-8 text nor a Tock app. Save it as UTF-8, or move it out of the project."
            ))),
        };
        let files: project::Files = files.iter().map(text).collect::<Result<_, _>>()?;
        let Some(mut project) = self.find().await? else {
            let new = NewProject {
                name: Some(self.arguments.project.clone()),
                template: None,
                files: Some(files),
            };
            return Ok(self.client.post("/projects", &new).await?);
        };
        let paths = files.keys().chain(project.files.keys());
        let changed = paths.filter(|path| files.get(*path) != project.files.get(*path));
        let changes: project::Changes =
            changed.map(|path| (path.clone(), files.get(path).cloned())).collect();
        if !changes.is_empty() {
            let save = Save { base_version: project.version, changes, resolves: Vec::new() };
            project.version = self
                .client
                .post::<Saved>(&format!("/projects/{}/saves", project.id), &save)
                .await?
                .version;
        }
        Ok(project)
    }

    async fn build(&self, project: &Project, run: bool) -> Result<Build, Failure> {
        let new = NewBuild { version: Some(project.version), run };
        let build: Build =
            self.client.post(&format!("/projects/{}/builds", project.id), &new).await?;
        let mut stream = self.client.follow(&format!("/builds/{}/events", build.id)).await?;
        loop {
            match stream.next().await? {
                BuildUpdate::Log { line } => output::note(&line),
                BuildUpdate::Diagnostic(diagnostic) => {
                    output::note(&diagnostic.rendered);
                    self.say(Line::Diagnostic(&diagnostic), None)?;
                }
                BuildUpdate::Status { status: BuildStatus::Succeeded { .. } } => return Ok(build),
                BuildUpdate::Status { status: BuildStatus::Failed { failure } } => {
                    return Err(failure.into());
                }
                BuildUpdate::Status { status: BuildStatus::Cancelled { .. } } => {
                    return Err(Failure::input(
                        "The build was cancelled, or replaced by a newer one. Deploy again.",
                    ));
                }
                BuildUpdate::Status { status: BuildStatus::Queued { runners: 0, .. } } => {
                    output::note("Waiting for a runner to come online")
                }
                _ => {}
            }
        }
    }

    async fn flash(&self, project: &Project) -> Result<(), Failure> {
        let build = self.build(project, true).await?;
        let has_tasks = !self.arguments.stopped.is_empty();
        let is_up = |board: &Board| {
            let run = board.run.as_ref().filter(|run| run.build == build.id)?;
            (board.state == BoardState::Running && (run.installed.is_some() || !has_tasks))
                .then_some(())
        };
        tokio::time::timeout(std::time::Duration::from_secs(120), self.watch(project, is_up)).await.map_err(|_| Failure::input("The board has not started, or has no loaded task to stop. Look at it in the IDE."))??;
        self.say(
            Line::Flashed { version: build.version },
            Some(format!("Flashed version {}", build.version)),
        )?;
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
            self.say(Line::Change(change), Some(format!("{verb} {}", change.name)))?;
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
        self.say(
            Line::Deploy(&deploy),
            is_confirmed.then(|| format!("The board runs version {}", deploy.version)),
        )?;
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

    fn say(&self, line: Line, words: Option<String>) -> Result<(), Failure> {
        let mut text = String::new();
        match words {
            _ if self.arguments.json => output::push_json(&mut text, &line),
            Some(words) => text = output::harmless(&format!("{words}\n")).into_owned(),
            None => {}
        }
        output::print(&text)
    }
}
