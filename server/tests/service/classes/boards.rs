//! Lending real boards.

use reqwest::Method;
use serde_json::{Value, json};
use tussock_api::ProblemCode::{NotFound, WrongState};
use tussock_api::agent::{FromAgent, Input, RunState, ToAgent};
use tussock_api::board::{Board, BoardState};
use tussock_api::class::{BoardOutcome, SeatBoard};
use tussock_api::probe::{Contents, Probe};
use uuid::Uuid;

use crate::support::trace::Tracer;
use crate::support::{Agent, Classroom, Service, eventually};

async fn plug(hub: &mut Agent, serials: &[&str]) {
    let probe = |serial: &&str| Probe {
        serial: (*serial).into(),
        product: "probe".into(),
        can_flash: true,
        is_remote: false,
        chip: tussock_board_spec::find("microbit-v2").map(|board| board.wiring.chip.clone()),
        contents: Contents::Blank,
        trouble: None,
    };
    hub.send(FromAgent::Probes(serials.iter().map(probe).collect())).await;
}

/// The next board that the hub is told to flash, and its run.
async fn flashed(hub: &mut Agent) -> (String, Uuid) {
    loop {
        if let ToAgent::Follow { run, serial, plan: Some(_), .. } = hub.next().await {
            hub.send(FromAgent::State { run, state: RunState::Running }).await;
            return (serial, run);
        }
    }
}

/// Each seat, with its student and whether it was done.
async fn act(room: &Classroom, action: Value) -> Vec<String> {
    let outcomes: Vec<BoardOutcome> =
        room.teacher.post(&format!("{}/board-actions", room.class), action).await.json();
    let line = |it: BoardOutcome| {
        format!(
            "{} {} {}",
            it.seat.unwrap_or_default(),
            it.student.unwrap_or_default(),
            it.refusal.is_none()
        )
    };
    outcomes.into_iter().map(line).collect()
}

async fn own_board(room: &Classroom, student: usize) -> Option<Board> {
    room.students[student].client.get("/boards").await.json::<Vec<Board>>().pop()
}

#[tokio::test]
async fn a_board_is_only_with_whoever_has_its_seat_and_comes_back_empty() {
    let service = Service::start().await;
    let (teacher, runner) = (service.user("rao").await, service.runner());
    let room = Classroom::open(&service, &teacher, "Name\nAda\nBen\nCy\n").await;
    let next = Classroom::open(&service, &teacher, "Name\nDi\n").await;
    let mut hub = service.pair(&teacher, "hub").await;
    plug(&mut hub, &["A", "B", "SPARE"]).await;
    let path = format!("{}/boards", room.class);
    let listed = async || teacher.get(&path).await.json::<Vec<SeatBoard>>();
    let ids = eventually(async || <[SeatBoard; 3]>::try_from(listed().await).ok())
        .await
        .map(|board| board.id);
    let seat = async |board: usize, seat: &str| {
        teacher
            .send(Method::PUT, &format!("{path}/{}", ids[board]), json!({ "seat": seat }))
            .await
            .ok();
    };
    seat(0, "2").await;
    seat(1, "10").await;
    assert_eq!(act(&room, json!({ "kind": "hand-out" })).await, ["2 Ada true", "10 Ben true"]);
    assert_eq!(own_board(&room, 2).await, None);

    // Ben's own agent claims his board, which stays with the hub.
    let mut laptop = service.pair(&room.students[1].client, "laptop").await;
    plug(&mut laptop, &["B", "BENS"]).await;
    let bens = async || room.students[1].client.get("/boards").await.json::<Vec<Board>>();
    let [claimed, own] = eventually(async || <[Board; 2]>::try_from(bens().await).ok()).await;
    assert_eq!(claimed.hardware.unwrap().holder.as_deref(), Some("hub"));
    drop(laptop);
    let forget = format!("/boards/{}", own.id);
    eventually(async || {
        room.students[1].client.delete(&forget).await.status.is_success().then_some(())
    })
    .await;

    let (ada, ben, work) = (&room.students[0].client, &room.students[1].client, room.work(0).await);
    let (lent, build) = (own_board(&room, 0).await.unwrap().id, ada.build(&work, false).await);
    runner.build_for_microbit(&"1".repeat(40)).await;
    let flash = json!({ "build": build.id });
    for board in [ids[0], ids[2], own_board(&room, 1).await.unwrap().id] {
        ada.post(&format!("/boards/{board}/flash"), &flash).await.refused(NotFound);
    }
    ada.post(&format!("/boards/{lent}/flash"), &flash).await.ok();
    let (serial, run) = flashed(&mut hub).await;
    hub.trace(Tracer::boot(run).print("ada's secret").batch()).await;
    let board = room.grid().await[0].board.clone().unwrap();
    assert_eq!(
        (serial.as_str(), board.id, board.version, board.state),
        ("A", lent, Some(1), BoardState::Running)
    );
    teacher.command(&format!("{path}/{}/blink", ids[0])).await.ok();
    assert!(matches!(hub.next().await, ToAgent::Blink { serial, .. } if serial == "A"));
    assert_eq!(act(&room, json!({ "kind": "restart" })).await, ["2 Ada true", "10 Ben false"]);
    assert_eq!(hub.next().await, ToAgent::Input { run, input: Input::Reset });

    // Ada's board dies, and the spare takes its seat. Cy has no seat, and so a virtual board.
    plug(&mut hub, &["B", "SPARE"]).await;
    eventually(async || (!room.grid().await[0].board.as_ref()?.is_connected).then_some(())).await;
    ada.delete(&format!("/boards/{lent}")).await.refused(WrongState);
    seat(2, "2").await;
    ada.get(&format!("/boards/{lent}")).await.refused(NotFound);
    assert!(
        service.sql("select from board_updates where strpos(body, 'secret') > 0").await.is_empty()
    );
    let virtual_work = room.work(2).await;
    room.students[2].client.build(&virtual_work, false).await;
    runner.build_next(b"firmware").await;
    let everyone = json!({ "kind": "flash-work", "assignment": room.assignment.id });
    teacher.post(&format!("{}/board-actions", next.class), &everyone).await.refused(NotFound);
    assert_eq!(act(&room, everyone).await, ["2 Ada true", "10 Ben false", " Cy true"]);
    assert_eq!(flashed(&mut hub).await.0, "SPARE");
    assert_eq!(teacher.board(&virtual_work).await.state, BoardState::Starting);

    // The bell. One board has been unplugged.
    plug(&mut hub, &["SPARE"]).await;
    eventually(async || listed().await[1].board.hardware.as_ref()?.holder.is_none().then_some(()))
        .await;
    let clean = teacher.build(&teacher.new_project().await, false).await;
    runner.build_for_microbit(&"2".repeat(40)).await;
    assert_eq!(
        act(&room, json!({ "kind": "reset", "build": clean.id })).await,
        ["2  true", "10  false"]
    );
    assert_eq!(flashed(&mut hub).await.0, "SPARE");
    assert_eq!(ben.get("/boards").await.json::<Vec<Board>>(), []);
    assert_eq!(act(&next, json!({ "kind": "hand-out" })).await, ["2 Di true", "10  false"]);
    assert_eq!((own_board(&next, 0).await.unwrap().run, own_board(&room, 0).await), (None, None));
    teacher.delete(&next.class).await.ok();
    assert_eq!(listed().await[0].board.hardware.as_ref().unwrap().holder.as_deref(), Some("hub"));
    service.stop().await;
}
