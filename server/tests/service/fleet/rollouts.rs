use serde_json::json;
use tussock_api::ProblemCode::{Invalid, WrongState};
use tussock_api::fleet::SyncState;
use tussock_api::rollout::RolloutState::{Aborted, Completed, Halted, Paused, RolledBack};
use tussock_api::rollout::TargetState::{
    Cancelled, Failed, Passed, Pending, Soaking, Unchanged, Waiting,
};
use tussock_api::rollout::{Rollout, TargetState};
use tussock_api::workspace::AuditEntry;
use uuid::Uuid;

use crate::support::Fleet;

fn has(rollout: &Rollout, state: TargetState, count: u32) -> bool {
    rollout.counts.get(&state) == Some(&count)
}

/// Ends every soak that is under way, in place of waiting.
async fn end_soaks(fleet: &Fleet) {
    fleet.service.sql("update targets set installed_at = installed_at - interval '1 hour' where state = 'soaking'").await;
}

#[tokio::test]
async fn waves_open_one_after_another_on_a_frozen_list_and_a_double_click_starts_one_rollout() {
    let mut fleet = Fleet::start(4).await;
    let release = fleet.release("2.0", &[("a", "2"), ("c", "1")]).await;
    let options = json!({ "scope": { "select": { "group": "lab" } }, "waves": [1, 2], "soak_seconds": 600, "request": Uuid::new_v4() });
    let (rollout, again) =
        tokio::join!(fleet.roll_out(&release, options.clone()), fleet.roll_out(&release, options));
    assert_eq!((rollout.id, rollout.components.join(" ")), (again.id, "a b c".to_owned()));
    assert_eq!(fleet.user.get("/rollouts").await.json::<Vec<Rollout>>().len(), 1);
    let other = fleet.user.post("/rollouts", json!({ "scope": { "release": release.id } })).await;
    assert!(other.refused(WrongState).message.contains("a rollout of 2.0 that is not over"));

    fleet.until(&rollout, |it| has(it, Soaking, 1)).await;
    // Neither a board that leaves the group nor one that joins it changes the list.
    let leave = json!({ "select": { "search": "lab-04" }, "group": "" });
    fleet.user.send(reqwest::Method::PATCH, "/fleet/boards", leave).await.ok();
    let first = fleet.board_until(3, |_| true).await.reported["a"].build.unwrap();
    fleet.add(first).await;
    assert_eq!(fleet.states(&rollout).await, [Soaking, Waiting, Waiting, Waiting]);
    end_soaks(&fleet).await;
    fleet.until(&rollout, |it| has(it, Soaking, 2)).await;
    assert_eq!(fleet.runs(), ["a=2 c=1", "a=2 c=1", "a=2 c=1", "a=1 b=1", "a=1 b=1"]);
    end_soaks(&fleet).await;
    fleet.until(&rollout, |it| has(it, Passed, 3) && has(it, Soaking, 1)).await;
    end_soaks(&fleet).await;

    let done = fleet.reaches(&rollout, Completed).await;
    assert_eq!(Vec::from_iter(done.waves.iter().map(|wave| wave.counts[&Passed])), [1, 2, 1]);
    assert_eq!(
        Vec::from_iter(fleet.boards.iter().map(|board| board.state().orders)),
        [1, 1, 1, 1, 0]
    );
    let versions = fleet.overview().await.versions.into_iter();
    let versions = Vec::from_iter(
        versions.map(|it| format!("{} {:?} {}", it.name, it.version.map(|it| it.label), it.boards)),
    );
    let expected = [
        r#"a Some("2.0") 4"#,
        r#"a Some("Untitled v2") 1"#,
        r#"b Some("Untitled v2") 1"#,
        "b None 4",
        r#"c Some("2.0") 4"#,
        "c None 1",
    ];
    assert_eq!(versions, expected);

    let rest = fleet.roll_out(&release, json!({})).await;
    fleet.reaches(&rest, Completed).await;
    assert_eq!(fleet.states(&rest).await, [Unchanged, Unchanged, Unchanged, Unchanged, Passed]);
    fleet.stop().await;
}

