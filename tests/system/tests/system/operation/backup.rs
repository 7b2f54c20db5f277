//! A fleet whose server's disk is lost.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tussock_api::project::{Project, ProjectSummary};
use tussock_api::rollout::{Rollout, RolloutState, TargetState};
use tussock_system::operator::{await_boards, await_rollout, eventually, two_releases};
use tussock_system::swarm::{Plan, Swarm};
use tussock_system::{Client, Service, tussock};

use crate::project::run;

async fn projects(client: &Client) -> Result<Vec<Project>> {
    let mut all = Vec::new();
    for ProjectSummary { id, .. } in client.get::<Vec<_>>("/projects").await? {
        all.push(client.get(&format!("/projects/{id}")).await?);
    }
    Ok(all)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_installation_has_every_project_and_its_boards_take_updates() -> Result<()> {
    let mut service = Service::start(&[]).await?;
    let (operator, guest) = (
        Client::sign_up(&service.url, "olga", "a long password").await?,
        Client::guest(&service.url).await?,
    );
    for template in ["blink", "c-task"] {
        guest.save(&mut guest.create(template).await?, "notes.md", "größer\0 ✓").await?;
    }
    let [old, new] = two_releases(&operator).await?;
    let swarm =
        Swarm::start(&operator, old.build, &Plan { boards: 4, boards_per_agent: 2, seed: 1 })
            .await?;
    await_boards(&operator, 4).await?;
    let roll_out = async |release: &tussock_api::release::Release| {
        let rollout = json!({ "scope": { "release": release.id }, "soak_seconds": 0 });
        await_rollout(
            &operator,
            operator.post("/rollouts", &rollout).await?.json::<Rollout>().await?.id,
        )
        .await?;
        let wanted =
            release.components.iter().map(|it| (it.name.clone(), it.hash.clone())).collect();
        assert_eq!(swarm.each(|seat| seat.board.flash_contents()), vec![Some(wanted); 4]);
        anyhow::Ok(())
    };
    let slow = json!({ "scope": { "release": new.id }, "soak_seconds": 3600 });
    let slow = format!(
        "/rollouts/{}",
        operator.post("/rollouts", &slow).await?.json::<Rollout>().await?.id
    );
    let has_begun = async || {
        Ok(operator.get::<Rollout>(&slow).await?.counts.get(&TargetState::Soaking).copied())
    };
    eventually(Duration::from_millis(100), has_begun).await?;
    let before = [projects(&operator).await?, projects(&guest).await?];

    let folder = tempfile::tempdir()?;
    let command = |name: &str, service: &Service| {
        run(tussock()
            .args([name, "backup.zip", "--data"])
            .arg(service.data())
            .current_dir(&folder)
            .env_remove("DATABASE_URL"))
    };
    assert_eq!(
        command("backup", &service).expect(0).stdout,
        "Saved projects: 3, firmware files: 2\n"
    );
    // So the boards' sets, counters and traces have all moved on from the backup's.
    operator.post(&format!("{slow}/abort"), &()).await?;
    roll_out(&old).await?;
    let sets = swarm.each(|seat| seat.board.flash_contents());
    service.lose_data()?;
    command("restore", &service).expect(0);
    command("restore", &service).expect(1).saying("people's work");
    service.restart().await?;

    assert_eq!([projects(&operator).await?, projects(&guest).await?], before);
    assert_eq!(operator.get::<Rollout>(&slow).await?.state, RolloutState::Paused);
    operator.post(&format!("{slow}/abort"), &()).await?;
    let mut project = before[0][0].clone();
    let text = project.files["tasks/display.rs"].replace("version 2", "version 3");
    operator.save(&mut project, "tasks/display.rs", &text).await?;
    let build = operator.build(&project, false).await?;
    operator.succeeded(&build).await?;
    await_boards(&operator, 4).await?;
    assert_eq!(swarm.each(|seat| seat.board.flash_contents()), sets);
    roll_out(
        &operator
            .post("/releases", &json!({ "name": "3", "build": build.id }))
            .await?
            .json()
            .await?,
    )
    .await
}
