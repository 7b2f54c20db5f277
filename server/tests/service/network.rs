//! What gets through a proxy that stops WebSockets and holds responses back.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reqwest::Method;
use serde_json::{Value, json};
use tussock_api::ProblemCode::{Invalid, NotFound, SignedOut, Throttled, TooLarge, WrongState};
use tussock_api::agent::{FROM_AGENT_BYTES, FromAgent, TO_AGENT_BYTES, ToAgent};
use tussock_api::board::{Board, BoardUpdate};
use tussock_api::probe::{Contents, Probe};
use tussock_api::stream::Messages;
use tussock_api::tunnel::{CHUNK_BYTES, Frames, ROUTE, TUNNELS, Tunnel, frame};
use uuid::Uuid;

use crate::support::trace::{Tracer, logs};
use crate::support::{Client, Reply, Service, eventually};

async fn open(agent: &Client) -> Uuid {
    agent.command(ROUTE).await.json::<Tunnel>().id
}

async fn put(agent: &Client, id: Uuid, offset: usize, bytes: &[u8]) -> Reply {
    agent.send_bytes(Method::PUT, &format!("{ROUTE}?id={id}&offset={offset}"), bytes.into()).await
}

async fn get(agent: &Client, id: Uuid, offset: usize) -> Reply {
    agent.get(&format!("{ROUTE}?id={id}&offset={offset}")).await
}

async fn reason_for_closing(agent: &Client, id: Uuid) -> String {
    let refusal = async || Some(get(agent, id, 0).await).filter(|it| !it.status.is_success());
    eventually(refusal).await.refused(WrongState).message
}

/// A hello with those runs, and then one probe.
fn greeting(runs: &[Uuid]) -> Vec<u8> {
    let probe = Probe {
        serial: "probe".into(),
        product: "A probe".into(),
        can_flash: true,
        is_remote: false,
        chip: None,
        contents: Contents::Blank,
        trouble: None,
    };
    let hello = FromAgent::Hello { agent: Uuid::new_v4(), capacity: 0, runs: runs.to_vec() };
    let mut bytes = Vec::new();
    for message in [hello, FromAgent::Probes(vec![probe])] {
        frame(&mut bytes, &message.encode());
    }
    bytes
}

async fn await_holder(user: &Client, holder: Option<&str>) {
    eventually(async || {
        let hardware = user.get("/boards").await.json::<Vec<Board>>().pop()?.hardware?;
        (hardware.holder.as_deref() == holder).then_some(())
    })
    .await
}

#[tokio::test]
async fn a_tunnel_keeps_its_order_when_requests_are_repeated_and_land_on_any_replica() {
    let service = Service::start().await;
    let (user, replica) = (service.guest().await, service.replica().await);
    let code: Value = user.command("/pairing-codes").await.json();
    let paired = user.post("/pairings", json!({ "code": code["code"], "name": "bench" })).await;
    let near = user.with_token(paired.json::<Value>()["secret"].as_str().unwrap());
    let agents = [near.at(&replica.url()), near];
    let id = open(&agents[1]).await;

    // The server orders each of these to stop, which is more than a tunnel holds at once.
    let runs = Vec::from_iter((0..15_000).map(Uuid::from_u128));
    let bytes = greeting(&runs);
    put(&agents[0], id, 1, &bytes[1..9]).await.refused(Invalid);
    for (turn, range) in
        [0..2, 0..2, 1..70_000, 3..9, 70_000..bytes.len(), 0..100].into_iter().enumerate()
    {
        put(&agents[turn % 2], id, range.start, &bytes[range]).await.ok();
    }
    let (mut frames, mut offset, mut orders) = (Frames::new(TO_AGENT_BYTES), 0, Vec::new());
    while orders.len() <= runs.len() {
        let lost = get(&agents[1], id, offset).await;
        let repeated = get(&agents[0], id, offset).await;
        assert!(repeated.ok().body.starts_with(&lost.ok().body));
        assert!(repeated.body.len() < 2 * CHUNK_BYTES);
        offset += repeated.body.len();
        frames.push(&repeated.body);
        while let Some(message) = frames.pop().unwrap() {
            orders.push(ToAgent::decode(message).unwrap());
        }
    }
    assert_eq!(orders.remove(0), ToAgent::Welcome);
    let stopped = orders.iter().map(|order| match order {
        ToAgent::Stop { run } => *run,
        other => panic!("{other:?}"),
    });
    assert_eq!(
        (orders.len(), HashSet::<Uuid>::from_iter(stopped)),
        (runs.len(), HashSet::from_iter(runs))
    );
    await_holder(&user, Some("bench")).await;
    get(&agents[0], id, offset + 1).await.refused(Invalid);

    // Not even the agent's own user may speak in its tunnel.
    for other in [&user, &service.guest().await] {
        get(other, id, offset).await.refused(NotFound);
        put(other, id, bytes.len(), b"x").await.refused(NotFound);
    }
    let pairings: Value = user.get("/pairings").await.json();
    user.delete(&format!("/pairings/{}", pairings[0]["id"].as_str().unwrap())).await.ok();
    get(&agents[0], id, offset).await.refused(SignedOut);
    await_holder(&user, None).await;
    replica.shutdown().await.unwrap();
    service.stop().await;
}

