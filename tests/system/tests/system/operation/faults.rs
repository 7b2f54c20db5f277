//! Saves, builds and rollouts go on while each part of a cluster fails in turn. Nothing that was acknowledged is lost.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;
use tussock_api::Uuid;
use tussock_api::build::{Build, BuildStatus};
use tussock_api::project::Project;
use tussock_api::release::Release;
use tussock_api::rollout::{Rollout, RolloutState, TargetState};
use tussock_system::Client;
use tussock_system::operator::{await_boards, eventually, two_releases};
use tussock_system::swarm::{Happening, Plan, Swarm};

use super::cluster::{Cluster, POLL};
use super::visitor::Visitor;
use crate::project::{is_soak, run};

const BOARDS: usize = 6;

/// What the service has acknowledged.
#[derive(Default)]
struct Record {
    saves: Cell<u32>,
    /// Each has a word of its own in its firmware.
    builds: RefCell<Vec<(Uuid, String)>>,
    /// Boards that have passed, in all rollouts.
    steps: Cell<u32>,
    /// Requests that had to be sent again.
    repeats: Cell<u32>,
    is_building: Cell<bool>,
    is_over: Cell<bool>,
}

impl Record {
    /// Sends a request again for as long as the fault is the service's.
    async fn insist<T>(&self, mut request: impl AsyncFnMut() -> Result<T>) -> T {
        let attempt = async || match request().await {
            Err(error) if error.to_string().contains("answered 4") => Err(error),
            answer => Ok(answer.inspect_err(|_| self.repeats.set(self.repeats.get() + 1)).ok()),
        };
        eventually(POLL, attempt).await.unwrap()
    }

    /// Each save names the version before it, and would be refused if that had been lost.
    async fn keep_saving(&self, client: &Client, mut project: Project) {
        while !self.is_over.get() {
            let before = project.version;
            let noise = String::from_iter((0..8000).map(|_| fastrand::alphanumeric()));
            self.insist(async || {
                client.save(&mut project, &format!("notes/{}.txt", before % 50), &noise).await
            })
            .await;
            assert_eq!(project.version, before + 1);
            self.saves.set(self.saves.get() + 1);
            sleep(POLL).await;
        }
        let stored: Project = client.get(&format!("/projects/{}", project.id)).await.unwrap();
        assert!(stored == project);
    }

    async fn keep_building(&self, client: &Client) {
        while !self.is_over.get() {
            // A project keeps only so many builds.
            let mut project = self.insist(async || client.create("live-update").await).await;
            let word = format!("word {:016x}", fastrand::u64(..));
            let text = project.files["tasks/display.rs"].replace("version 1", &word);
            self.insist(async || client.save(&mut project, "tasks/display.rs", &text).await).await;
            let mut build = self.insist(async || client.build(&project, false).await).await;
            while !build.status.is_finished() {
                sleep(POLL).await;
                build = self
                    .insist(async || client.get::<Build>(&format!("/builds/{}", build.id)).await)
                    .await;
                self.is_building.set(build.status == BuildStatus::Running);
            }
            assert!(matches!(build.status, BuildStatus::Succeeded { .. }), "{build:?}");
            self.builds.borrow_mut().push((build.id, word));
            sleep(2 * POLL).await;
        }
    }

    /// Rolls the two releases out by turns.
    async fn keep_rolling(&self, client: &Client, swarm: &Swarm, releases: [Release; 2]) {
        for release in releases.iter().cycle().skip(1).take_while(|_| !self.is_over.get()) {
            let new = json!({
                "scope": { "release": release.id }, "waves": [1, 2], "soak_seconds": 0,
                "gates": { "silence_seconds": 600 }, "request": Uuid::from_u128(fastrand::u128(..)),
            });
            let mut rollout: Rollout =
                self.insist(async || Ok(client.post("/rollouts", &new).await?.json().await?)).await;
            let mut passed = 0;
            while passed < BOARDS as u32 || rollout.state == RolloutState::Running {
                sleep(POLL).await;
                rollout = self
                    .insist(async || client.get(&format!("/rollouts/{}", rollout.id)).await)
                    .await;
                let now = rollout.counts.get(&TargetState::Passed).copied().unwrap_or(0);
                let is_going =
                    matches!(rollout.state, RolloutState::Running | RolloutState::Completed);
                assert!(now >= passed && is_going, "{passed} had passed of {rollout:?}");
                self.steps.set(self.steps.get() + now - std::mem::replace(&mut passed, now));
            }
            let wanted = BTreeMap::from_iter(
                release.components.iter().map(|it| (it.name.clone(), it.hash.clone())),
            );
            swarm.each(|seat| {
                let diary = std::mem::take(&mut seat.board.diary);
                assert_eq!(
                    diary.iter().filter(|it| **it == Happening::Confirmed).count(),
                    1,
                    "{diary:?}"
                );
                assert_eq!(seat.board.flash_contents().as_ref(), Some(&wanted));
            });
        }
    }

