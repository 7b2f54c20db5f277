//! One server with 500 simulated boards, and another with 5,000.

pub mod usage;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reqwest::Method;
use tussock_api::fleet::{BoardPage, Selection};
use tussock_api::limits;
use tussock_api::release::Release;
use tussock_api::rollout::{Gates, NewRollout, Rollout, Scope};
use tussock_api::telemetry::FaultGroup;
use tussock_system::operator::{await_boards, await_rollout, eventually, two_releases};
use tussock_system::swarm::{Delivery, Happening, Plan, SUMMARY_MS, Swarm};
use tussock_system::{Client, Service};

use self::usage::Cpu;
use crate::{median, report};

const HOLD: Duration = Duration::from_secs(60);

struct Fleet {
    swarm: Swarm,
    client: Client,
    service: Service,
    boards: usize,
    /// What the boards do not have yet.
    next: Release,
}

pub async fn run() -> Result<()> {
    let small = Fleet::start(500).await?;
    let (held, small_cpu) = small.hold().await?;
    ensure!(held == small.boards, "only {held} of the smaller fleet were held");
    report("fleet.rollout_500", small.roll_out().await?.as_secs_f64(), "s");
    drop(small);

    let large = Fleet::start(5000).await?;
    let (held, cpu) = large.hold().await?;
    report("fleet.boards", held as f64, "boards");
    report("fleet.growth", cpu.server / small_cpu.server, "ratio");
    let with_postgres = (cpu.server + cpu.postgres) / (small_cpu.server + small_cpu.postgres);
    eprintln!("with Postgres's time, the growth is {with_postgres:.1}");
    large.time_dashboards().await?;
    report("fleet.server_mb", usage::peak_megabytes(large.service.id())?, "MB");
    Ok(())
}

impl Fleet {
    async fn start(boards: usize) -> Result<Self> {
        let mut service = Service::start(&[]).await?;
        let client = Client::guest(&service.url).await?;
        let [first, next] = two_releases(&client).await?;
        service.restart_without_runner().await?;
        let start = Instant::now();
        let plan = Plan { boards, boards_per_agent: 100, seed: 1 };
        let swarm = Swarm::start(&client, first.build, &plan).await?;
        await_boards(&client, boards).await?;
        eprintln!("{boards} new boards joined in {:.1?}", start.elapsed());
        // What the boards had written while they waited is no part of the minute.
        tokio::time::sleep(Duration::from_millis(2 * SUMMARY_MS)).await;
        Ok(Fleet { swarm, client, service, boards, next })
    }

    /// Gives the boards that lost nothing in a minute, and the time that it took of the processors.
    async fn hold(&self) -> Result<(usize, Cpu)> {
        let server = self.service.id();
        self.swarm.each(|seat| seat.delivery = Delivery::default());
        let before = Cpu::of(server)?;
        tokio::time::sleep(HOLD).await;
        let cpu = Cpu::of(server)?.since(before);
        let seats = self.swarm.each(|seat| (seat.board.serial.clone(), seat.delivery));

        let online = self.online().await?;
        // The last summary may be on its way.
        let summaries = (HOLD.as_millis() as u64 / SUMMARY_MS - 1) as u32;
        let is_held = |(serial, delivery): &&(String, Delivery)| {
            let keeps_up = delivery.stored >= summaries && delivery.longest_wait_ms < SUMMARY_MS;
            keeps_up && delivery.interruptions == 0 && online.contains(serial)
        };
        let held = seats.iter().filter(is_held).count();
        let stored: u32 = seats.iter().map(|(_, it)| it.stored).sum();
        let interrupted = seats.iter().filter(|(_, it)| it.interruptions > 0).count();
        let wait = seats.iter().map(|(_, it)| it.longest_wait_ms).max().unwrap_or(0);
        eprintln!(
            "{} boards for a minute: {} online, {interrupted} interrupted, {stored} summaries stored, the slowest in {wait} ms",
            self.boards,
            online.len()
        );
        eprintln!(
            "  the server took {:.2} s of CPU and at most {:.0} MB, and Postgres {:.2} s and now {:.0} MB",
            cpu.server,
            usage::peak_megabytes(server)?,
            cpu.postgres,
            usage::tree_megabytes(server)?
        );
        Ok((held, cpu))
    }

    /// The serial numbers of those that the server takes to be.
    async fn online(&self) -> Result<HashSet<String>> {
        let (mut serials, limit) = (HashSet::new(), limits::PAGE_ITEMS as usize);
        for offset in (0..self.boards).step_by(limit) {
            let path = format!("/fleet/boards?offset={offset}&limit={limit}");
            let BoardPage { boards, .. } = self.client.get(&path).await?;
            serials.extend(boards.into_iter().filter(|it| it.is_online).filter_map(|it| it.serial));
        }
        Ok(serials)
    }

    async fn roll_out(&self) -> Result<Duration> {
        let scope = Scope { release: self.next.id, select: Selection::default(), only: None };
        let gates = Gates::default();
        let new = NewRollout { scope, waves: vec![5, 50], soak_seconds: 0, gates, request: None };
        let (before, start) = (Cpu::of(self.service.id())?, Instant::now());
        let rollout: Rollout = self.client.post("/rollouts", &new).await?.json().await?;
        let rollout = await_rollout(&self.client, rollout.id).await?;
        let (time, cpu) = (start.elapsed(), Cpu::of(self.service.id())?.since(before));

        ensure!(rollout.waves.len() == 3 && rollout.components == ["display"], "{rollout:?}");
        let have_it = self.swarm.each(|seat| seat.board.diary.contains(&Happening::Confirmed));
        ensure!(have_it.iter().all(|has_it| *has_it), "a board has not confirmed the update");
        let opened = rollout.waves.iter().filter_map(|wave| wave.opened_ms);
        eprintln!(
            "the waves opened after {:?} ms; the server took {:.2} s of CPU, and Postgres {:.2} s",
            Vec::from_iter(opened.map(|opened_ms| opened_ms - rollout.created_ms)),
            cpu.server,
            cpu.postgres
        );
        Ok(time)
    }

    /// The boards go on summarising, and a tenth of them have had a fault.
    async fn time_dashboards(&self) -> Result<()> {
        let mut number = 0;
        self.swarm.each(|seat| {
            number += 1;
            (number % 10 == 0).then(|| seat.board.panic("display", 13 + number % 3))
        });
        let are_stored = async || {
            let groups: Vec<FaultGroup> = self.client.get("/fleet/faults").await?;
            Ok((groups.iter().map(|group| group.boards).sum::<u32>() == number / 10).then_some(()))
        };
        eventually(Duration::from_secs(1), are_stored).await?;
        let paths = ["/fleet", "/fleet/boards?search=sim012", "/fleet/series?range=hour"];
        for path in paths.into_iter().chain(["/fleet/faults"]) {
            let mut times = Vec::new();
            for _ in 0..9 {
                let start = Instant::now();
                Client::send(self.client.request(Method::GET, path)).await?.bytes().await?;
                times.push(start.elapsed());
            }
            median(&format!("GET {path}"), times);
        }
        Ok(())
    }
}
