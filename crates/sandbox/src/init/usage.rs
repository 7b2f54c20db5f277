//! What the processes of this sandbox use, read from `/proc`.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use crate::{Limit, Limits, WRITABLE};

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// Processor time since the start, that of ended processes included.
    pub cpu: Duration,
    threads: u64,
    memory_bytes: u64,
    disk_bytes: u64,
}

impl Usage {
    pub fn measure(limits: &Limits) -> io::Result<Self> {
        let mut usage = Self::default();
        for entry in fs::read_dir("/proc")?.flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok())
            else {
                continue;
            };
            // A process may end at any point of this.
            usage.add_process(&entry.path(), pid == 1);
            if usage.threads > limits.processes.into() {
                break;
            }
        }
        for folder in WRITABLE {
            let disk = rustix::fs::statvfs(folder)?;
            let pages = (disk.f_blocks - disk.f_bfree).max(disk.f_files - disk.f_ffree);
            usage.disk_bytes += pages * disk.f_frsize;
        }
        Ok(usage)
    }

    pub fn exceeded(&self, limits: &Limits) -> Option<Limit> {
        if self.threads > limits.processes.into() || cgroup_refused_a_process() {
            Some(Limit::Processes(limits.processes))
        } else if self.disk_bytes > limits.disk_bytes {
            Some(Limit::Disk(limits.disk_bytes))
        } else if self.memory_bytes > limits.memory_bytes || cgroup_ran_out_of_memory() {
            Some(Limit::Memory(limits.memory_bytes))
        } else {
            None
        }
    }

    fn add_process(&mut self, folder: &Path, is_watchdog: bool) -> Option<()> {
        let stat = read(&folder.join("stat"))?;
        // The name, in brackets, may hold anything. The state, field 3 in proc(5), comes after it.
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let own = if is_watchdog { 0 } else { field(14)? + field(15)? };
        let ticks = own + field(16)? + field(17)?;
        self.cpu += Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
        if !is_watchdog {
            self.threads += field(20)?.max(1);
            // When the main thread has exited, only the others show the memory.
            let by_thread = || {
                let mut threads = fs::read_dir(folder.join("task")).ok()?.flatten();
                threads.find_map(|thread| memory_bytes(&thread.path()))
            };
            self.memory_bytes += memory_bytes(folder).or_else(by_thread)?;
        }
        Some(())
    }
}

fn memory_bytes(process: &Path) -> Option<u64> {
    let status = read(&process.join("status"))?;
    let kinds = ["RssAnon:", "RssShmem:", "VmPTE:", "VmSwap:"];
    kinds.iter().map(|kind| Some(number_after(&status, kind)? << 10)).sum()
}

/// A container sees its own cgroup, in either version's layout. Bubblewrap has no `/sys`.
fn cgroup_counted(files: [&str; 2], event: &str) -> bool {
    let texts = files.iter().filter_map(|file| read(&Path::new("/sys/fs/cgroup").join(file)));
    texts.filter_map(|text| number_after(&text, event)).any(|count| count > 0)
}

fn cgroup_refused_a_process() -> bool {
    cgroup_counted(["pids.events", "pids/pids.events"], "max")
}

fn cgroup_ran_out_of_memory() -> bool {
    cgroup_counted(["memory.events", "memory/memory.oom_control"], "oom_kill")
}

fn number_after(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == label).then(|| words.next()?.parse().ok())?
    })
}

/// A process's name need not be UTF-8.
fn read(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}
