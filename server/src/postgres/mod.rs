//! The Postgres that a server runs for itself when it is given none.
//!
//! It listens only on a socket inside its own 0700 folder. Two file locks in the data folder say who is
//! alive, as process IDs cannot: the server holds `server.lock`, and every Postgres process holds
//! `postgres.lock`, which it inherits as its standard input.

mod owner;
mod process;

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use self::owner::Owner;
use self::process::{Launch, Process};

const USER: &str = "tussock";
/// It only names the socket.
const PORT: u16 = 5432;
const POLL: Duration = Duration::from_millis(25);
/// How long Postgres may take to recover from a crash, or an earlier one to stop.
const PATIENCE: Duration = Duration::from_secs(120);

const SETTINGS: &[&str] = &[
    "listen_addresses=",
    // Postgres works in its folder, whose own path may be too long for a socket's address.
    "unix_socket_directories=/proc/self/cwd",
    "jit=off",
    "log_checkpoints=off",
    "log_min_error_statement=panic",
    "checkpoint_warning=0",
    "max_wal_size=256MB",
    // Traces are added and trimmed all the time.
    "autovacuum_naptime=10s",
];

pub struct PrivatePostgres {
    /// Open for as long as connections are made through it.
    folder: File,
    /// Unless another process runs it.
    own: Option<Supervision>,
}

struct Supervision {
    stop: oneshot::Sender<()>,
    supervisor: JoinHandle<anyhow::Result<()>>,
    server_lock: File,
}

impl PrivatePostgres {
    /// The one of a server that is using that folder.
    pub fn running(data: &Path) -> anyhow::Result<Option<Self>> {
        if let Some(lock) = try_lock(&data.join("server.lock"))? {
            return Ok(lock.unlock().map(|()| None)?);
        }
        Ok(File::open(data.join("postgres"))
            .ok()
            .map(|folder| PrivatePostgres { folder, own: None }))
    }

    pub async fn start(data: &Path) -> anyhow::Result<Self> {
        let data = data.canonicalize()?;
        let server_lock = try_lock(&data.join("server.lock"))?.ok_or_else(|| {
            anyhow!(
                "Another Tussock server is using {}. Stop it, or choose another folder with --data.",
                data.display()
            )
        })?;
        let cluster = Cluster { programs: find_program("initdb")?.with_file_name(""), data };
        if !cluster.folder().exists() {
            cluster.create().await?;
        }
        let mut process = cluster.launch().await?;
        let folder = File::open(cluster.folder())?;

        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Ok(connection) = connect_options(&folder).connect().await {
                connection.close().await?;
                break;
            }
            ensure!(
                Instant::now() < deadline,
                cluster.failure("The private Postgres is not ready")
            );
            tokio::select! {
                _ = process.wait() => bail!(cluster.failure("The private Postgres did not start")),
                () = sleep(POLL) => {}
            }
        }
        let (stop, stopped) = oneshot::channel();
        let supervisor = tokio::spawn(cluster.supervise(process, stopped));
        Ok(PrivatePostgres { folder, own: Some(Supervision { stop, supervisor, server_lock }) })
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        connect_options(&self.folder)
    }

    /// What leads one of Postgres's clients to it, for as long as this lives.
    pub fn client_arguments(&self) -> [String; 4] {
        let host = format!("--host=/proc/{}/fd/{}", std::process::id(), self.folder.as_raw_fd());
        [host, format!("--port={PORT}"), format!("--username={USER}"), "--dbname=postgres".into()]
    }

    pub async fn stop(self) -> anyhow::Result<()> {
        let Some(Supervision { stop, supervisor, server_lock }) = self.own else { return Ok(()) };
        drop(stop);
        supervisor.await??;
        // Closing it is not enough while a child that is being started has a copy.
        Ok(server_lock.unlock()?)
    }
}

fn connect_options(folder: &File) -> PgConnectOptions {
    PgConnectOptions::new_without_pgpass()
        .socket(format!("/proc/self/fd/{}", folder.as_raw_fd()))
        .port(PORT)
        .username(USER)
        .database("postgres")
        .ssl_mode(PgSslMode::Disable)
}

struct Cluster {
    data: PathBuf,
    programs: PathBuf,
}

