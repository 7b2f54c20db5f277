//! Agents and boards that misbehave.

use tussock_api::agent::{FromAgent, RunState, ToAgent, TraceBatch};
use tussock_api::board::Board;
use tussock_api::fleet::BoardPage;
use tussock_api::probe::{Contents, Probe};
use uuid::Uuid;

use crate::support::trace::Tracer;
use crate::support::{Agent, Client, Service, eventually};

const BUILD_ID: &str = "0123456789012345678901234567890123456789";

/// A user with a build that real boards can be said to run.
async fn owner(service: &Service) -> Client {
    let user = service.guest().await;
    user.build(&user.new_project().await, false).await;
    service.runner().build_for_microbit(BUILD_ID).await;
    user
}

fn probe(serial: &str, identity: Uuid) -> Probe {
    Probe {
        serial: serial.into(),
        product: "probe".into(),
        can_flash: true,
        is_remote: false,
        chip: None,
        contents: Contents::Tussock { build_id: BUILD_ID.into(), identity: Some(identity) },
        trouble: None,
    }
}

async fn plug(service: &Service, user: &Client, name: &str, serial: &str, identity: Uuid) -> Agent {
    let mut agent = service.pair(user, name).await;
    agent.send(FromAgent::Probes(vec![probe(serial, identity)])).await;
    agent
}

async fn follow(agent: &mut Agent) -> Tracer {
    let ToAgent::Follow { run, sequence, .. } = agent.next().await else {
        panic!("no order to follow")
    };
    agent.send(FromAgent::State { run, state: RunState::Running }).await;
    let mut tracer = Tracer::boot(run);
    agent.trace(TraceBatch { sequence: sequence + 1, ..tracer.batch() }).await;
    tracer
}

#[tokio::test]
async fn nobody_takes_the_serial_number_or_the_identity_of_a_board_that_is_still_heard() {
    let service = Service::start().await;
    let (user, identity) = (owner(&service).await, Uuid::new_v4());
    let mut honest = plug(&service, &user, "honest", "A", identity).await;
    let mut board = follow(&mut honest).await;

    let mut thief = plug(&service, &user, "thief", "A", identity).await;
    let _clone = plug(&service, &user, "clone", "B", identity).await;
    let listed = async || user.get("/boards").await.json::<Vec<Board>>();
    let boards = eventually(async || {
        honest.trace(board.heartbeat().batch()).await;
        Some(listed().await).filter(|boards| boards.len() == 2)
    })
    .await;
    let [ours, clone] = [0, 1].map(|index| boards[index].hardware.clone().unwrap());
    assert_eq!((ours.holder.as_deref(), &boards[1].run), (Some("honest"), &None));
    assert!(clone.probe.trouble.unwrap().contains("claims the identity"));

    // A board that has really moved is followed at its new place.
    drop(honest);
    follow(&mut thief).await;
    assert_eq!(listed().await[0].hardware.as_ref().unwrap().holder.as_deref(), Some("thief"));
    service.stop().await;
}

#[tokio::test]
async fn a_board_that_calls_again_is_followed_after_a_failure_and_by_its_gateway_alone() {
    let service = Service::start().await;
    let (user, identity) = (owner(&service).await, Uuid::new_v4());
    let enrol = format!(
        "insert into board_keys (identity, workspace_id, public_key, boot_key_id)
         select '{identity}', workspace_id, '', key_id from signing_keys"
    );
    user.get("/signing-key").await.ok();
    service.sql(&enrol).await;
    let has = async |condition: &str| {
        !service.sql(&format!("select from boards where {condition}")).await.is_empty()
    };
    let until = async |condition| eventually(async || has(condition).await.then_some(())).await;
    let mut bench = plug(&service, &user, "bench", "A", identity).await;
    follow(&mut bench).await;
    bench.send(FromAgent::Probes(Vec::new())).await;
    until("serial = 'A' and state = 'stopped'").await;

    let mut gateway = service.pair(&user, "gateway").await;
    let remote = Probe { is_remote: true, ..probe(&identity.to_string(), identity) };
    gateway.send(FromAgent::Probes(vec![remote.clone()])).await;
    let run = follow(&mut gateway).await.batch().run;
    gateway.send(FromAgent::State { run, state: RunState::Failed { reason: "x".into() } }).await;
    until("state = 'failed'").await;
    assert!(matches!(gateway.next().await, ToAgent::Stop { .. }));
    gateway.send(FromAgent::Probes(Vec::new())).await;
    gateway.send(FromAgent::Probes(vec![remote])).await;
    follow(&mut gateway).await;

    // The second list is taken up only once the first has been.
    bench.send(FromAgent::Probes(vec![probe("A", identity)])).await;
    bench.send(FromAgent::Probes(vec![probe("A", identity), probe("B", Uuid::new_v4())])).await;
    until("serial = 'B' and active").await;
    assert!(has("serial = 'A' and state = 'stopped' and agent_id is not null").await);
    service.stop().await;
}

#[tokio::test]
async fn a_board_that_floods_garbage_is_throttled_alone_and_does_not_count_as_heard() {
    let service = Service::start().await;
    let user = owner(&service).await;
    let mut noisy = plug(&service, &user, "noisy", "A", Uuid::new_v4()).await;
    let mut quiet = plug(&service, &user, "quiet", "B", Uuid::new_v4()).await;
    let (mut noise, mut board) = (follow(&mut noisy).await, follow(&mut quiet).await);
    service.sql("update boards set heard_at = now() - interval '1 hour'").await;

    // At the rate that is allowed, this takes nearly a minute.
    for _ in 0..16 {
        noisy.send(FromAgent::Trace(TraceBatch { log: vec![0; 250_000], ..noise.batch() })).await;
    }
    assert!(matches!(noisy.next().await, ToAgent::Ack { .. }));
    for _ in 0..30 {
        quiet.trace(board.heartbeat().batch()).await;
    }
    assert_eq!(service.sql("select from boards where serial = 'A' and batch < 17").await.len(), 1);
    let page: BoardPage = user.get("/fleet/boards").await.json();
    assert_eq!(Vec::from_iter(page.boards.iter().map(|board| board.is_online)), [false, true]);
    service.stop().await;
}