    fn counts(&self) -> [u32; 3] {
        [self.saves.get(), self.builds.borrow().len() as u32, self.steps.get()]
    }

    /// Waits until each kind of work has gone on.
    async fn progress(&self, what: &str) {
        let before = self.counts();
        let has = async || {
            Ok(self.counts().iter().zip(before).all(|(now, before)| *now > before).then_some(()))
        };
        assert!(
            eventually(POLL, has).await.is_ok(),
            "{what}: from {before:?} only to {:?}",
            self.counts()
        );
        eprintln!("{what}: saves, builds and steps are {:?}", self.counts());
    }

    async fn refusals(&self, more: u32) {
        let enough = self.repeats.get() + more;
        eventually(POLL, async || Ok((self.repeats.get() >= enough).then_some(()))).await.unwrap();
    }
}

async fn fail_each_part(cluster: &mut Cluster, record: &Record, visitor: &mut Visitor) {
    // Either of a pair does the work alone. A virtual board ends with its runner.
    for index in 0..2 {
        cluster.runners[index].kill();
        record.progress("without a runner").await;
        cluster.recover().await;
    }
    // One of the two has that build.
    eventually(POLL / 10, async || Ok(record.is_building.get().then_some(()))).await.unwrap();
    cluster.runners.iter_mut().for_each(super::Daemon::kill);
    cluster.recover().await;
    record.progress("both runners").await;
    visitor.does(&["run"]).await;
    for index in 0..2 {
        cluster.replicas[index].kill();
        visitor.does(&["type replica", "saved", "hears"]).await;
        record.progress("without a replica").await;
        cluster.recover().await;
    }
    for name in ["balancer", "postgres", "store"] {
        match name {
            "balancer" => cluster.balancer.kill(),
            "postgres" => cluster.postgres.kill(),
            _ => cluster.store.kill(),
        }
        visitor.does(&[&format!("type {name}")]).await;
        sleep(Duration::from_secs(3)).await;
        cluster.recover().await;
        record.progress(name).await;
        visitor.does(&["saved", "hears"]).await;
    }
    let mut filler = cluster.filler();
    let stay_full = async {
        loop {
            filler.fill();
            sleep(POLL).await;
        }
    };
    let suffer = async {
        record.refusals(10).await;
        visitor.does(&["type full"]).await;
        sleep(Duration::from_secs(3)).await;
    };
    tokio::select! {
        () = suffer => {}
        never = stay_full => { let _: Infallible = never; }
    }
    drop(filler);
    assert!(cluster.postgres.said().contains("No space left on device"));
    cluster.recover().await;
    record.progress("a full disk").await;
    visitor.does(&["saved"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn killing_each_process_and_filling_the_disk_lose_nothing() {
    let mut cluster = Cluster::start().await;
    let (saver, builder, operator) =
        (Client::guest(&cluster.url), Client::guest(&cluster.url), Client::guest(&cluster.url));
    let (saver, builder, operator) = tokio::try_join!(saver, builder, operator).unwrap();
    let (releases, project) =
        (two_releases(&operator).await.unwrap(), saver.create("blink").await.unwrap());
    let plan = Plan { boards: BOARDS, boards_per_agent: 2, seed: 1 };
    let swarm = Swarm::start(&operator, releases[0].build, &plan).await.unwrap();
    await_boards(&operator, BOARDS).await.unwrap();
    let (record, mut visitor) = (Record::default(), Visitor::at(&cluster.url));
    visitor.does(&["open"]).await;

    let faults = async {
        for _ in 0..if is_soak() { 3 } else { 1 } {
            fail_each_part(&mut cluster, &record, &mut visitor).await;
        }
        record.is_over.set(true);
    };
    tokio::join!(
        faults,
        record.keep_saving(&saver, project),
        record.keep_building(&builder),
        record.keep_rolling(&operator, &swarm, releases)
    );

    for (build, word) in record.builds.take() {
        let download = async || {
            Ok(Client::send(builder.request(Method::GET, &format!("/builds/{build}/firmware")))
                .await?
                .bytes()
                .await?)
        };
        assert!(
            record.insist(download).await.windows(word.len()).any(|bytes| bytes == word.as_bytes())
        );
    }
    let saved = run(cluster.tussock().args(["backup", "backup.zip"]))
        .expect(0)
        .saying("does not hold the secret key");
    assert!(!saved.stderr.contains("had lost") && !cluster.folder.path().join("unused").exists());
}
