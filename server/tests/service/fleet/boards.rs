use reqwest::Method;
use serde_json::{Value, json};
use tussock_api::ProblemCode::{Invalid, NotFound, Quota, WrongState};
use tussock_api::board::BoardState;
use tussock_api::fleet::{BoardPage, Edited, SyncState};
use tussock_api::rollout::RolloutState;
use tussock_wire::settings::find;

use crate::support::{Fleet, Reply, eventually};

async fn edit(fleet: &Fleet, edit: Value) -> Reply {
    fleet.user.send(Method::PATCH, "/fleet/boards", edit).await
}

async fn names(fleet: &Fleet, query: &str) -> (u32, String) {
    let page: BoardPage = fleet.user.get(&format!("/fleet/boards?{query}")).await.json();
    (page.total, Vec::from_iter(page.boards.into_iter().map(|board| board.name)).join(" "))
}

#[tokio::test]
async fn boards_are_named_tagged_and_found_and_a_tag_starts_no_update() {
    let mut fleet = Fleet::start(3).await;
    edit(&fleet, json!({ "select": { "search": "02" }, "name": "Ölpumpe 100%", "group": "hall", "add_tags": ["beta", "x"] })).await.ok();
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout =
        fleet.roll_out(&release, json!({ "scope": { "select": { "tags": ["beta"] } } })).await;
    fleet.reaches(&rollout, RolloutState::Completed).await;
    let all: Edited =
        edit(&fleet, json!({ "select": {}, "add_tags": ["beta"], "remove_tags": ["x"] }))
            .await
            .json();
    fleet.let_the_engine_look().await;
    assert_eq!(
        (all.boards, fleet.runs()),
        (3, vec!["a=1 b=1".to_owned(), "a=2 b=1".into(), "a=1 b=1".into()])
    );

    fleet.take_offline(2).await;
    let hash = &release.components[0].hash[..8];
    for (query, total, found) in [
        ("search=%25", 1, "Ölpumpe 100%"),
        ("search=%C3%B6LP", 1, "Ölpumpe 100%"),
        ("search=HALL", 1, "Ölpumpe 100%"),
        (&format!("hash={hash}"), 1, "Ölpumpe 100%"),
        ("group=lab&status=online", 1, "lab-01"),
        ("status=offline", 1, "lab-03"),
        ("tag=beta&offset=1&limit=1", 3, "lab-03"),
        ("tag=x", 0, ""),
    ] {
        assert_eq!(names(&fleet, query).await, (total, found.to_owned()), "{query}");
    }
    let overview = fleet.overview().await;
    assert_eq!(
        (overview.boards, overview.online, overview.tags["beta"], overview.groups["lab"]),
        (3, 2, 3, 2)
    );
    for query in ["status=asleep", "limit=1001", "search=%00", "workspace=mine"] {
        fleet.user.get(&format!("/fleet/boards?{query}")).await.refused(Invalid);
    }
    fleet.stop().await;
}

