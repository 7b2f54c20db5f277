//! What the whole-system tests and the benchmarks share: the `tussock` command, a service started
//! with it, a client of that service, and simulated boards for it.

mod client;
pub mod flashing;
pub mod operator;
mod service;
pub mod swarm;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use client::{Client, Stream};
pub use service::{RUNNER_TOKEN, Service, terminate};

/// How long anything may take before it counts as hung. It is no measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The `tussock` command that was built beside this program.
pub fn tussock() -> std::process::Command {
    beside("tussock")
}

/// Any other.
pub fn beside(name: &str) -> std::process::Command {
    let this = std::env::current_exe().expect("this program has a path");
    let mut beside = this.ancestors().skip(1).take(2).map(|folder| folder.join(name));
    let found = beside.find(|path| path.is_file());
    std::process::Command::new(
        found.unwrap_or_else(|| panic!("{name} is not built; run `./dev test`")),
    )
}
