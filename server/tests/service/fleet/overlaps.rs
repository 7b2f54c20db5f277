//! What happens to a board while a rollout is about it.

use reqwest::Method;
use serde_json::json;
use tussock_api::ProblemCode::WrongState;
use tussock_api::fleet::SyncState;
use tussock_api::limits;
use tussock_api::rollout::Rollout;
use tussock_api::rollout::RolloutState::{Completed, Halted};
use tussock_api::rollout::TargetState::{Cancelled, Failed, Passed, Soaking, Waiting};

use crate::support::{Fleet, eventually};

#[tokio::test]
async fn a_board_that_finishes_an_update_after_its_withdrawal_is_taken_back() {
    let mut fleet = Fleet::start(1).await;
    fleet.boards[0].state().is_slow = true;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({})).await;
    eventually(async || (fleet.boards[0].state().orders == 1).then_some(())).await;
    fleet.user.command(&format!("/releases/{}/withdraw", release.id)).await.ok();
    fleet.let_the_engine_look().await;

    fleet.boards[0].state().is_slow = false;
    eventually(async || (fleet.boards[0].state().history.len() == 3).then_some(())).await;
    assert_eq!(
        (fleet.runs(), fleet.states(&rollout).await),
        (vec!["a=1 b=1".to_owned()], vec![Cancelled])
    );
    let deletion = fleet.user.delete(&format!("/projects/{}", fleet.project.id)).await;
    assert!(deletion.refused(WrongState).message.contains("lab-01 was flashed with this project"));
    fleet.stop().await;
}

#[tokio::test]
async fn a_canary_that_is_removed_has_proved_nothing() {
    let mut fleet = Fleet::start(3).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "waves": [1], "soak_seconds": 600 })).await;
    fleet.until(&rollout, |it| it.counts.contains_key(&Soaking)).await;
    fleet.user.delete(&format!("/boards/{}", fleet.boards.remove(0).id)).await.ok();
    fleet.until(&rollout, |it| it.counts.contains_key(&Soaking)).await;
    fleet.let_the_engine_look().await;
    assert_eq!(fleet.states(&rollout).await, [Soaking, Waiting]);
    fleet.stop().await;
}

#[tokio::test]
async fn a_board_that_returns_next_day_is_compared_with_yesterday_and_can_halt_a_completed_rollout()
{
    let mut fleet = Fleet::start(2).await;
    fleet.boards[0].state().is_immune = true;
    let sampled = "select from board_samples group by board_id";
    eventually(async || (fleet.service.sql(sampled).await.len() == 2).then_some(())).await;
    fleet.take_offline(1).await;
    let release = fleet.release("2.0", &[("a", "slow"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({ "soak_seconds": 4 })).await;
    fleet.reaches(&rollout, Completed).await;

    let age = "update board_samples set span = 3600, counter = null, at = at - interval '1 day', seconds = 777";
    fleet.service.sql(age).await;
    fleet.boards[1].state().is_off = false;
    assert!(
        fleet
            .reaches(&rollout, Halted)
            .await
            .reason
            .unwrap()
            .contains("lab-02: The p99 latency of a rose")
    );
    assert!(fleet.targets(&rollout).await[1].before["a"].seconds >= 777.0);
    fleet.stop().await;
}

#[tokio::test]
async fn the_failure_of_a_newer_rollout_costs_a_board_nothing_of_an_older_one() {
    let mut fleet = Fleet::start(1).await;
    fleet.take_offline(0).await;
    let mut rollouts = Vec::new();
    for (name, b) in [("2", "1"), ("3", "crash")] {
        let release = fleet.release(name, &[("a", "2"), ("b", b)]).await;
        rollouts.push(fleet.reaches(&fleet.roll_out(&release, json!({})).await, Completed).await);
    }
    fleet.boards[0].state().is_off = false;
    assert_eq!(
        fleet.until(&rollouts[0], |it| it.counts.contains_key(&Passed)).await.state,
        Completed
    );
    assert_eq!(fleet.reaches(&rollouts[1], Halted).await.counts, [(Failed, 1)].into());
    assert_eq!(fleet.runs(), ["a=2 b=1"]);
    fleet.stop().await;
}

#[tokio::test]
async fn settings_that_keep_changing_do_not_use_up_a_boards_attempts() {
    let fleet = Fleet::start(1).await;
    let set = async |rate: u32| {
        let edit = json!({ "select": {}, "settings": { "rate": rate.to_string() } });
        fleet.user.send(Method::PATCH, "/fleet/boards", edit).await.ok();
    };
    fleet.boards[0].state().is_slow = true;
    set(0).await;
    for orders in 1..=limits::UPDATE_ATTEMPTS + 1 {
        eventually(async || (fleet.boards[0].state().orders == orders).then_some(())).await;
        set(orders).await;
        fleet.boards[0].state().steps = 1;
    }
    fleet.boards[0].state().is_slow = false;
    fleet.board_until(0, |board| board.sync == SyncState::Current).await;
    let settings = fleet.boards[0].state().settings.clone().unwrap();
    assert_eq!(tussock_wire::settings::find(&settings, b"rate"), Some(&b"6"[..]));
    fleet.stop().await;
}

#[tokio::test]
async fn the_oldest_rollouts_go_even_if_a_dead_board_still_waits_for_them() {
    let mut fleet = Fleet::start(1).await;
    fleet.take_offline(0).await;
    let release = fleet.release("2", &[("a", "2")]).await;
    let first = fleet.reaches(&fleet.roll_out(&release, json!({})).await, Completed).await;
    let copies = format!(
        "insert into rollouts (workspace_id, release_id, components, state, waves, soak_seconds, gates, created_by)
         select workspace_id, release_id, components, state, 0, 0, gates, created_by from rollouts, generate_series(2, {})",
        limits::ROLLOUTS
    );
    fleet.service.sql(&copies).await;
    let release = fleet.release("3", &[("a", "3")]).await;
    fleet.roll_out(&release, json!({})).await;
    let kept: Vec<Rollout> = fleet.user.get("/rollouts?limit=1000").await.json();
    assert!(kept.len() == limits::ROLLOUTS && kept.iter().all(|it| it.id != first.id));
    fleet.stop().await;
}

#[tokio::test]
async fn a_board_that_restarts_during_the_transfer_says_so_and_needs_no_second_order() {
    let mut fleet = Fleet::start(1).await;
    fleet.boards[0].state().is_slow = true;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    let rollout = fleet.roll_out(&release, json!({})).await;
    eventually(async || (fleet.boards[0].state().orders == 1).then_some(())).await;
    fleet.boards[0].state().reboots = true;
    eventually(async || (!fleet.boards[0].state().reboots).then_some(())).await;
    fleet.boards[0].state().is_slow = false;
    fleet.reaches(&rollout, Completed).await;
    let target = fleet.targets(&rollout).await.remove(0);
    assert_eq!((target.state, target.attempts), (Passed, 1));
    assert!(target.message.unwrap().contains("came up with its old set"));
    fleet.stop().await;
}
