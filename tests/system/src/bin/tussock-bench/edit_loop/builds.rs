//! One-line edits of `recovery`, built by the service and by bare Cargo in turn.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tussock_api::build::BuildStatus;
use tussock_api::event::Detail;
use tussock_api::project::Project;
use tussock_project::Files;
use tussock_system::{Client, Service};
use tussock_toolchain::Toolchain;

use crate::{median, report};

const FILE: &str = "tasks/parser.rs";
const LINE: &str = "parser started";
const ROUNDS: usize = 9;
/// Before each timing, so that none pays for what the last left to be cleaned up or prepared.
const PAUSE: Duration = Duration::from_secs(2);

pub async fn measure(service: &Service) -> Result<()> {
    let client = Client::guest(&service.url).await?;
    let mut project = client.create("recovery").await?;
    let original = project.files[FILE].clone();
    ensure!(original.contains(LINE), "{FILE} no longer has the line that is edited");
    let edit = |label: String| original.replace(LINE, &format!("{LINE}, {label}"));

    let (toolchain, folder) = (Toolchain::find()?, tempfile::tempdir()?);
    let files = Files::from_texts(&project.files)?;
    let mut cargo = tussock_builder::stage(&files, None, &toolchain, folder.path())?;
    // These two fill the caches.
    time_cargo(&mut cargo)?;
    client.succeeded(&client.build(&project, false).await?).await?;

    let [mut bare, mut edited, mut cached, mut running] = [const { Vec::new() }; 4];
    for round in 0..ROUNDS {
        let text = edit(format!("build {round}"));
        fs::write(folder.path().join(FILE), &text)?;
        tokio::time::sleep(PAUSE).await;
        bare.push(time_cargo(&mut cargo)?);

        client.save(&mut project, FILE, &text).await?;
        tokio::time::sleep(PAUSE).await;
        edited.push(time_build(&client, &project, false).await?);
        tokio::time::sleep(PAUSE).await;
        cached.push(time_build(&client, &project, true).await?);

        running.push(time_run(&client, &mut project, &edit(format!("run {round}"))).await?);
    }
    let bare = median("bare cargo build of an edit", bare);
    report("loop.edit_vs_cargo", median("the service's build of it", edited) / bare, "ratio");
    report("loop.cached_vs_cargo", median("asking again", cached) / bare, "ratio");
    report("loop.edit_to_running", median("from Run to the first log", running), "s");
    Ok(())
}

fn time_cargo(cargo: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    let output = cargo.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(start.elapsed())
}

async fn time_build(client: &Client, project: &Project, from_cache: bool) -> Result<Duration> {
    let start = Instant::now();
    let build = client.build(project, false).await?;
    let status = match build.status {
        ref status if status.is_finished() => status.clone(),
        _ => client.follow_build(&build).await?.finish().await?.0,
    };
    let elapsed = start.elapsed();
    let as_meant = matches!(status, BuildStatus::Succeeded { cached, .. } if cached == from_cache);
    ensure!(as_meant, "the build ended as {status:?}");
    Ok(elapsed)
}

/// Pressing Run saves first, so the save counts.
async fn time_run(client: &Client, project: &mut Project, text: &str) -> Result<Duration> {
    let mut board = client.follow_board(project).await?;
    tokio::time::sleep(PAUSE).await;
    let start = Instant::now();
    client.save(project, FILE, text).await?;
    board.run_of(client.build(project, true).await?.id).await?;
    board.event(|event| matches!(event.detail, Detail::Log { .. })).await?;
    let elapsed = start.elapsed();
    client.post(&format!("/boards/{}/stop", project.board), &()).await?;
    Ok(elapsed)
}
