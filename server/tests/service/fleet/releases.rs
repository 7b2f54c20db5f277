use serde_json::json;
use tussock_api::ProblemCode::{Invalid, NameTaken, NotFound, WrongState};
use tussock_api::build::{Build, BuildReport};
use tussock_api::limits;
use tussock_api::release::Release;
use tussock_api::rollout::Readiness::{Current, Incompatible, Offline, Ready};
use tussock_api::rollout::{Preview, RolloutState, TargetState};

use crate::support::{Fleet, report};

async fn preview(fleet: &Fleet, release: &Release) -> Preview {
    fleet.user.post("/rollout-previews", json!({ "release": release.id })).await.json()
}

#[tokio::test]
async fn a_release_never_changes_and_keeps_its_source_and_symbols() {
    let mut fleet = Fleet::start(0).await;
    let release = fleet.release("2.0", &[("a", "2")]).await;
    let user = fleet.user.clone();
    let again: Release =
        user.post("/releases", json!({ "name": " 2.0 ", "build": release.build })).await.json();
    assert_eq!(again, release);
    let (other, empty) = (fleet.build(&[("a", "3")]).await, fleet.build(&[]).await);
    user.post("/releases", json!({ "name": "2.0", "build": other })).await.refused(NameTaken);
    user.post("/releases", json!({ "name": "3.0", "build": empty })).await.refused(Invalid);
    let stranger = fleet.service.guest().await;
    stranger.post("/releases", json!({ "name": "3.0", "build": other })).await.refused(NotFound);
    stranger.post("/rollout-previews", json!({ "release": release.id })).await.refused(NotFound);
    stranger
        .post("/rollouts", json!({ "scope": { "release": release.id } }))
        .await
        .refused(NotFound);
    stranger
        .post("/fleet/virtual-boards", json!({ "build": other, "count": 1, "group": "a" }))
        .await
        .refused(NotFound);

    for _ in 0..limits::BUILDS {
        user.build(&fleet.project, false).await;
    }
    user.get(&format!("/builds/{other}")).await.refused(NotFound);
    assert_eq!(
        user.get(&format!("/builds/{}", release.build)).await.json::<Build>().version,
        release.version
    );

    let project = format!("/projects/{}", release.project);
    assert!(user.delete(&project).await.refused(WrongState).message.contains("release 2.0"));
    user.command(&format!("/releases/{}/withdraw", release.id)).await.ok();
    user.post("/rollout-previews", json!({ "release": release.id })).await.refused(WrongState);
    user.delete(&project).await.ok();
    fleet.stop().await;
}

#[tokio::test]
async fn a_preview_tells_ready_offline_current_and_incompatible_boards_apart_and_sends_nothing() {
    let mut fleet = Fleet::start(3).await;
    let release = fleet.release("2.0", &[("a", "2"), ("b", "1")]).await;
    fleet.add(release.build).await;
    let other_type = fleet
        .build_as(
            "tasks/a.rs",
            &[("a", "1")],
            BuildReport { board: "virtual-m33-dual".into(), ..report() },
        )
        .await;
    fleet.add(other_type).await;
    let other_main = fleet
        .build_as("src/main.rs", &[("a", "1")], BuildReport { build_id: "ef".into(), ..report() })
        .await;
    fleet.add(other_main).await;
    fleet.boards[2].state().abi = Some(0);
    let old_kernel = format!(
        "select from boards where installed::jsonb ->> 'abi' = '0' and id = '{}'",
        fleet.boards[2].id
    );
    crate::support::eventually(async || fleet.service.sql(&old_kernel).await.pop()).await;
    fleet.take_offline(0).await;

    let preview = preview(&fleet, &release).await;
    assert_eq!(preview.counts, [(Ready, 1), (Offline, 1), (Current, 1), (Incompatible, 3)].into());
    let expected = [
        ("lab-02", Ready, ""),
        ("lab-03", Incompatible, "needs kernel ABI 1, and the board's kernel has ABI 0"),
        ("lab-04", Current, ""),
        ("lab-05", Incompatible, "It is a virtual-m33-dual, and the release is for virtual-m4"),
        ("lab-06", Incompatible, "another src/main.rs"),
        ("lab-01", Offline, ""),
    ];
    for (board, (name, readiness, reason)) in preview.boards.iter().zip(expected) {
        assert_eq!((board.name.as_str(), board.readiness), (name, readiness));
        assert!(board.reason.clone().unwrap_or_default().contains(reason), "{board:?}");
    }
    assert_eq!(preview.boards[0].changes, ["a"]);

    // Code for a newer kernel is refused before any of it is sent.
    let rollout = fleet.roll_out(&release, json!({})).await;
    assert_eq!(
        fleet.reaches(&rollout, RolloutState::Completed).await.counts[&TargetState::Skipped],
        3
    );
    assert_eq!(
        Vec::from_iter(fleet.boards.iter().map(|board| board.state().orders)),
        [0, 1, 0, 0, 0, 0]
    );
    fleet.stop().await;
}

#[tokio::test]
async fn a_task_from_a_newer_toolchain_reaches_an_older_kernel_and_one_that_cannot_fit_does_not() {
    let mut fleet = Fleet::start(1).await;
    // The same linked source gives another firmware, as it does after an upgrade.
    let upgraded = BuildReport { build_id: "0123".into(), ..report() };
    let build = fleet.build_as("tasks/a.rs", &[("a", "2"), ("b", "1")], upgraded).await;
    let release: Release =
        fleet.user.post("/releases", json!({ "name": "2.0", "build": build })).await.json();
    let rollout = fleet.roll_out(&release, json!({})).await;
    fleet.reaches(&rollout, RolloutState::Completed).await;
    assert_eq!(fleet.runs(), ["a=2 b=1"]);

    let huge = fleet.release("3.0", &[("a", &"x".repeat(3 << 20))]).await;
    assert!(
        preview(&fleet, &huge).await.boards[0].reason.as_ref().unwrap().contains("bytes of flash")
    );
    fleet.stop().await;
}

#[tokio::test]
async fn a_release_with_a_network_does_not_reach_a_firmware_without_one() {
    let mut fleet = Fleet::start(1).await;
    let changes = json!({ "Tussock.toml": "network = 'ethernet'" });
    let save = json!({ "base_version": fleet.project.version, "changes": changes });
    fleet.user.post(&format!("/projects/{}/saves", fleet.project.id), save).await.ok();
    fleet.project.version += 1;
    let networked = BuildReport { build_id: "0123".into(), ..report() };
    let build = fleet.build_as("tasks/a.rs", &[("a", "2")], networked).await;
    let release: Release =
        fleet.user.post("/releases", json!({ "name": "2.0", "build": build })).await.json();
    let reason = preview(&fleet, &release).await.boards[0].reason.clone();
    assert!(reason.unwrap().contains("another `network`"));
    fleet.stop().await;
}
