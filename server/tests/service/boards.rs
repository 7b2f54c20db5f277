use std::time::Duration;

use serde_json::json;
use tussock_api::ProblemCode::*;
use tussock_api::agent::{FromAgent, Input, RunState, ToAgent};
use tussock_api::board::{BoardState, BoardUpdate};
use tussock_api::limits;
use tussock_api::project::Project;
use uuid::Uuid;

use crate::support::{Agent, Client, Events, Service, eventually};

pub async fn watch(user: &Client, project: &Project) -> Events<BoardUpdate> {
    user.follow(&format!("/boards/{}/events", project.board)).await
}

#[tokio::test]
async fn run_builds_and_then_starts_the_board_with_no_further_request() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let project = user.new_project().await;
    let mut stream = watch(&user, &project).await;
    let idle = stream.status().await;
    assert_eq!((idle.state, idle.run), (BoardState::Stopped, None));

    let build = user.build(&project, true).await;
    service.runner().build_next(b"first").await;
    service.server.runner_ready().await;
    let starting = stream.status().await;
    let run = starting.run.unwrap();
    assert_eq!((starting.state, run.build, run.version), (BoardState::Starting, build.id, 1));
    let ToAgent::Start { run: id, board_type, firmware, .. } = agent.next().await else { panic!() };
    assert_eq!((id, board_type, firmware), (run.id, run.board_type, b"first".into()));
    agent.send(FromAgent::State { run: run.id, state: RunState::Running }).await;
    assert_eq!(stream.status().await.state, BoardState::Running);

    user.build(&project, true).await;
    assert_eq!(agent.next().await, ToAgent::Stop { run: run.id });
    let second = agent.start().await;
    assert_eq!(stream.status().await.run.unwrap().id, second);
    assert_eq!(stream.status().await.state, BoardState::Running);

    user.command(&format!("/boards/{}/stop", project.board)).await.ok();
    assert_eq!(agent.next().await, ToAgent::Stop { run: second });
    assert_eq!(stream.status().await.state, BoardState::Stopped);
    service.stop().await;
}

#[tokio::test]
async fn stop_during_the_build_keeps_the_board_from_starting() {
    let service = Service::start().await;
    let user = service.guest().await;
    let project = user.new_project().await;
    user.build(&project, true).await;
    user.command(&format!("/boards/{}/stop", project.board)).await.ok();
    service.runner().build_next(b"firmware").await;
    assert_eq!(user.board(&project).await.run, None);
    service.stop().await;
}

#[tokio::test]
async fn input_reaches_the_board_in_order_from_another_replica() {
    let service = Service::start().await;
    let replica = service.replica().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    let user = user.at(&replica.url());
    let path = |command| format!("/boards/{}/{command}", project.board);

    let longest = "\u{7f}".repeat(limits::CONSOLE_INPUT_BYTES - 5) + "\0🦀";
    user.post(&path("button"), json!({ "name": "led0", "pressed": true })).await.refused(Invalid);
    user.post(&path("console"), json!({ "text": format!("{longest}x") })).await.refused(TooLarge);
    user.post(&path("button"), json!({ "name": "button1", "pressed": true })).await.ok();
    user.post(&path("console"), json!({ "text": longest })).await.ok();
    user.command(&path("reset")).await.ok();
    let button = Input::Button { name: "button1".into(), pressed: true };
    for input in [button, Input::Console(longest.into()), Input::Reset] {
        assert_eq!(agent.next().await, ToAgent::Input { run, input });
    }

    user.command(&path("stop")).await.ok();
    assert_eq!(agent.next().await, ToAgent::Stop { run });
    user.command(&path("reset")).await.refused(WrongState);
    replica.shutdown().await.unwrap();
    service.stop().await;
}

#[tokio::test]
async fn one_board_too_many_stops_the_accounts_oldest_and_nobody_elses() {
    let service = Service::start().await;
    let (user, other, mut agent) =
        (service.guest().await, service.guest().await, service.agent().await);
    let (theirs, _) = service.running(&other, &mut agent).await;
    let (oldest, run) = service.running(&user, &mut agent).await;
    for _ in 1..limits::RUNNING_BOARDS {
        service.running(&user, &mut agent).await;
    }
    user.build(&user.new_project().await, true).await;
    service.runner().build_next(b"firmware").await;
    assert_eq!(agent.next().await, ToAgent::Stop { run });
    agent.start().await;
    assert!(user.board(&oldest).await.reason.unwrap().contains("3 boards at a time"));
    assert_eq!(other.board(&theirs).await.state, BoardState::Running);
    service.stop().await;
}

#[tokio::test]
async fn a_board_runs_while_it_is_watched_and_then_stops() {
    let idle = Duration::from_secs(4);
    let service = Service::start_with(|config| config.board_idle = idle).await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    let stream = watch(&user, &project).await;
    tokio::time::sleep(idle + Duration::from_secs(2)).await;
    assert_eq!(user.board(&project).await.state, BoardState::Running);

    drop(stream);
    assert_eq!(agent.next().await, ToAgent::Stop { run });
    assert!(user.board(&project).await.reason.unwrap().contains("nobody was watching"));
    service.stop().await;
}

#[tokio::test]
async fn a_board_waits_for_room_and_takes_that_of_an_unwatched_one() {
    let service = Service::start().await;
    let mut agent = Agent::connect(&service.server, Uuid::new_v4(), 1, &[]).await;
    let (first, second) = (service.guest().await, service.guest().await);
    let (held, run) = service.running(&first, &mut agent).await;
    let mut stream = watch(&first, &held).await;
    stream.status().await;
    let project = second.new_project().await;
    second.build(&project, true).await;
    service.runner().build_next(b"firmware").await;
    let reason = eventually(async || second.board(&project).await.reason).await;
    assert!(reason.contains("Waiting for a runner"));
    assert_eq!(first.board(&held).await.state, BoardState::Running);

    drop(stream);
    eventually(async || {
        service.sql("update boards set watched_at = now() - interval '1 minute'").await;
        first.board(&held).await.reason
    })
    .await;
    assert_eq!(agent.next().await, ToAgent::Stop { run });
    agent.start().await;
    assert_eq!(second.wait_for_board(&project, BoardState::Running).await.reason, None);
    service.stop().await;
}

#[tokio::test]
async fn the_agent_hears_when_viewers_leave_and_when_the_project_is_deleted() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    service.sql("update boards set watched_at = now() - interval '1 minute'").await;
    assert_eq!(agent.next_of_any_kind().await, ToAgent::Watched { run, watched: false });
    let mut stream = watch(&user, &project).await;
    assert_eq!(agent.next_of_any_kind().await, ToAgent::Watched { run, watched: true });

    user.delete(&format!("/projects/{}", project.id)).await.ok();
    assert_eq!(agent.next().await, ToAgent::Stop { run });
    assert_eq!(stream.rest().await.len(), 1);
    service.stop().await;
}
