use serde_json::json;
use tussock_api::ProblemCode::*;
use tussock_api::account::IssuedToken;
use tussock_api::agent::{FromAgent, ToAgent};
use tussock_api::board::Run;
use tussock_api::build::BuildReport;
use tussock_api::deploy::DeployState::{self, *};
use tussock_api::deploy::{Ordered, SigningKey};
use tussock_api::event::DeployStep::{self, Added, Removed, Replaced, Stopped};
use tussock_api::limits;
use tussock_api::runner::Outcome;

use crate::support::{Agent, LoadingBoard, Service, eventually, report};

/// The last deploy's state, the version that runs, and the one that a rollback leads to.
fn standing(run: Run) -> (DeployState, u32, Option<u32>) {
    (run.deploy.unwrap().state, run.version, run.rollback_version)
}

async fn order(
    board: &LoadingBoard,
    action: &str,
    body: serde_json::Value,
) -> Vec<(String, DeployStep)> {
    let ordered: Ordered = board.user.post(&board.path(action), body).await.json();
    ordered.changes.into_iter().map(|change| (change.name, change.step)).collect()
}

#[tokio::test]
async fn a_deploy_counts_once_the_board_reports_it_and_rollbacks_lead_ever_further_back() {
    let service = Service::start().await;
    let mut board = LoadingBoard::start(&service, &service.guest().await).await;
    board.user.command(&board.path("rollback")).await.refused(WrongState);

    let second = board.build(&service, &[("a", "1"), ("b", "2")]).await;
    assert_eq!(order(&board, "deploys", second).await, [("b".into(), Replaced)]);
    assert_eq!(standing(board.status().await), (Sending, 1, None));
    assert_eq!(standing(board.install().await), (OnTrial, 2, Some(1)));
    assert_eq!(standing(board.confirm().await), (Confirmed, 2, Some(1)));

    let third = board.build(&service, &[("b", "2"), ("c", "1")]).await;
    assert_eq!(
        order(&board, "deploys", third.clone()).await,
        [("c".into(), Added), ("a".into(), Removed)]
    );
    board.install().await;
    // The board gives up both sets that it has had on trial.
    let fourth = board.build(&service, &[("c", "2")]).await;
    order(&board, "deploys", fourth).await;
    board.install().await;
    assert_eq!(standing(board.retreat().await), (RolledBack, 2, Some(1)));

    order(&board, "deploys", third).await;
    board.install().await;
    assert_eq!(standing(board.confirm().await), (Confirmed, 3, Some(2)));
    for expected in [(Confirmed, 2, Some(1)), (Confirmed, 1, None)] {
        order(&board, "rollback", json!({})).await;
        board.install().await;
        assert_eq!(standing(board.confirm().await), expected);
    }
    service.stop().await;
}

#[tokio::test]
async fn a_stopped_task_stays_stopped_until_it_is_started_or_changed() {
    let service = Service::start().await;
    let mut board = LoadingBoard::start(&service, &service.guest().await).await;
    let unknown = board.user.post(&board.path("deploys"), json!({ "stopped": ["c"] })).await;
    assert!(unknown.refused(Invalid).message.ends_with("The build has: a, b."));
    assert_eq!(
        order(&board, "deploys", json!({ "stopped": ["a", "b"] })).await,
        [("a".into(), Stopped), ("b".into(), Stopped)]
    );
    board.install().await;
    let second = board.build(&service, &[("a", "1"), ("b", "2")]).await;
    assert_eq!(order(&board, "deploys", second).await, [("b".into(), Replaced)]);
    board.install().await;
    assert_eq!(order(&board, "deploys", json!({ "stopped": [] })).await, [("a".into(), Added)]);
    service.stop().await;
}

