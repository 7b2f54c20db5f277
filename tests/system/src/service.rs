//! `tussock serve` as a child process, on loopback, with a data folder of its own.

use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;
use tokio::time::timeout;

use crate::{PATIENCE, tussock};

pub const RUNNER_TOKEN: &str = "a-runner-token-that-is-only-for-tests";

/// How long `tussock serve` may take to exit after SIGTERM.
const SHUTDOWN: Duration = Duration::from_secs(30);

/// Dropping it shuts it down.
pub struct Service {
    pub url: String,
    child: Child,
    sandbox: String,
    arguments: Vec<String>,
    data: TempDir,
}

impl Service {
    /// Returns once it is ready.
    pub async fn start(arguments: &[&str]) -> Result<Self> {
        Self::start_in(&std::env::var("TUSSOCK_SANDBOX").unwrap_or_default(), arguments).await
    }

    /// `sandbox` is a value of `TUSSOCK_SANDBOX`.
    pub async fn start_in(sandbox: &str, arguments: &[&str]) -> Result<Self> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.to_owned()).collect();
        let data = tempfile::tempdir()?;
        let child = spawn(data.path(), "0", sandbox, &arguments)?;
        let mut service =
            Service { url: String::new(), child, sandbox: sandbox.to_owned(), arguments, data };
        service.await_ready().await?;
        Ok(service)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn data(&self) -> &Path {
        self.data.path()
    }

    /// Removes its data, and gives it an empty folder for its next start.
    pub fn lose_data(&mut self) -> Result<()> {
        self.terminate()?;
        self.data = tempfile::tempdir()?;
        Ok(())
    }

    /// Ends it with SIGKILL.
    pub fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        Ok(self.child.wait().map(drop)?)
    }

    pub fn terminate(&mut self) -> Result<ExitStatus> {
        terminate(&mut self.child)
    }

    /// Starts it again, with the same data and on the same port.
    pub async fn restart(&mut self) -> Result<()> {
        let (_, port) = self.url.rsplit_once(':').context("the URL has no port")?;
        self.child = spawn(self.data.path(), port, &self.sandbox, &self.arguments)?;
        self.await_ready().await
    }

    /// Shuts it down, and starts it again as a process that only serves.
    pub async fn restart_without_runner(&mut self) -> Result<()> {
        self.terminate()?;
        self.arguments.push("--no-runner".to_owned());
        self.restart().await
    }

    async fn await_ready(&mut self) -> Result<()> {
        let output = ChildStdout::from_std(self.child.stdout.take().context("stdout is piped")?)?;
        let line = timeout(PATIENCE, BufReader::new(output).lines().next_line()).await??;
        let url = line.as_deref().and_then(|line| line.strip_prefix("Tussock is ready at "));
        self.url = url.with_context(|| format!("`tussock serve` printed {line:?}"))?.to_owned();
        Ok(())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.terminate();
    }
}

fn spawn(data: &Path, port: &str, sandbox: &str, arguments: &[String]) -> Result<Child> {
    let mut command = tussock();
    command.args(["serve", "--port", port, "--data"]).arg(data).args(arguments);
    command.env("TUSSOCK_RUNNER_TOKEN", RUNNER_TOKEN).env("TUSSOCK_LOG", "error");
    command.env("TUSSOCK_SANDBOX", sandbox);
    command.env_remove("DATABASE_URL").env_remove("TUSSOCK_PUBLIC_URL").env_remove("TUSSOCK_WEB");
    Ok(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?)
}

/// Sends SIGTERM, and fails if the child has to be killed 30 s later.
pub fn terminate(child: &mut Child) -> Result<ExitStatus> {
    if child.try_wait()?.is_none() {
        kill_process(Pid::from_child(child), Signal::TERM)?;
    }
    let start = Instant::now();
    while start.elapsed() < SHUTDOWN {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill()?;
    child.wait()?;
    bail!("it was still running {} s after SIGTERM", SHUTDOWN.as_secs())
}
