//! What a sandboxed program may use.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The limits of one sandbox, for the program and everything that it starts, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Memory in use. Files that are mapped from the image do not count.
    pub memory_bytes: u64,
    /// Processes and threads at one time.
    pub processes: u32,
    /// Files in the writable folders, each counted as at least a page.
    pub disk_bytes: u64,
    /// Bytes written to standard output, and likewise to standard error.
    pub output_bytes: u64,
    /// Time by the clock, from the start.
    pub time: Duration,
    /// The share of processor time, where 100 is one core. It slows a program and never ends it.
    pub cpu_percent: u32,
}

/// The kernel's own caps sit a little above the limits. So a program is seen to pass a limit, which
/// can then be named, and one that is quicker than the watchdog still gets no further than this.
impl Limits {
    pub(crate) fn process_cap(&self) -> u64 {
        u64::from(self.processes) + 16
    }

    pub(crate) fn disk_cap(&self) -> u64 {
        self.disk_bytes.saturating_add(1 << 20)
    }

    /// A cgroup is charged for the writable folders too, since they are in memory.
    pub(crate) fn memory_cap(&self) -> u64 {
        self.memory_bytes.saturating_add(self.disk_cap()).saturating_add(128 << 20)
    }
}

/// A limit that a program passed, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    /// [`Limits::memory_bytes`].
    Memory(u64),
    /// [`Limits::processes`].
    Processes(u32),
    /// [`Limits::disk_bytes`].
    Disk(u64),
    /// [`Limits::output_bytes`].
    Output(u64),
    /// [`Limits::time`].
    Time(Duration),
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Memory(bytes) => write!(formatter, "the memory limit of {}", size(bytes)),
            Self::Processes(count) => {
                write!(formatter, "the limit of {count} processes and threads")
            }
            Self::Disk(bytes) => write!(formatter, "the disk limit of {}", size(bytes)),
            Self::Output(bytes) => write!(formatter, "the output limit of {}", size(bytes)),
            Self::Time(time) => write!(formatter, "the time limit of {} s", time.as_secs_f32()),
        }
    }
}

fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    let exact = units.into_iter().find(|(unit, _)| bytes.is_multiple_of(*unit));
    let (unit, name) = exact.unwrap_or((1, "bytes"));
    format!("{} {name}", bytes / unit)
}
