//! The loaded tasks of a build, and how they differ from a board's.

use bytes::Bytes;
use tussock_api::deploy::Change;
use tussock_api::event::{Activity, DeployStep, LoadedTask};
use tussock_update::host::{Bundle, hash};
use tussock_wire::package::{Header, Kind};

use crate::error::{Error, Result};

pub struct Task {
    pub name: String,
    pub hash: String,
    pub package: Vec<u8>,
}

impl Task {
    pub fn is_handler(&self) -> bool {
        Header::parse(&self.package).is_ok_and(|header| header.fields.kind == Kind::Handler as u32)
    }
}

pub fn tasks(build: &Bytes) -> Result<Vec<Task>> {
    let read = |package: &[u8]| {
        let name = String::from_utf8_lossy(Header::parse(package)?.name).into_owned();
        Ok(Task { name, hash: hex::encode(hash(package)), package: package.to_vec() })
    };
    let tasks =
        Bundle::parse(build).and_then(|bundle| bundle.packages().into_iter().map(read).collect());
    tasks.map_err(|_| Error::invalid("The build's tasks are damaged. Build the project again."))
}

/// The names of those that are stopped on the board, and stay the same.
pub fn still_stopped(tasks: &[Task], loaded: &[LoadedTask]) -> Vec<String> {
    let is_kept = |old: &&LoadedTask| tasks.iter().any(|task| task.hash == old.hash);
    loaded
        .iter()
        .filter(|old| old.activity == Activity::Stopped)
        .filter(is_kept)
        .map(|old| old.name.clone())
        .collect()
}

pub fn changes(tasks: &[Task], stopped: &[String], loaded: &[LoadedTask]) -> Vec<Change> {
    let step = |task: &Task| {
        let old = loaded.iter().find(|old| old.name == task.name);
        match (
            old.map(|old| (old.hash == task.hash, old.activity == Activity::Stopped)),
            stopped.contains(&task.name),
        ) {
            (Some((true, was_stopped)), stops) if was_stopped == stops => None,
            (_, true) => Some(DeployStep::Stopped),
            (Some((false, _)), _) => Some(DeployStep::Replaced),
            _ => Some(DeployStep::Added),
        }
    };
    let changed = tasks.iter().filter_map(|task| Some((&task.name, step(task)?)));
    let removed = loaded.iter().filter(|old| tasks.iter().all(|task| task.name != old.name));
    let all = changed.chain(removed.map(|old| (&old.name, DeployStep::Removed)));
    all.map(|(name, step)| Change { name: name.clone(), step }).collect()
}