impl Cluster {
    fn folder(&self) -> PathBuf {
        self.data.join("postgres")
    }

    fn log(&self) -> PathBuf {
        self.data.join("postgres.log")
    }

    /// The folder gets its name last, so that an interrupted `initdb` is simply done again.
    async fn create(&self) -> anyhow::Result<()> {
        let lock = self.wait_for_last_postgres().await?;
        let draft = self.data.join("postgres.new");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        fs::create_dir(&draft)?;
        let arguments = ["--auth=trust", "--encoding=UTF8", "--no-locale", "--username", USER];
        let status = self.spawn("initdb", &draft, arguments, lock).await?.wait().await;
        ensure!(status.is_some_and(|status| status.success()), self.failure("initdb failed"));
        fs::rename(&draft, self.folder())?;
        Ok(File::open(&self.data)?.sync_all()?)
    }

    async fn launch(&self) -> anyhow::Result<Process> {
        let lock = self.wait_for_last_postgres().await?;
        // No Postgres is alive, but after a crash these may name a process ID that is in use again.
        for stale in ["postmaster.pid".to_owned(), format!(".s.PGSQL.{PORT}.lock")] {
            let _ = fs::remove_file(self.folder().join(stale));
        }
        let settings = SETTINGS.iter().map(|setting| format!("--{setting}"));
        self.spawn("postgres", &self.folder(), settings.chain([format!("--port={PORT}")]), lock)
            .await
    }

    async fn spawn(
        &self,
        program: &str,
        folder: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        lock: File,
    ) -> anyhow::Result<Process> {
        let launch = Launch {
            program: self.programs.join(program),
            arguments: arguments.into_iter().map(|argument| argument.as_ref().into()).collect(),
            owner: Owner::take(folder)?,
            folder: folder.to_owned(),
            lock,
            log: File::create(self.log())?,
        };
        launch.spawn().await
    }

    /// The Postgres of a server that was killed is told to stop, but takes a moment to.
    async fn wait_for_last_postgres(&self) -> anyhow::Result<File> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(lock) = try_lock(&self.data.join("postgres.lock"))? {
                return Ok(lock);
            }
            ensure!(
                Instant::now() < deadline,
                "An earlier Postgres still runs in {}. Its process ID is in postmaster.pid there; \
                 stop it and start again.",
                self.folder().display()
            );
            sleep(POLL).await;
        }
    }

    /// Starts Postgres again whenever it ends, until the other end of `stopped` is dropped.
    async fn supervise(
        self,
        mut process: Process,
        mut stopped: oneshot::Receiver<()>,
    ) -> anyhow::Result<()> {
        loop {
            tokio::select! {
                biased;
                _ = &mut stopped => return process.stop().await,
                _ = process.wait() => tracing::error!("{}", self.failure("The private Postgres ended")),
            }
            let again = async {
                loop {
                    sleep(Duration::from_secs(1)).await;
                    match self.launch().await {
                        Ok(process) => break process,
                        Err(error) => tracing::error!("{error:#}"),
                    }
                }
            };
            process = tokio::select! {
                _ = &mut stopped => return Ok(()),
                process = again => process,
            };
        }
    }

    fn failure(&self, what: &str) -> String {
        let log = fs::read(self.log()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(8)..].join("\n");
        format!("{what}. {} ends with:\n{tail}", self.log().display())
    }
}

fn try_lock(path: &Path) -> anyhow::Result<Option<File>> {
    let context = || format!("Cannot lock {}", path.display());
    let file = File::options().create(true).append(true).open(path).with_context(context)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).with_context(context),
    }
}

/// One of Postgres's programs: on `PATH`, or else the newest where Debian puts them.
pub fn find_program(name: &str) -> anyhow::Result<PathBuf> {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut debian: Vec<_> = debian.map(|version| version.path().join("bin")).collect();
    debian.sort();
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .chain(debian.into_iter().rev())
        .find_map(|folder| {
            // Debian's clients are links to one script, which goes by the name that it is called by.
            let found = folder.join(name).canonicalize().ok()?;
            Some(if found.ends_with(name) { found } else { folder.join(name) })
        })
        .with_context(|| format!("Postgres is not installed: `{name}` is not on PATH. Install Postgres 18, or unset TUSSOCK_TOOLCHAIN to have that done."))
}
