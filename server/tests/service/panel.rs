use serde_json::json;
use sqlx::Row;
use tussock_api::ProblemCode::*;
use tussock_api::agent::{FromAgent, Input, ToAgent};
use tussock_api::board::BoardUpdate;
use tussock_api::event::Event;
use tussock_api::panel::{PanelChange, Pixels, Sensor, SensorInput};
use uuid::Uuid;

use crate::boards::watch;
use crate::support::trace::{Tracer, logs};
use crate::support::{Agent, Events, Service};

fn line(y: u64) -> PanelChange {
    PanelChange::Display { at_us: y, picture: Some(Pixels::from_fn(|_, row| row as u64 == y)) }
}

async fn report(agent: &mut Agent, run: Uuid, sequence: u64, change: PanelChange) {
    agent.send(FromAgent::Panel { run, sequence, change }).await;
    assert_eq!(agent.next().await, ToAgent::Ack { run, sequence });
}

/// The next message that tells of the first of those changes must have just them. None may be skipped.
async fn expect(stream: &mut Events<BoardUpdate>, changes: &[PanelChange]) {
    let wanted = Vec::from_iter(changes.iter().cloned().map(Event::from));
    loop {
        match stream.next().await.expect("the stream goes on") {
            BoardUpdate::Events { events } if events.contains(&wanted[0]) => {
                return assert_eq!(events, wanted);
            }
            update => assert_ne!(update, BoardUpdate::Skipped),
        }
    }
}

#[tokio::test]
async fn a_sensor_is_set_only_within_its_range_and_on_a_running_board() {
    let service = Service::start().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    let path = format!("/boards/{}/sensor", project.board);
    let set = async |name, value| user.post(&path, json!({ "name": name, "value": value })).await;

    for (name, value) in [("slider", -1), ("slider", 4096), ("temperature", 125_001), ("wind", 0)] {
        set(name, value).await.refused(Invalid);
    }
    set("temperature", -55_000).await.ok();
    let input = Input::Sensor(SensorInput { name: Sensor::Temperature, value: -55_000 });
    assert_eq!(agent.next().await, ToAgent::Input { run, input });
    user.command(&format!("/boards/{}/stop", project.board)).await.ok();
    set("slider", 1).await.refused(WrongState);
    service.stop().await;
}

#[tokio::test]
async fn only_the_last_picture_is_kept_and_every_viewer_of_its_run_gets_it() {
    let service = Service::start().await;
    let replica = service.replica().await;
    let (user, mut agent) = (service.guest().await, service.agent().await);
    let (project, run) = service.running(&user, &mut agent).await;
    agent.trace(Tracer::boot(run).print("first").batch()).await;
    let mut early = watch(&user.at(&replica.url()), &project).await;
    early.until_log("first").await;
    let rows = async || {
        let counts = "select (select count(*) from board_updates), count(*) from panels";
        let row = &service.sql(counts).await[0];
        (row.get::<i64, _>(0), row.get::<i64, _>(1))
    };
    let (history, _) = rows().await;

    let cold = PanelChange::Sensor { at_us: 1, sensor: Sensor::Temperature, value: -5500 };
    report(&mut agent, run, 2, cold.clone()).await;
    expect(&mut early, std::slice::from_ref(&cold)).await;
    let both = |y| [line(y), cold.clone()];
    for sequence in 3..=12 {
        report(&mut agent, run, sequence, line(sequence)).await;
        expect(&mut early, &both(sequence)).await;
    }
    assert_eq!(rows().await, (history, 2));

    let mut late = watch(&user, &project).await;
    assert_eq!(logs(&late.until_log("first").await), ["first"]);
    expect(&mut late, &both(12)).await;
    let resumed = format!("/boards/{}/events?after={}", project.board, late.cursor);
    expect(&mut user.follow(&resumed).await, &both(12)).await;

    user.build(&project, true).await;
    assert_eq!(agent.next().await, ToAgent::Stop { run });
    let run = agent.start().await;
    report(&mut agent, run, 1, line(0)).await;
    // The temperature was the last run's.
    expect(&mut early, &[line(0)]).await;
    replica.shutdown().await.unwrap();
    service.stop().await;
}
