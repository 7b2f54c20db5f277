//! Installing and running the service: archives, Compose, replicas, Kubernetes and backups.

mod backup;
mod chart;
mod cluster;
mod compose;
mod faults;
mod install;
mod visitor;

use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tussock_system::repository;

use crate::project::run;

/// One of the programs of `tests/system/environment.yml`.
fn program(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("TUSSOCK_SERVERS").expect("`./dev test` installs the servers"))
        .join(name)
}

/// An address of the loopback that no other test has, so that every port is free.
fn own_loopback() -> Ipv4Addr {
    Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255))
}

/// Packs a release, unpacks it in that folder, and gives its top.
fn unpack_release(folder: &Path, has_layers: bool) -> PathBuf {
    let mut package = Command::new(repository().join("scripts/package.sh"));
    let archive = run(package.arg(folder).args((!has_layers).then_some("--bare"))).expect(0).stdout;
    run(Command::new("tar").arg("-xf").arg(archive.trim()).current_dir(folder)).expect(0);
    archive.trim().trim_end_matches(".tar.gz").into()
}

/// A server, which is killed when this is dropped.
struct Daemon {
    command: Command,
    child: Child,
    log: PathBuf,
}

impl Daemon {
    fn start(mut command: Command, log: PathBuf) -> Self {
        let file = std::fs::File::create(&log).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .process_group(0);
        Daemon { child: command.spawn().unwrap(), command, log }
    }

    fn kill(&mut self) {
        if self.is_running() {
            kill_process_group(Pid::from_child(&self.child), Signal::KILL).unwrap();
            self.child.wait().unwrap();
        }
    }

    fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Starts it again if it has ended, as a supervisor would.
    fn revive(&mut self) {
        if !self.is_running() {
            self.child = self.command.spawn().unwrap();
        }
    }

    fn said(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let said = self.said();
            let last = Vec::from_iter(said.lines().rev().take(12));
            last.iter()
                .rev()
                .for_each(|line| eprintln!("{}: {line}", self.log.file_name().unwrap().display()));
        }
    }
}
