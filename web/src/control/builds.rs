//! Builds as a fleet uses them: one that is waited for, and the source of one that was deployed.

use tussock_api::build::{Build, BuildStatus, NewBuild};
use tussock_api::project::Version;
use tussock_api::{Problem, ProblemCode, Uuid};

use crate::browser::{api, shim};

const POLL_MS: u32 = 500;

/// Why something that the user asked for was not done.
pub struct Trouble(pub String);

impl From<Problem> for Trouble {
    fn from(problem: Problem) -> Self {
        Trouble(problem.message)
    }
}

impl From<String> for Trouble {
    fn from(message: String) -> Self {
        Trouble(message)
    }
}

/// Builds the project's newest version, unless the cache has it. It waits only while `is_wanted`.
pub async fn build_project(project: Uuid, is_wanted: impl Fn() -> bool) -> Result<Uuid, Trouble> {
    let mut build: Build =
        api::post(&format!("/projects/{project}/builds"), &NewBuild::default()).await?;
    while is_wanted() {
        match &build.status {
            BuildStatus::Succeeded { .. } => return Ok(build.id),
            BuildStatus::Failed { failure } => {
                let remedy = "Open the project to see all its problems.";
                return Err(Trouble(format!("The build failed: {}\n{remedy}", failure.message)));
            }
            BuildStatus::Cancelled { .. } => break,
            BuildStatus::Queued { runners: 0, .. } => {
                return Err(Trouble(
                    "No runner is online to build it. Start one, and try again.".into(),
                ));
            }
            BuildStatus::Queued { .. } | BuildStatus::Running => shim::sleep(POLL_MS).await,
        }
        match api::get(&format!("/builds/{}", build.id)).await {
            Err(problem) if problem.code == ProblemCode::Unavailable => {}
            answer => build = answer?,
        }
    }
    Err(Trouble("The build was cancelled. Try again.".into()))
}

/// The files that a build was made from.
pub async fn source_of(build: Uuid) -> api::Result<Version> {
    let Build { project, version, .. } = api::get(&format!("/builds/{build}")).await?;
    api::get(&format!("/projects/{project}/versions/{version}")).await
}