#[tokio::test]
async fn a_tunnel_says_why_it_has_closed_and_only_so_many_are_open() {
    let service = Service::start().await;
    let (tab, replica) = (service.guest().await, service.replica().await);
    let (hello, oversized) = (greeting(&[]), (FROM_AGENT_BYTES as u32 + 1).to_le_bytes());
    for (bytes, reason) in [(&oversized[..], "larger than"), (&[2, 0, 0, 0, 9, 0], "protocol 9")] {
        let id = open(&tab).await;
        put(&tab, id, 0, bytes).await.ok();
        assert!(reason_for_closing(&tab, id).await.contains(reason));
        put(&tab, id, bytes.len(), b"x").await.refused(WrongState);
    }

    let id = open(&tab).await;
    put(&tab, id, 0, &vec![0; CHUNK_BYTES + 1]).await.refused(TooLarge);
    let last = format!("{ROUTE}?id={id}&offset=0&last=true");
    tab.send_bytes(Method::PUT, &last, hello.clone()).await.ok();
    assert_eq!(reason_for_closing(&tab, id).await, "The agent left.");
    await_holder(&tab, None).await;

    let id = open(&tab).await;
    put(&tab, id, 0, &hello).await.ok();
    await_holder(&tab, Some("a browser tab")).await;
    service.sql("update tunnels set agent_at = now() - interval '1 minute'").await;
    await_holder(&tab, None).await;
    assert_eq!(reason_for_closing(&tab, id).await, "The agent went silent.");

    let id = open(&tab.at(&replica.url())).await;
    replica.shutdown().await.unwrap();
    assert_eq!(reason_for_closing(&tab, id).await, "The server is stopping.");
    // One that is killed says nothing.
    service
        .sql("update tunnels set reason = null, replica_at = now() - interval '10 seconds'")
        .await;
    assert_eq!(reason_for_closing(&tab, id).await, "The tunnel's server has gone.");

    for _ in 0..TUNNELS {
        open(&tab).await;
    }
    tab.command(ROUTE).await.refused(Throttled);
    open(&service.guest().await).await;
    service.stop().await;
}

#[tokio::test]
async fn brief_streams_end_by_themselves_and_add_up_to_the_whole() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    let (mut board, mut messages, mut events) =
        (Tracer::boot(run), Messages::default(), Vec::new());
    for line in ["one", "two", "three"] {
        agent.trace(board.print(line).batch()).await;
        while logs(&events).last() != Some(&line) {
            let after = messages.cursor().map_or(String::new(), |at| format!("&after={at}"));
            let path = format!("/boards/{}/events?brief=true{after}", project.board);
            messages.push(&user.get(&path).await.ok().body);
            while let Some(message) = messages.pop() {
                if let BoardUpdate::Events { events: more } =
                    serde_json::from_slice(&message).unwrap()
                {
                    events.extend(more);
                }
            }
        }
    }
    assert_eq!(logs(&events), ["one", "two", "three"]);
    service.stop().await;
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_tunnel_gives_the_same_messages_however_its_bytes_are_split(
        messages in vec(vec(any::<u8>(), 0..=20), 0..10),
        step in 1..40usize,
    ) {
        let (mut bytes, mut frames, mut read) = (Vec::new(), Frames::new(20), Vec::new());
        messages.iter().for_each(|message| frame(&mut bytes, message));
        for chunk in bytes.chunks(step) {
            frames.push(chunk);
            while let Some(message) = frames.pop().unwrap() {
                read.push(message.to_vec());
            }
        }
        prop_assert_eq!(read, messages);
    }
}
