//! One of Postgres's programs as a child that never outlives the server.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::owner::Owner;

/// Postgres's "fast" shutdown: it ends sessions, writes a checkpoint and exits.
const STOP: Signal = Signal::INT;
/// Its "immediate" shutdown, after which the next start replays the log.
const ABORT: Signal = Signal::QUIT;

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The cluster's folder.
    pub folder: PathBuf,
    pub owner: Option<Owner>,
    pub lock: File,
    pub log: File,
}

impl Launch {
    /// The child gets a thread for its whole life, because the kernel sends the death signal when the
    /// parent *thread* ends, and because the thread may need a mount namespace of its own.
    pub async fn spawn(self) -> anyhow::Result<Process> {
        let (started, start) = oneshot::channel();
        std::thread::Builder::new().name("postgres".into()).spawn(move || {
            let (ended, status) = watch::channel(None);
            match self.start() {
                Ok(mut child) => {
                    drop(started.send(Ok(Process { id: Pid::from_child(&child), status })));
                    ended.send_replace(child.wait().ok());
                }
                Err(error) => drop(started.send(Err(error))),
            }
        })?;
        start.await?
    }

    fn start(self) -> anyhow::Result<Child> {
        let mut command = Command::new(&self.program);
        command.arg("-D").arg(&self.folder).args(&self.arguments).current_dir("/");
        command.env_clear().env("PATH", "/usr/bin:/bin").env("TZ", "UTC");
        command.stdin(self.lock).stdout(self.log.try_clone()?).stderr(self.log);
        // Ctrl-C must reach the server alone, which stops Postgres last.
        command.process_group(0);
        if let Some(owner) = self.owner {
            let installation = self.program.ancestors().nth(2).unwrap_or(&self.program);
            owner.open_the_way(&[installation, &self.folder])?;
            command.uid(owner.user).gid(owner.group);
        }
        let server = rustix::process::getpid();
        let stop_with_the_server = move || {
            set_parent_process_death_signal(Some(STOP))?;
            let orphaned = rustix::process::getppid() != Some(server);
            if orphaned { Err(rustix::io::Errno::SRCH.into()) } else { Ok(()) }
        };
        #[allow(unsafe_code)]
        // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
        unsafe {
            command.pre_exec(stop_with_the_server)
        };
        command.spawn().with_context(|| format!("Cannot run {}", self.program.display()))
    }
}

/// Dropping it asks the child to stop.
pub struct Process {
    id: Pid,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl Process {
    pub async fn wait(&mut self) -> Option<ExitStatus> {
        self.status.wait_for(Option::is_some).await.ok().and_then(|status| *status)
    }

    pub async fn stop(mut self) -> anyhow::Result<()> {
        self.signal(STOP);
        if timeout(Duration::from_secs(10), self.wait()).await.is_err() {
            self.signal(ABORT);
            let ended = timeout(Duration::from_secs(6), self.wait()).await.is_ok();
            ensure!(ended, "The private Postgres, process {}, did not stop.", self.id);
        }
        Ok(())
    }

    fn signal(&self, signal: Signal) {
        if self.status.borrow().is_none() {
            // It fails only if the child has just ended.
            let _ = kill_process(self.id, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(STOP);
    }
}