#[tokio::test]
async fn another_firmware_or_another_projects_build_orders_nothing() {
    let service = Service::start().await;
    let user = service.guest().await;
    let mut board = LoadingBoard::start(&service, &user).await;
    let without_tasks = board.build(&service, &[]).await;
    user.post(&board.path("deploys"), without_tasks).await.refused(NeedsFlash);

    user.save(&board.project, 2, "another kernel").await.ok();
    let build = json!({ "build": user.build(&board.project, false).await.id });
    user.post(&board.path("deploys"), &build).await.refused(WrongState);
    let (runner, first) = (service.runner(), board.status().await.build);
    let job = runner.claim().await;
    runner.upload(&job, &user.get(&format!("/builds/{first}/firmware")).await.body).await.ok();
    runner
        .finish(&job, Outcome::Built(BuildReport { build_id: "ef".into(), ..report() }))
        .await
        .ok();
    assert!(
        user.post(&board.path("deploys"), &build)
            .await
            .refused(NeedsFlash)
            .message
            .contains("More than loaded tasks")
    );

    let foreign = user.build(&user.new_project().await, false).await;
    user.post(&board.path("deploys"), json!({ "build": foreign.id })).await.refused(NotFound);
    assert_eq!(board.status().await.deploy, None);
    service.stop().await;
}

#[tokio::test]
async fn an_order_is_sent_again_after_a_lost_connection_and_a_refusal_is_shown() {
    let service = Service::start().await;
    let mut board = LoadingBoard::start(&service, &service.guest().await).await;
    order(&board, "deploys", json!({ "stopped": ["a"] })).await;
    let sent = board.agent.next().await;
    assert!(matches!(sent, ToAgent::Deploy { counter: 2, .. }));
    board.agent = Agent::connect(&service.server, board.agent.id, 8, &[board.run]).await;
    assert_eq!(board.agent.next().await, sent);

    board
        .agent
        .send(FromAgent::DeployFailed { run: board.run, counter: 2, reason: "No\0room.".into() })
        .await;
    let message = eventually(async || board.status().await.deploy?.message).await;
    assert_eq!((message.as_str(), standing(board.status().await)), ("No room.", (Failed, 1, None)));
    service.stop().await;
}

#[tokio::test]
async fn a_new_key_reaches_the_board_with_the_next_order_also_after_a_guest_signs_in() {
    let service = Service::start().await;
    let credentials = json!({ "name": "ada", "password": "a long password" });
    let owner = service.guest().await.enter("/accounts", &credentials).await;
    let first: SigningKey = owner.get("/signing-key").await.json();
    let mut board = LoadingBoard::start(&service, &service.guest().await).await;
    assert_ne!(board.status().await.installed.unwrap().key_id, first.key_id);

    board.user = board.user.enter("/session", &credentials).await;
    order(&board, "deploys", json!({})).await;
    assert_eq!(board.install().await.installed.unwrap().key_id, first.key_id);

    let token: IssuedToken = owner.post("/tokens", json!({ "name": "ci" })).await.json();
    owner.with_token(&token.secret).command("/signing-key").await.refused(Forbidden);
    let second: SigningKey = owner.command("/signing-key").await.json();
    assert_ne!(first.key_id, second.key_id);
    for _ in 0..2 {
        order(&board, "deploys", json!({})).await;
        assert_eq!(board.install().await.installed.unwrap().key_id, second.key_id);
    }
    service.stop().await;
}

#[tokio::test]
async fn old_deploys_go_and_the_builds_of_kept_ones_stay() {
    let service = Service::start().await;
    let mut board = LoadingBoard::start(&service, &service.guest().await).await;
    let second = board.build(&service, &[("a", "2")]).await;
    order(&board, "deploys", second).await;
    board.install().await;
    for _ in 0..limits::BUILDS {
        board.user.build(&board.project, false).await;
    }
    assert_eq!(board.confirm().await.rollback_version, Some(1));
    for _ in 0..limits::DEPLOYS {
        order(&board, "deploys", json!({})).await;
        board.install().await;
    }
    assert_eq!(service.sql("select from deploys").await.len(), limits::DEPLOYS);
    service.stop().await;
}
