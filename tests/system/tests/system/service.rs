//! `tussock serve` and `tussock runner` when they are stopped, killed and started again.

use std::fs;
use std::process::{Child, Command};

use anyhow::Result;
use tussock_api::board::BoardState;
use tussock_api::build::{Build, BuildStatus, BuildUpdate};
use tussock_api::event::Detail;
use tussock_api::project::Project;
use tussock_system::{Client, RUNNER_TOKEN, Service, terminate, tussock};

use crate::boards::Live;
use crate::project::{message, run};

struct Runner(Child);

impl Runner {
    fn command(service: &Service, token: &str) -> Command {
        let mut command = tussock();
        command.args(["runner", "--builds", "1", "--server", &service.url]);
        command.env("TUSSOCK_RUNNER_TOKEN", token).env("TUSSOCK_LOG", "error");
        command
    }

    fn start(service: &Service) -> Result<Self> {
        Ok(Runner(Runner::command(service, RUNNER_TOKEN).spawn()?))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = terminate(&mut self.0);
    }
}

/// Returns while a build is under way, which its build script draws out for `seconds`.
async fn begin_slow_build(client: &Client, seconds: u32) -> Result<(Project, Build)> {
    let mut project = client.create("empty").await?;
    let script =
        format!("fn main() {{ std::thread::sleep(std::time::Duration::from_secs({seconds})) }}");
    client.save(&mut project, "build.rs", &script).await?;
    let build = client.build(&project, false).await?;
    let is_log = |update| matches!(update, BuildUpdate::Log { .. }).then_some(());
    client.follow_build(&build).await?.find(is_log).await?;
    Ok((project, build))
}

async fn kill_during_a_build(service: &mut Service) -> Result<()> {
    let client = Client::guest(&service.url).await?;
    let (mut project, build) = begin_slow_build(&client, 4).await?;
    client.save(&mut project, "notes.txt", "typed during the build").await?;
    assert_eq!(
        client.get::<Build>(&format!("/builds/{}", build.id)).await?.status,
        BuildStatus::Running
    );
    service.kill()?;
    service.restart().await?;

    let kept: Project = client.get(&format!("/projects/{}", project.id)).await?;
    assert_eq!((kept.version, kept.files), (project.version, project.files));
    client.succeeded(&build).await
}

#[tokio::test]
async fn killing_the_server_during_a_build_loses_no_save_and_the_build_finishes() -> Result<()> {
    kill_during_a_build(&mut Service::start(&[]).await?).await
}

#[tokio::test]
async fn a_runner_and_its_board_outlive_their_server() -> Result<()> {
    let mut service = Service::start(&["--no-runner"]).await?;
    let mut runner = Runner::start(&service)?;
    let mut live = Live::start(&service, "blink", None).await?;
    live.logs("blink 1").await?;
    kill_during_a_build(&mut service).await?;

    live.stream = live.client.follow_board(&live.project).await?;
    let mut interrupted = false;
    let resumed = live.stream.event(|event| {
        interrupted |= matches!(event.detail, Detail::Gap { .. });
        interrupted && message(event).is_some()
    });
    assert_eq!(resumed.await?.name, "blink");

    assert!(terminate(&mut runner.0)?.success());
    let board = live.stream.status(|board| board.state == BoardState::Stopped).await?;
    assert!(board.reason.unwrap().contains("shut down"));
    Ok(())
}

#[tokio::test]
async fn cancelling_a_build_frees_its_slot() -> Result<()> {
    let service = Service::start(&["--builds", "1"]).await?;
    let client = Client::guest(&service.url).await?;
    let (_, endless) = begin_slow_build(&client, 100_000).await?;
    let next = client.build(&client.create("empty").await?, false).await?;
    client.post(&format!("/builds/{}/cancel", endless.id), &()).await?;
    // Left alone, the first build would hold the slot until its time limit.
    tokio::time::timeout(tussock_builder::LIMITS.time / 2, client.succeeded(&next)).await?
}

#[tokio::test]
async fn a_wrong_token_and_a_port_in_use_exit_with_1() -> Result<()> {
    let service = Service::start(&["--no-runner"]).await?;
    for _ in 0..3 {
        let refused = run(&mut Runner::command(&service, "another-token")).expect(1);
        assert!(!refused.saying("refused the runner token").stderr.contains("panicked"));
    }
    let mut unreadable = Runner::command(&service, RUNNER_TOKEN);
    run(unreadable.env("TUSSOCK_LOG", "tussock=loud")).expect(1).saying("TUSSOCK_LOG");
    let (data, port) = (tempfile::tempdir()?, service.url.rsplit(':').next().unwrap());
    run(tussock().args(["serve", "--no-runner", "--port", port, "--data"]).arg(data.path()))
        .expect(1)
        .saying(port);
    Ok(())
}

/// The name and the parent of a process that has not ended.
fn process(id: u32) -> Option<(String, u32)> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    Some((name.to_owned(), fields.next()?.parse().ok()?))
}

fn descendants(root: u32) -> Vec<(u32, String)> {
    let ids = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let descends = |id: &u32| {
        std::iter::successors(Some(*id), |id| Some(process(*id)?.1)).any(|id| id == root)
    };
    ids.filter(descends).filter_map(|id| Some((id, process(id)?.0))).collect()
}

/// In bubblewrap, since a container's processes are not the service's descendants.
#[tokio::test]
async fn sigterm_exits_with_0_and_leaves_no_process() -> Result<()> {
    let mut service = Service::start_in("bubblewrap", &[]).await?;
    let mut live = Live::start(&service, "blink", None).await?;
    live.logs("blink 1").await?;
    begin_slow_build(&live.client, 100_000).await?;
    let mut processes = descendants(service.id());
    for name in ["postgres", "qemu-system-arm", "bwrap"] {
        assert!(processes.iter().any(|(_, other)| other == name), "{name} is not in {processes:?}");
    }
    assert_eq!(service.terminate()?.code(), Some(0));
    // A sandbox that has been killed takes a moment to go.
    for _ in 0..100 {
        processes.retain(|(id, _)| process(*id).is_some());
        if processes.is_empty() {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert_eq!(processes, []);
    Ok(())
}
