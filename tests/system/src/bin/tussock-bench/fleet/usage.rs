//! What the server's process takes of the machine, and what its Postgres does.

use anyhow::Result;
use procfs::process::{Process, Stat, all_processes};

const MEGABYTE: f64 = 1e6;

/// User and system time so far, in seconds.
#[derive(Clone, Copy)]
pub struct Cpu {
    pub server: f64,
    pub postgres: f64,
}

impl Cpu {
    pub fn of(server: u32) -> Result<Self> {
        let seconds = |ticks: u64| ticks as f64 / procfs::ticks_per_second() as f64;
        let own = Process::new(server as i32)?.stat()?;
        // The time of a backend that has ended is in its parent's totals.
        let ticks = |it: &Stat| it.utime + it.stime + (it.cutime + it.cstime) as u64;
        let postgres = seconds(descendants(server)?.iter().map(ticks).sum());
        Ok(Cpu { server: seconds(own.utime + own.stime), postgres })
    }

    pub fn since(self, before: Cpu) -> Self {
        Cpu { server: self.server - before.server, postgres: self.postgres - before.postgres }
    }
}

/// The most that has been resident since it started.
pub fn peak_megabytes(server: u32) -> Result<f64> {
    let kibibytes = Process::new(server as i32)?.status()?.vmhwm;
    Ok(kibibytes.ok_or(anyhow::anyhow!("the server has no peak"))? as f64 * 1024.0 / MEGABYTE)
}

/// What is resident now in all that a process has started, with shared pages counted once.
pub fn tree_megabytes(parent: u32) -> Result<f64> {
    Ok(megabytes(&descendants(parent)?))
}

/// The same for the server and all that it has started, and for every container of Tussock's.
pub fn service_megabytes(server: u32) -> Result<f64> {
    let all = Vec::from_iter(all_processes()?.filter_map(|it| it.ok()?.stat().ok()));
    let is_sandbox = |shim: &Stat| {
        shim.comm.starts_with("containerd-shim")
            && all.iter().any(|it| it.ppid == shim.pid && it.comm.starts_with("tussock-sandbox"))
    };
    let roots =
        Vec::from_iter(all.iter().filter(|it| it.pid == server as i32 || is_sandbox(it)).cloned());
    Ok(megabytes(&roots) + megabytes(&below(roots.iter().map(|it| it.pid).collect(), all)))
}

/// The whole of what is resident counts for a process whose share this user may not read.
fn megabytes(processes: &[Stat]) -> f64 {
    let bytes = |stat: &Stat| match Process::new(stat.pid).and_then(|it| it.smaps_rollup()) {
        Ok(maps) => {
            maps.memory_map_rollup.iter().filter_map(|it| it.extension.map.get("Pss")).sum()
        }
        Err(procfs::ProcError::NotFound(_)) => 0,
        Err(_) => stat.rss * procfs::page_size(),
    };
    processes.iter().map(bytes).sum::<u64>() as f64 / MEGABYTE
}

/// Without a runner, all of them are Postgres's.
fn descendants(server: u32) -> Result<Vec<Stat>> {
    Ok(below(vec![server as i32], all_processes()?.filter_map(|it| it.ok()?.stat().ok()).collect()))
}

fn below(mut parents: Vec<i32>, mut others: Vec<Stat>) -> Vec<Stat> {
    let mut found = Vec::new();
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |other| other.ppid == parent) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}
