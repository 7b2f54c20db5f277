use serde_json::json;
use tussock_api::build::{Build, BuildStatus};
use tussock_api::project::Project;

use crate::builds::{events_path, log};
use crate::support::{Client, Runner, Service};

fn is_cached(status: &BuildStatus) -> bool {
    matches!(status, BuildStatus::Succeeded { cached: true, .. })
}

async fn build_copy(user: &Client, project: &Project) -> Build {
    user.build(&user.post("/projects", json!({ "files": project.files })).await.json(), false).await
}

#[tokio::test]
async fn files_that_were_built_before_are_answered_at_once_with_their_output() {
    let service = Service::start().await;
    let (user, runner) = (service.guest().await, service.runner());
    let project = user.new_project().await;
    user.build(&project, false).await;
    let job = runner.claim().await;
    runner.log(&job, 0, &["a warning"]).await.ok();
    runner.succeed(&job, b"first").await;

    user.save(&project, 1, "edited").await.ok();
    let edited = user.build(&project, false).await;
    assert!(!edited.status.is_finished());
    user.save(&project, 2, &project.files["src/main.rs"]).await.ok();
    let undone = user.build(&project, true).await;
    assert!(is_cached(&undone.status));
    assert_eq!(user.status(&edited).await, BuildStatus::Cancelled { replaced: true });
    assert_eq!(user.follow(&events_path(&undone)).await.next().await, Some(log("a warning")));
    assert_eq!(user.get(&format!("/builds/{}/firmware", undone.id)).await.ok().body, b"first");
    assert_eq!(user.board(&project).await.run.unwrap().version, 3);
    assert!(is_cached(&build_copy(&user, &project).await.status));
    service.stop().await;
}

#[tokio::test]
async fn nobody_learns_from_the_cache_what_another_account_has_built() {
    let service = Service::start().await;
    let (owner, guesser, runner) = (service.guest().await, service.guest().await, service.runner());
    let project = owner.new_project().await;
    owner.build(&project, false).await;
    runner.build_next(b"secret").await;
    let guess = build_copy(&guesser, &project).await;
    assert!(!guess.status.is_finished());
    assert_eq!(runner.claim().await.build, guess.id);
    service.stop().await;
}

#[tokio::test]
async fn a_class_that_runs_one_template_at_once_builds_it_once() {
    let service = Service::start().await;
    let runner = service.runner();
    let run_template = async || {
        let user = service.guest().await;
        let project = user.post("/projects", json!({ "template": "blink" })).await.json();
        (user.build(&project, false).await, user)
    };
    let (_first, second, third) =
        (run_template().await, run_template().await, run_template().await);
    let other = service.guest().await;
    let different = other.build(&other.new_project().await, false).await;

    runner.build_next(b"blink").await;
    assert_eq!(runner.claim().await.build, different.id);
    for (build, user) in [second, third, run_template().await] {
        assert!(is_cached(&user.status(&build).await));
    }
    service.stop().await;
}

#[tokio::test]
async fn a_failure_a_new_toolchain_or_lost_firmware_means_building_again() {
    let service = Service::start().await;
    let (user, runner) = (service.guest().await, service.runner());
    let project = user.new_project().await;
    let misses = async || assert!(!user.build(&project, false).await.status.is_finished());
    misses().await;
    runner.fail(&runner.claim().await).await;
    misses().await;
    runner.build_next(b"old").await;

    std::fs::remove_dir_all(service.data.path().join("artifacts/firmware")).unwrap();
    misses().await;
    runner.build_next(b"old").await;

    let upgraded = Runner::new(&service.server.url(), "toolchain-2");
    user.build(&user.new_project().await, false).await;
    upgraded.build_next(b"other").await;
    misses().await;
    upgraded.build_next(b"new").await;
    let build = user.build(&project, false).await;
    assert_eq!(user.get(&format!("/builds/{}/firmware", build.id)).await.ok().body, b"new");
    service.stop().await;
}
