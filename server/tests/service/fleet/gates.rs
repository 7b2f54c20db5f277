use std::time::Duration;

use serde_json::json;
use tussock_api::rollout::RolloutState::{Completed, Halted};
use tussock_api::rollout::TargetState::{Failed, Passed, Soaking, Waiting};

use crate::support::Fleet;

#[tokio::test]
async fn a_second_wave_that_gets_slower_halts_the_rollout_with_figures_from_before_and_after() {
    let mut fleet = Fleet::start(3).await;
    fleet.boards[0].state().is_immune = true;
    let release = fleet.release("2.0", &[("a", "slow"), ("b", "2")]).await;
    let rollout = fleet.roll_out(&release, json!({ "waves": [1, 1], "soak_seconds": 6 })).await;
    let reason = fleet.reaches(&rollout, Halted).await.reason.unwrap();
    assert!(
        reason.starts_with("1 board failed. lab-02: The p99 latency of a rose from 2"),
        "{reason}"
    );
    assert_eq!(fleet.states(&rollout).await, [Passed, Failed, Waiting]);

    let slow = &fleet.targets(&rollout).await[1];
    let p99 = [&slow.before["a"], &slow.after["a"], &slow.after["b"]].map(|it| it.p99_us.unwrap());
    assert!(p99[0] < 30.0 && (5000.0..6000.0).contains(&p99[1]) && p99[2] < 30.0, "{p99:?}");
    fleet.let_the_engine_look().await;
    assert_eq!(fleet.boards[2].state().orders, 0);
    fleet.stop().await;
}

#[tokio::test]
async fn faults_and_missed_deadlines_each_halt_a_rollout_unless_the_board_had_them_before() {
    let mut fleet = Fleet::start(1).await;
    for (name, a, cause) in [("2", "late", "missed deadline"), ("3", "faulty", "fault")] {
        let release = fleet.release(name, &[("a", a), ("b", "1")]).await;
        let rollout = fleet.roll_out(&release, json!({ "soak_seconds": 20 })).await;
        let reason = fleet.reaches(&rollout, Halted).await.reason.unwrap();
        assert!(reason.contains("lab-01: a had") && reason.contains(cause), "{reason}");
        fleet.act(&rollout, "abort").await;
    }
    // The board's past is all faults now.
    fleet.service.sql("delete from board_samples where counter < 3").await;
    let release = fleet.release("4", &[("a", "faulty"), ("b", "2")]).await;
    let rollout = fleet.roll_out(&release, json!({ "soak_seconds": 2 })).await;
    fleet.reaches(&rollout, Completed).await;
    let target = &fleet.targets(&rollout).await[0];
    assert!(target.before["a"].faults > 0 && target.after["a"].faults > 0);
    fleet.stop().await;
}

#[tokio::test]
async fn a_board_that_goes_silent_after_its_install_has_failed_until_it_has_soaked_after_all() {
    let mut fleet = Fleet::start(2).await;
    let release = fleet.release("2.0", &[("a", "hang"), ("b", "1")]).await;
    let options = json!({ "waves": [1], "soak_seconds": 600, "gates": { "silence_seconds": 3 } });
    let rollout = fleet.roll_out(&release, options).await;
    // While another replica cannot store what boards say, no silence is a board's own.
    for _ in 0..50 {
        fleet.service.sql(r#"notify tussock_1, '{"Changed":"Deafness"}'"#).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert!(!fleet.states(&rollout).await.contains(&Failed));
    assert!(
        fleet
            .reaches(&rollout, Halted)
            .await
            .reason
            .unwrap()
            .contains("lab-01: It has been silent for over 3 s")
    );
    assert_eq!(
        (fleet.runs()[0].as_str(), fleet.states(&rollout).await),
        ("a=hang b=1", vec![Failed, Waiting])
    );

    fleet.boards[0].state().is_immune = true;
    fleet.boards[0].state().is_off = false;
    assert_eq!(fleet.until(&rollout, |it| it.counts.contains_key(&Soaking)).await.state, Halted);
    fleet.stop().await;
}

#[tokio::test]
async fn a_board_that_dies_before_it_reports_the_new_hash_neither_passes_nor_stays_in_progress() {
    let mut fleet = Fleet::start(2).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    // It still counts as online, and so is ordered.
    fleet.boards[0].state().is_off = true;
    let rollout = fleet
        .roll_out(&release, json!({ "gates": { "silence_seconds": 2, "failed_boards": 1 } }))
        .await;
    fleet.until(&rollout, |it| it.state == Completed && it.counts.contains_key(&Failed)).await;
    assert_eq!(fleet.states(&rollout).await, [Failed, Passed]);
    assert_eq!(fleet.runs(), ["a=1 b=1", "a=2 b=1"]);
    fleet.stop().await;
}