#[tokio::test]
async fn settings_reach_a_board_also_when_it_comes_back_and_outlast_its_updates() {
    let mut fleet = Fleet::start(2).await;
    let value = |fleet: &Fleet, index: usize, name: &str| {
        let settings = fleet.boards[index].state().settings.clone()?;
        find(&settings, name.as_bytes()).map(|value| String::from_utf8(value.to_vec()).unwrap())
    };
    fleet.take_offline(1).await;
    edit(&fleet, json!({ "select": {}, "settings": { "rate": "10", "site": "Köln" } })).await.ok();
    assert_eq!(eventually(async || value(&fleet, 0, "site")).await, "Köln");
    fleet.board_until(1, |board| board.sync == SyncState::Behind).await;
    edit(&fleet, json!({ "select": {}, "settings": { "rate": "20", "site": null } })).await.ok();
    fleet.boards[1].state().is_off = false;
    assert_eq!(eventually(async || value(&fleet, 1, "rate")).await, "20");

    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    fleet.reaches(&fleet.roll_out(&release, json!({})).await, RolloutState::Completed).await;
    let build = fleet.build(&[("a", "3")]).await;
    fleet
        .user
        .post(&format!("/boards/{}/deploys", fleet.boards[0].id), json!({ "build": build }))
        .await
        .ok();
    fleet.until_runs(0, "a=3").await;
    for index in 0..2 {
        assert_eq!(
            (value(&fleet, index, "rate").as_deref(), value(&fleet, index, "site")),
            (Some("20"), None)
        );
    }
    assert_eq!(fleet.boards[1].state().orders, 2);
    edit(&fleet, json!({ "select": {}, "settings": { "rate": null } })).await.ok();
    eventually(async || {
        fleet.boards.iter().all(|board| board.state().settings.is_none()).then_some(())
    })
    .await;
    assert_eq!(fleet.runs(), ["a=3", "a=2 b=1"]);
    fleet.stop().await;
}

#[tokio::test]
async fn an_edit_that_is_refused_changes_no_board() {
    let fleet = Fleet::start(2).await;
    let many = |prefix: &str| Vec::from_iter((0..20).map(|number| format!("{prefix}{number}")));
    let settings = |prefix| Value::from_iter(many(prefix).into_iter().map(|name| (name, "1")));
    edit(
        &fleet,
        json!({ "select": { "search": "01" }, "add_tags": many("a"), "settings": settings("a") }),
    )
    .await
    .ok();
    for (body, code) in [
        (json!({ "group": "everything" }), Invalid),
        (json!({ "select": {}, "name": "twins" }), Invalid),
        (json!({ "select": {}, "expected": 1, "add_tags": ["one"] }), WrongState),
        (json!({ "select": {}, "add_tags": ["two\nlines"] }), Invalid),
        (json!({ "select": {}, "settings": { "Rate": "1" } }), Invalid),
        (json!({ "select": {}, "settings": { "rate": "é".repeat(65) } }), Invalid),
        (json!({ "select": {}, "add_tags": many("b") }), Quota),
        (json!({ "select": {}, "settings": settings("b") }), Quota),
        (json!({ "select": { "boards": [fleet.project.board] }, "group": "a" }), NotFound),
    ] {
        edit(&fleet, body).await.refused(code);
    }
    let board = fleet.board_until(1, |_| true).await;
    assert_eq!((board.name.as_str(), board.tags.len(), board.settings.len()), ("lab-02", 0, 0));
    fleet.stop().await;
}

#[tokio::test]
async fn a_virtual_board_that_is_started_again_catches_up_and_their_number_is_limited() {
    let mut fleet = Fleet::start(1).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    fleet.reaches(&fleet.roll_out(&release, json!({})).await, RolloutState::Completed).await;
    let (user, path) = (&fleet.user, format!("/boards/{}", fleet.boards[0].id));
    let switch = async |power| user.post(&format!("{path}/power"), json!({ "power": power })).await;
    switch("off").await.ok();
    eventually(async || fleet.boards[0].state().is_off.then_some(())).await;
    fleet.boards[0].state().is_off = false;

    user.command(&format!("{path}/stop")).await.ok();
    switch("off").await.refused(WrongState);
    switch("on").await.ok();
    eventually(async || (fleet.boards[0].state().orders == 2).then_some(())).await;
    fleet
        .board_until(0, |board| {
            board.state == BoardState::Running && board.desired.as_ref() == Some(&board.reported)
        })
        .await;

    let add = json!({ "build": release.build, "count": 25, "group": "more" });
    assert!(
        user.post("/fleet/virtual-boards", add)
            .await
            .refused(Quota)
            .message
            .contains("room for 24 more")
    );
    user.delete(&path).await.ok();
    assert_eq!(fleet.overview().await.boards, 0);
    fleet.stop().await;
}
