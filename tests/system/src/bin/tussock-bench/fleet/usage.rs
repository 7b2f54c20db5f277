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

/// What is resident now, with shared pages counted once.
pub fn postgres_megabytes(server: u32) -> Result<f64> {
    let mut bytes = 0;
    for Stat { pid, .. } in descendants(server)? {
        let maps = match Process::new(pid).and_then(|process| process.smaps_rollup()) {
            Err(procfs::ProcError::NotFound(_)) => continue,
            maps => maps?.memory_map_rollup,
        };
        bytes += maps.iter().filter_map(|map| map.extension.map.get("Pss")).sum::<u64>();
    }
    Ok(bytes as f64 / MEGABYTE)
}

/// Without a runner, all of them are Postgres's.
fn descendants(server: u32) -> Result<Vec<Stat>> {
    let mut others = Vec::from_iter(all_processes()?.filter_map(|it| it.ok()?.stat().ok()));
    let (mut found, mut parents) = (Vec::new(), vec![server as i32]);
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |other| other.ppid == parent) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    Ok(found)
}