#[tokio::test]
async fn a_board_that_loses_power_on_trial_says_so_and_is_tried_again_but_not_for_ever() {
    let mut fleet = Fleet::start(2).await;
    (fleet.boards[0].state().cuts, fleet.boards[1].state().cuts) = (1, 100);
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({})).await;
    fleet.reaches(&rollout, Halted).await;

    let targets = fleet.targets(&rollout).await;
    assert_eq!(
        Vec::from_iter(targets.iter().map(|it| (it.state, it.attempts))),
        [(Passed, 2), (Failed, 5)]
    );
    assert!(
        targets.iter().all(|it| it.message.as_ref().unwrap().contains("reset during the trial"))
    );
    assert_eq!(fleet.boards[0].state().history, ["a=1 b=1", "a=2 b=1"]);
    let board = fleet.board_until(1, |board| board.sync == SyncState::Failed).await;
    assert_eq!((board.desired, fleet.overview().await.failed), (Some(board.reported), 1));
    fleet.stop().await;
}

#[tokio::test]
async fn a_task_that_fails_its_trial_is_not_tried_again_and_resuming_accepts_that_failure_alone() {
    let mut fleet = Fleet::start(3).await;
    let release = fleet.release("2.0", &[("a", "crash"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "waves": [1, 1] })).await;
    let halted = fleet.reaches(&rollout, Halted).await;
    assert!(
        halted
            .reason
            .unwrap()
            .starts_with("1 board failed. lab-01: The board rolled back, because a new task")
    );
    fleet.act(&rollout, "resume").await;
    fleet.until(&rollout, |it| it.state == Halted && has(it, Failed, 2)).await;

    for _ in 0..2 {
        assert_eq!(fleet.act(&rollout, "abort").await.state, Aborted);
    }
    fleet.user.command(&format!("/rollouts/{}/resume", rollout.id)).await.refused(WrongState);
    assert_eq!(fleet.states(&rollout).await, [Failed, Failed, Cancelled]);
    assert_eq!(Vec::from_iter(fleet.boards.iter().map(|board| board.state().orders)), [1, 1, 0]);
    let audit: Vec<AuditEntry> = fleet.user.get("/audit").await.json();
    let story =
        Vec::from_iter(audit.iter().take(6).rev().map(|it| format!("{} {}", it.actor, it.action)));
    let expected = [
        "olga release.create",
        "olga rollout.start",
        "Tussock rollout.halt",
        "olga rollout.resume",
        "Tussock rollout.halt",
        "olga rollout.abort",
    ];
    assert_eq!(story, expected);
    fleet.stop().await;
}

#[tokio::test]
async fn one_task_is_rolled_back_from_the_boards_own_copy_and_the_other_stays() {
    let mut fleet = Fleet::start(3).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "2")]).await;
    let rollout = fleet.roll_out(&release, json!({ "waves": [2], "soak_seconds": 600 })).await;
    fleet.until(&rollout, |it| has(it, Soaking, 2)).await;
    let received = fleet.boards[0].state().bytes_received;

    let path = format!("/rollouts/{}/rollback", rollout.id);
    assert!(
        fleet
            .user
            .post(&path, json!({ "component": "c" }))
            .await
            .refused(Invalid)
            .message
            .ends_with("a, b.")
    );
    let rollback: Rollout = fleet.user.post(&path, json!({ "component": "a" })).await.json();
    assert_eq!(
        fleet.user.post(&path, json!({ "component": "a" })).await.json::<Rollout>().id,
        rollback.id
    );
    assert!(has(&fleet.reaches(&rollback, Completed).await, Passed, 2));
    assert_eq!(fleet.runs(), ["a=1 b=2", "a=1 b=2", "a=1 b=1"]);
    assert_eq!(fleet.boards[0].state().bytes_received, received);
    assert!(has(&fleet.reaches(&rollout, RolledBack).await, Cancelled, 3));

    let second: Rollout = fleet.user.post(&path, json!({ "component": "b" })).await.json();
    fleet.reaches(&second, Completed).await;
    assert_eq!(fleet.runs(), ["a=1 b=1"; 3]);
    fleet.stop().await;
}

#[tokio::test]
async fn an_offline_board_holds_no_wave_up_and_later_takes_all_but_the_withdrawn_release_at_once() {
    let mut fleet = Fleet::start(2).await;
    fleet.take_offline(0).await;
    let mut rollouts = Vec::new();
    for (name, a, b, only) in [("2", "2", "2", "a"), ("3", "3", "3", "a"), ("4", "4", "4", "b")] {
        let release = fleet.release(name, &[("a", a), ("b", b)]).await;
        let rollout =
            fleet.roll_out(&release, json!({ "scope": { "only": [only] }, "waves": [1] })).await;
        rollouts.push(fleet.reaches(&rollout, Completed).await);
        assert_eq!(fleet.states(&rollout).await, [Pending, Passed]);
    }
    fleet.user.command(&format!("/releases/{}/withdraw", rollouts[1].release)).await.ok();
    assert_eq!(fleet.overview().await.behind, 1);

    fleet.boards[0].state().is_off = false;
    fleet.until(&rollouts[2], |it| has(it, Passed, 2)).await;
    assert_eq!(fleet.boards[0].state().history, ["a=1 b=1", "a=2 b=4"]);
    assert_eq!(fleet.boards[1].runs(), "a=3 b=4");
    assert_eq!(fleet.states(&rollouts[0]).await, [Passed, Passed]);
    assert_eq!(fleet.states(&rollouts[1]).await, [Cancelled, Passed]);
    fleet.stop().await;
}

