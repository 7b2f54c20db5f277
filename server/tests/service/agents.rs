use tokio_tungstenite::tungstenite::Message;
use tussock_api::Health;
use tussock_api::agent::{FROM_AGENT_BYTES, FromAgent, RunState, ToAgent, TraceBatch};
use tussock_api::board::BoardState;
use uuid::Uuid;

use crate::boards::watch;
use crate::support::trace::{Tracer, gaps, logs};
use crate::support::{Agent, Service};

#[tokio::test]
async fn a_run_outlives_its_server_and_a_repeated_batch_is_stored_once() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    let mut board = Tracer::boot(run);
    let first = board.print("before").batch();
    agent.trace(first.clone()).await;

    let (id, service) = (agent.id, service.restart().await);
    assert_eq!(agent.closed().await, "The server is stopping.");
    let forgotten = Uuid::new_v4();
    let mut agent = Agent::connect(&service.server, id, 8, &[run, forgotten]).await;
    assert_eq!(agent.next().await, ToAgent::Stop { run: forgotten });
    agent.send(FromAgent::State { run, state: RunState::Running }).await;
    agent.trace(first).await;
    agent.trace(board.heartbeat().print("after").batch()).await;

    let user = user.at(&service.server.url());
    let events = watch(&user, &project).await.until_log("after").await;
    assert_eq!((logs(&events), gaps(&events)), (vec!["before", "after"], 1));
    assert_eq!(events.last().unwrap().name, "worker");
    assert_eq!(user.board(&project).await.state, BoardState::Running);
    service.stop().await;
}

#[tokio::test]
async fn a_start_that_was_lost_is_sent_again_and_a_run_that_was_lost_fails() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (begun, _) = service.running(&user, &mut agent).await;
    user.build(&user.new_project().await, true).await;
    service.runner().build_next(b"unbegun").await;
    let start = agent.next().await;

    let mut again = Agent::connect(&service.server, agent.id, 8, &[]).await;
    assert_eq!(again.next().await, start);
    assert_eq!(user.board(&begun).await.state, BoardState::Failed);
    assert_eq!(agent.closed().await, "The agent was revoked, or has made a newer connection.");
    service.stop().await;
}

#[tokio::test]
async fn the_boards_of_an_agent_that_never_comes_back_fail() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, _) = service.running(&user, &mut agent).await;
    assert_eq!(user.get("/health").await.json::<Health>().agents, 1);
    drop(agent);
    let board = user.wait_for_board(&project, BoardState::Failed).await;
    assert!(board.reason.unwrap().contains("has gone"));
    assert_eq!(user.get("/health").await.json::<Health>().agents, 0);
    service.stop().await;
}

#[tokio::test]
async fn a_failure_comes_after_the_last_log_and_its_reason_is_one_short_line() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    let mut stream = watch(&user, &project).await;
    stream.status().await;
    agent.send(FromAgent::Trace(Tracer::boot(run).print("last words").batch())).await;
    let reason = format!("locked\0up\n{}", "é".repeat(10_000));
    agent.send(FromAgent::State { run, state: RunState::Failed { reason } }).await;

    stream.until_log("last words").await;
    let board = loop {
        if let tussock_api::board::BoardUpdate::Status { board } = stream.next().await.unwrap() {
            break board;
        }
    };
    let reason = board.reason.unwrap();
    assert_eq!(
        (board.state, &reason[..10], reason.chars().count()),
        (BoardState::Failed, "locked up ", 500)
    );
    service.stop().await;
}

#[tokio::test]
async fn an_agent_that_breaks_the_protocol_is_told_why_and_harms_no_other() {
    let service = Service::start().await;
    let (user, mut good) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut good).await;
    let binary = |message: FromAgent| Message::binary(message.encode());
    let hello = FromAgent::Hello { agent: Uuid::new_v4(), capacity: 1, runs: vec![] };
    let overflow = TraceBatch { sequence: u64::MAX, ..Tracer::boot(run).batch() };
    for (message, reason) in [
        (Message::text("hello"), "must be binary"),
        (Message::binary(vec![]), "not valid"),
        (Message::binary(vec![1, 200, 200, 200]), "not valid"),
        (Message::binary(vec![9, 0]), "protocol 9"),
        (binary(hello), "twice"),
        (binary(FromAgent::Trace(overflow)), "out of range"),
    ] {
        let told = service.agent().await.offend(message).await;
        assert!(told.contains(reason), "{told}");
    }
    service.agent().await.offend(Message::binary(vec![1; FROM_AGENT_BYTES + 1])).await;
    let rude = Agent::dial(&service.server, Uuid::new_v4()).await;
    let told = rude.offend(binary(FromAgent::State { run, state: RunState::Running })).await;
    assert!(told.contains("hello"), "{told}");

    let mut impostor = Agent::connect(&service.server, Uuid::new_v4(), 8, &[run]).await;
    assert_eq!(impostor.next().await, ToAgent::Stop { run });
    impostor.send(FromAgent::Trace(Tracer::boot(run).print("forged").batch())).await;
    impostor
        .send(FromAgent::State { run, state: RunState::Failed { reason: "forged".into() } })
        .await;
    impostor.offend(Message::text("now it has all been read")).await;

    good.trace(Tracer::boot(run).print("real").batch()).await;
    assert_eq!(logs(&watch(&user, &project).await.until_log("real").await), ["real"]);
    assert_eq!(user.board(&project).await.state, BoardState::Running);
    service.stop().await;
}
