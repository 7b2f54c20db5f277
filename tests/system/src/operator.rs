//! What a fleet's operator does, for tests and benchmarks.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::time::{sleep, timeout};
use tussock_api::Uuid;
use tussock_api::fleet::Fleet;
use tussock_api::release::{NewRelease, Release};
use tussock_api::rollout::{Rollout, RolloutState, TargetPage, TargetState};

use crate::{Client, PATIENCE};

const BOARD_TYPE: &str = "microbit-v2";

/// Releases the template `live-update` for a real board, and then an edit of its task `display`.
pub async fn two_releases(client: &Client) -> Result<[Release; 2]> {
    let mut project = client.create("live-update").await?;
    let mut release = async |name: &str, path: &str, old: &str, new: &str| {
        let text = project.files[path].replace(old, new);
        client.save(&mut project, path, &text).await?;
        let build = client.build(&project, false).await?;
        client.succeeded(&build).await?;
        let new = NewRelease { name: name.to_owned(), build: build.id, notes: String::new() };
        anyhow::Ok(client.post("/releases", &new).await?.json::<Release>().await?)
    };
    let first = release("1", "Tussock.toml", "virtual-m4", BOARD_TYPE).await?;
    Ok([first, release("2", "tasks/display.rs", "version 1", "version 2").await?])
}

/// The first thing that `look` finds. It is asked that often.
pub async fn eventually<T>(
    period: Duration,
    mut look: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let search = async {
        loop {
            match look().await? {
                Some(found) => return Ok(found),
                None => sleep(period).await,
            }
        }
    };
    timeout(PATIENCE, search).await.context("what was awaited never came")?
}

/// Waits until that many boards are online, and each has said what it runs. Each that joins renews the patience.
pub async fn await_boards(client: &Client, boards: usize) -> Result<()> {
    let mut joined = 0;
    while joined < boards {
        let mut last = None;
        let look = async || {
            let fleet = last.insert(client.get::<Fleet>("/fleet").await?);
            let unknown = fleet.versions.iter().filter(|field| field.version.is_none());
            let unknown = unknown.map(|field| field.boards).max().unwrap_or(0);
            let now = fleet.online.min(fleet.boards - unknown) as usize;
            Ok((now > joined && !fleet.versions.is_empty()).then_some(now))
        };
        let outcome = eventually(Duration::from_millis(500), look).await;
        joined = outcome.with_context(|| format!("the fleet is {last:?}"))?;
        if joined < boards {
            sleep(Duration::from_millis(500)).await;
        }
    }
    Ok(())
}

/// Waits until it has completed and every board has passed, also those that were offline at their turn.
pub async fn await_rollout(client: &Client, id: Uuid) -> Result<Rollout> {
    let look = async || {
        let rollout: Rollout = client.get(&format!("/rollouts/{id}")).await?;
        let count = |state| rollout.counts.get(&state).copied().unwrap_or(0);
        let is_completed = rollout.state == RolloutState::Completed;
        ensure!(is_completed || rollout.state == RolloutState::Running, "it has stopped");
        ensure!(count(TargetState::Failed) == 0, "a board has failed");
        let is_over =
            is_completed && count(TargetState::Passed) == rollout.counts.values().sum::<u32>();
        Ok(is_over.then_some(rollout))
    };
    match eventually(Duration::from_millis(100), look).await {
        Ok(rollout) => Ok(rollout),
        Err(error) => {
            let rollout: Rollout = client.get(&format!("/rollouts/{id}")).await?;
            let page: TargetPage =
                client.get(&format!("/rollouts/{id}/targets?limit=1000")).await?;
            let left = page.targets.iter().filter(|target| target.state != TargetState::Passed);
            Err(error.context(format!("{rollout:?} has {:?}", Vec::from_iter(left.take(3)))))
        }
    }
}
