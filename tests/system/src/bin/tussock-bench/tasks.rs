//! The `tasks` area: what isolation costs, and how soon an edit runs. `docs/performance.md` has the method.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use tussock_api::build::BuildStatus;
use tussock_api::deploy::DeployState;
use tussock_api::event::Detail;
use tussock_api::project::Project;
use tussock_kernel_tests::count::{Run, profile};
use tussock_kernel_tests::{Bench, Program};
use tussock_system::{Client, Service};

use crate::{median, report};

const TEMPLATE: &str = "live-update";
const FILE: &str = "tasks/display.rs";
const LINE: &str = "version 1 shows";
const ROUNDS: usize = 9;
const CLASS: usize = 30;

pub async fn run() -> Result<()> {
    let firmware =
        Bench::new().await?.firmware(&Program::measured("processes")?, "virtual-m4").await?;
    let run = Run::of(&firmware)?;
    report("tasks.syscall", run.between(1, 2)? as f64, "instructions");
    report("tasks.switch", run.between(3, 3)? as f64 / 2.0, "instructions");
    for (count, function) in profile(&firmware, run.round(3)?)? {
        eprintln!("{count:>5} instructions of a round trip are in {function}");
    }

    let service = Service::start(&[]).await?;
    report("tasks.edit_to_live", edit_to_live(&service).await?, "s");
    report("tasks.class_builds", class_builds(&service).await?, "s");
    Ok(())
}

/// Pressing Deploy saves first, so the save counts.
async fn edit_to_live(service: &Service) -> Result<f64> {
    let client = Client::guest(&service.url).await?;
    let mut project = client.create(TEMPLATE).await?;
    let original = project.files[FILE].clone();
    ensure!(original.contains(LINE), "{FILE} no longer has the line that is edited");
    let mut board = client.follow_board(&project).await?;
    client.build(&project, true).await?;
    board.status(|board| board.run.as_ref().is_some_and(|run| run.installed.is_some())).await?;
    tokio::time::sleep(Duration::from_secs(2)).await;

    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let (words, start) = (format!("edit {round} shows"), Instant::now());
        client.save(&mut project, FILE, &original.replace(LINE, &words)).await?;
        let counter = client.deploy(&project).await?.counter;
        board.event(|event| matches!(&event.detail, Detail::Log { message, .. } if message.starts_with(&words))).await?;
        times.push(start.elapsed());
        board
            .status(|board| {
                let deploy = board.run.as_ref().and_then(|run| run.deploy.as_ref());
                deploy.is_some_and(|it| (it.counter, it.state) == (counter, DeployState::Confirmed))
            })
            .await?;
    }
    client.post(&format!("/boards/{}/stop", project.board), &()).await?;
    Ok(median("from Deploy to the new task's first log", times))
}

async fn class_builds(service: &Service) -> Result<f64> {
    let mut class = Vec::new();
    for seat in 0..CLASS {
        let client = Client::guest(&service.url).await?;
        let mut project = client.create(TEMPLATE).await?;
        let text = project.files[FILE].replace(LINE, &format!("seat {seat} shows"));
        client.save(&mut project, FILE, &text).await?;
        class.push((project, client));
    }
    Ok(build_at_once(&class).await?.as_secs_f64())
}

/// The time until the last is built. It fails if any comes from the cache.
pub async fn build_at_once(class: &[(Project, Client)]) -> Result<Duration> {
    let start = Instant::now();
    try_join_all(class.iter().map(async |(project, client)| {
        let (status, _) =
            client.follow_build(&client.build(project, false).await?).await?.finish().await?;
        ensure!(
            matches!(status, BuildStatus::Succeeded { cached: false, .. }),
            "a build ended as {status:?}"
        );
        Ok(())
    }))
    .await?;
    Ok(start.elapsed())
}