#[tokio::test]
async fn a_paused_rollout_orders_nobody_and_a_canary_that_is_offline_gets_a_stand_in() {
    let mut fleet = Fleet::start(3).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "waves": [1, 1], "soak_seconds": 600 })).await;
    fleet.until(&rollout, |it| has(it, Soaking, 1)).await;
    assert_eq!(fleet.act(&rollout, "pause").await.state, Paused);
    end_soaks(&fleet).await;
    fleet.until(&rollout, |it| has(it, Passed, 1)).await;
    fleet.take_offline(1).await;
    fleet.let_the_engine_look().await;
    assert_eq!(fleet.states(&rollout).await, [Passed, Waiting, Waiting]);

    fleet.act(&rollout, "resume").await;
    let resumed = fleet.until(&rollout, |it| has(it, Soaking, 1)).await;
    assert_eq!(resumed.waves[1].counts, [(Pending, 1), (Soaking, 1)].into());
    fleet.act(&rollout, "pause").await;
    fleet.boards[1].state().is_off = false;
    fleet.board_until(1, |board| board.is_online).await;
    fleet.let_the_engine_look().await;
    assert_eq!(fleet.boards[1].state().orders, 0);
    fleet.act(&rollout, "resume").await;
    fleet.until_runs(1, "a=2 b=1").await;
    fleet.stop().await;
}

#[tokio::test]
async fn a_deploy_by_hand_takes_a_board_out_of_its_rollout_and_is_not_undone() {
    let mut fleet = Fleet::start(2).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "waves": [1], "soak_seconds": 600 })).await;
    fleet.until(&rollout, |it| has(it, Soaking, 1)).await;
    let [first, second] = [0, 1].map(|index| format!("/boards/{}/deploys", fleet.boards[index].id));
    let stop = fleet.user.post(&first, json!({ "stopped": ["a"] })).await;
    assert!(stop.refused(WrongState).message.contains("a release's"));

    let build = fleet.build(&[("a", "mine"), ("b", "1")]).await;
    fleet.user.post(&second, json!({ "build": build })).await.ok();
    end_soaks(&fleet).await;
    fleet.reaches(&rollout, Completed).await;
    fleet.until_runs(1, "a=mine b=1").await;
    fleet.let_the_engine_look().await;
    assert_eq!(
        (fleet.states(&rollout).await, fleet.boards[1].state().orders),
        (vec![Passed, Cancelled], 1)
    );
    fleet.stop().await;
}

#[tokio::test]
async fn a_rollout_that_makes_no_sense_is_refused_with_the_reason() {
    let mut fleet = Fleet::start(1).await;
    let release = fleet.release("2.0", &[("a", "2")]).await.id;
    for (options, code, reason) in [
        (json!({ "waves": [5, 0] }), Invalid, "at least one board"),
        (json!({ "waves": vec![1; 21] }), Invalid, "at most 20 waves"),
        (json!({ "soak_seconds": 604_801 }), Invalid, "a week"),
        (json!({ "gates": { "silence_seconds": 0 } }), Invalid, "silence"),
        (json!({ "gates": { "p99": 5 } }), Invalid, "unknown field `p99`"),
        (json!({ "scope": { "only": ["b"] } }), Invalid, "components: a."),
        (json!({ "scope": { "select": { "group": "a\0b" } } }), Invalid, "one line"),
        (json!({ "scope": { "select": { "group": "none" } } }), WrongState, "no boards"),
    ] {
        let mut options = options;
        options["scope"]["release"] = json!(release);
        let message = fleet.user.post("/rollouts", options).await.refused(code).message;
        assert!(message.contains(reason), "{message}");
    }
    assert_eq!(fleet.user.get("/rollouts").await.json::<Vec<Rollout>>(), []);
    fleet.stop().await;
}
