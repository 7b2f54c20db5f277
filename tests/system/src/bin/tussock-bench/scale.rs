//! The `scale` area: what another runner adds, and what a build and a board cost. `docs/performance.md` has the method.

use std::process::Child;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use procfs::CurrentSI;
use reqwest::Method;
use rustix::thread::{CpuSet, sched_getaffinity};
use tussock_api::Health;
use tussock_api::project::Project;
use tussock_system::operator::eventually;
use tussock_system::{Client, RUNNER_TOKEN, Service, terminate, tussock};

use crate::fleet::usage::{Cpu, tree_megabytes};
use crate::tasks::build_at_once;
use crate::{median, report};

const FILE: &str = "tasks/display.rs";
const ACCOUNTS: usize = 24;
const ROUNDS: usize = 3;
const BOARDS: usize = 8;
const WATCH: Duration = Duration::from_secs(20);

struct Runner(Child);

impl Runner {
    /// Its sandboxes inherit the core, which an engine's containers would not.
    fn on(core: usize, service: &Service) -> Result<Self> {
        let mut command = std::process::Command::new("taskset");
        command.args(["--cpu-list", &core.to_string()]).arg(tussock().get_program());
        command.args(["runner", "--builds", "1", "--analyzers", "0", "--server", &service.url]);
        command
            .env("TUSSOCK_RUNNER_TOKEN", RUNNER_TOKEN)
            .env("TUSSOCK_SANDBOX", "bubblewrap")
            .env("TUSSOCK_LOG", "error");
        Ok(Runner(command.spawn().context("cannot start taskset")?))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        terminate(&mut self.0).ok();
    }
}

pub async fn run() -> Result<()> {
    let allowed = sched_getaffinity(None)?;
    let cores = Vec::from_iter((0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)));
    ensure!(cores.len() >= 2, "this needs two cores");
    let (service, mut class) = (Service::start(&["--no-runner"]).await?, Vec::new());
    for _ in 0..ACCOUNTS {
        let client = Client::guest(&service.url).await?;
        class.push((client.create("live-update").await?, client));
    }
    let (first, mut times) = (Runner::on(cores[0], &service)?, [Vec::new(), Vec::new()]);
    build_all(&service, &mut class[..2]).await?;
    for _ in 0..ROUNDS {
        times[0].push(build_all(&service, &mut class).await?);
        let _second = Runner::on(cores[1], &service)?;
        let has_two =
            async || Ok((class[0].1.get::<Health>("/health").await?.agents == 2).then_some(()));
        eventually(Duration::from_millis(50), has_two).await?;
        times[1].push(build_all(&service, &mut class).await?);
    }
    let [one, two] = times;
    let (one, two) = (median("the builds with one runner", one), median("with two", two));
    eprintln!(
        "builds a minute: {:.0} and {:.0}",
        60.0 * ACCOUNTS as f64 / one,
        60.0 * ACCOUNTS as f64 / two
    );
    report("scale.runners", one / two, "ratio");

    let (project, client) = &class[0];
    let build = client
        .get::<Project>(&format!("/projects/{}", project.id))
        .await?
        .last_build
        .context("it was built")?;
    let firmware =
        Client::send(client.request(Method::GET, &format!("/builds/{}/firmware", build.id)))
            .await?;
    eprintln!("a firmware file has {} bytes", firmware.bytes().await?.len());
    watch_boards(&service, &first, &class[..BOARDS]).await
}

/// Every account asks for an edit that was never built. The time runs until the last is done.
async fn build_all(service: &Service, class: &mut [(Project, Client)]) -> Result<Duration> {
    let before = Cpu::of(service.id())?;
    let original = tussock_project::templates::find("live-update")?.files();
    let original = str::from_utf8(original.get(FILE).context("the template has changed")?)?;
    for (project, client) in &mut *class {
        client
            .save(
                project,
                FILE,
                &original.replace("version 1", &format!("edit {}", fastrand::u64(..))),
            )
            .await?;
    }
    let time = build_at_once(class).await?;
    let spent = Cpu::of(service.id())?.since(before);
    let each = |seconds: f64| 1e3 * seconds / class.len() as f64;
    eprintln!(
        "a save and a build take the server {:.0} ms and Postgres {:.0} ms",
        each(spent.server),
        each(spent.postgres)
    );
    Ok(time)
}

async fn watch_boards(
    service: &Service,
    runner: &Runner,
    class: &[(Project, Client)],
) -> Result<()> {
    let (idle, mut streams) = (tree_megabytes(runner.0.id())?, Vec::new());
    for (project, client) in class {
        client.build(project, true).await?;
        let mut stream = client.follow_board(project).await?;
        stream.event(|_| true).await?;
        streams.push(stream);
    }
    let busy = || {
        let total = procfs::KernelStats::current()?.total;
        anyhow::Ok(
            (total.user + total.nice + total.system + total.softirq.unwrap_or(0)) as f64
                / procfs::ticks_per_second() as f64,
        )
    };
    let (before, machine) = (Cpu::of(service.id())?, busy()?);
    let follow = try_join_all(streams.iter_mut().map(|stream| stream.find(|_| None::<()>)));
    ensure!(tokio::time::timeout(WATCH, follow).await.is_err(), "a board's stream ended");
    let (spent, machine) = (Cpu::of(service.id())?.since(before), busy()? - machine);
    let each = |seconds: f64| 100.0 * seconds / WATCH.as_secs_f64() / BOARDS as f64;
    eprintln!(
        "a watched virtual board takes {:.0} MB, and of a core {:.1}% in the server, {:.1}% in Postgres and {:.1}% in all else",
        (tree_megabytes(runner.0.id())? - idle) / BOARDS as f64,
        each(spent.server),
        each(spent.postgres),
        each(machine - spent.server - spent.postgres)
    );
    Ok(())
}
