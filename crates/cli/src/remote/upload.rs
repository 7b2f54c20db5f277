//! Makes a folder a project on the server, and has it built there.

use std::path::Path;

use tussock_api::Uuid;
use tussock_api::build::{Build, BuildStatus, BuildUpdate, NewBuild};
use tussock_api::project::{self, NewProject, Project, ProjectSummary, Save, Saved};
use tussock_project::{Files, ProjectPath, to_text};

use super::client::Client;
use crate::failure::Failure;
use crate::output::{self, Report};

/// By its name or ID.
pub async fn find(client: &Client, wanted: &str) -> Result<Option<Project>, Failure> {
    let wanted = wanted.trim();
    let mut projects: Vec<ProjectSummary> = client.get("/projects").await?;
    projects.retain(|project| project.name == wanted || wanted.parse() == Ok(project.id));
    match &projects[..] {
        [] if wanted.parse::<Uuid>().is_ok() => {
            Err(Failure::input("You have no project with that ID. Check --project."))
        }
        [] => Ok(None),
        [project] => Ok(Some(client.get(&format!("/projects/{}", project.id)).await?)),
        several => Err(Failure::ambiguous("projects", several.iter().map(|project| project.id))),
    }
}

/// The server keeps the versions before, so what was typed in the IDE is not lost.
pub async fn upload(client: &Client, dir: &Path, name: &str) -> Result<Project, Failure> {
    let files = Files::read_folder(dir).map_err(Failure::input)?;
    let text = |(path, bytes): (&ProjectPath, _)| match to_text(path.as_str(), bytes) {
        Some(text) => Ok((path.to_string(), text)),
        None => Err(Failure::Input(format!(
            "{path} is neither UTF-8 text nor a Tock app. Save it as UTF-8, or move it out of the project."
        ))),
    };
    let files: project::Files = files.iter().map(text).collect::<Result<_, _>>()?;
    let Some(mut project) = find(client, name).await? else {
        let new = NewProject { name: Some(name.to_owned()), template: None, files: Some(files) };
        return Ok(client.post("/projects", &new).await?);
    };
    let paths = files.keys().chain(project.files.keys());
    let changed = paths.filter(|path| files.get(*path) != project.files.get(*path));
    let changes: project::Changes =
        changed.map(|path| (path.clone(), files.get(path).cloned())).collect();
    if !changes.is_empty() {
        let save = Save { base_version: project.version, changes, resolves: Vec::new() };
        let saved: Saved = client.post(&format!("/projects/{}/saves", project.id), &save).await?;
        project.version = saved.version;
    }
    Ok(project)
}

/// Returns once it has succeeded. With `run`, the project's board is flashed with it.
pub async fn build(
    client: &Client,
    report: Report,
    project: &Project,
    run: bool,
) -> Result<Build, Failure> {
    let new = NewBuild { version: Some(project.version), run };
    let build: Build = client.post(&format!("/projects/{}/builds", project.id), &new).await?;
    let mut stream = client.follow(&format!("/builds/{}/events", build.id)).await?;
    loop {
        match stream.next().await? {
            BuildUpdate::Log { line } => output::note(&line),
            BuildUpdate::Diagnostic(diagnostic) => {
                output::note(&diagnostic.rendered);
                report.one("diagnostic", &diagnostic, "")?;
            }
            BuildUpdate::Status { status: BuildStatus::Succeeded { .. } } => return Ok(build),
            BuildUpdate::Status { status: BuildStatus::Failed { failure } } => {
                return Err(failure.into());
            }
            BuildUpdate::Status { status: BuildStatus::Cancelled { .. } } => {
                return Err(Failure::input(
                    "The build was cancelled, or replaced by a newer one. Try again.",
                ));
            }
            BuildUpdate::Status { status: BuildStatus::Queued { runners: 0, .. } } => {
                output::note("Waiting for a runner to come online")
            }
            _ => {}
        }
    }
}
