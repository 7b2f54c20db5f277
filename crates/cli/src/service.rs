//! `tussock serve` and `tussock runner`, which run until they are told to stop.

use std::io::{self, ErrorKind, IsTerminal};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::{env, thread};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;
use tussock_server::Server;

use crate::failure::Failure;
use crate::installation::{self, Data};
use crate::setup::Need;
use crate::{build, output};

const USUAL_LOG: &str = "warn,tussock=info";

#[derive(clap::Args)]
pub struct ServeArguments {
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    #[command(flatten)]
    data: Data,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The folder of the built web app [default: the one that was installed]
    #[arg(long, value_name = "DIR", env = "TUSSOCK_WEB")]
    web: Option<PathBuf>,
    /// Leave builds and boards to `tussock runner`
    #[arg(long)]
    no_runner: bool,
    #[command(flatten)]
    capacity: Capacity,
}

impl ServeArguments {
    pub fn needs(&self) -> Vec<Need> {
        let (toolchain, web) =
            ((!self.no_runner).then_some(Need::Toolchain), self.web.is_none().then_some(Need::Web));
        [installation::postgres(), toolchain, web].into_iter().flatten().collect()
    }
}

#[derive(clap::Args)]
pub struct RunnerArguments {
    /// The server to work for, such as https://tussock.example
    #[arg(long, value_name = "URL", env = "TUSSOCK_SERVER")]
    server: String,
    #[command(flatten)]
    capacity: Capacity,
}

#[derive(clap::Args)]
struct Capacity {
    /// How many builds the runner does at once [default: one for each core, from 2 to 8]
    #[arg(long, value_name = "N", env = "TUSSOCK_RUNNER_BUILDS", value_parser = clap::value_parser!(u32).range(1..=64))]
    builds: Option<u32>,
    /// How many virtual boards the runner holds at once
    #[arg(long, value_name = "N", env = "TUSSOCK_RUNNER_BOARDS", default_value_t = 64)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1024))]
    boards: u32,
    /// How many projects have a rust-analyzer at once; the others get the index of the API [default: one for each core, from 2 to 8]
    #[arg(long, value_name = "N", env = "TUSSOCK_RUNNER_ANALYZERS")]
    #[arg(value_parser = clap::value_parser!(u32).range(0..=256))]
    analyzers: Option<u32>,
}

impl Capacity {
    fn config(&self, server: String, token: String) -> tussock_runner::Config {
        // With two, one build that hangs does not hold up everyone else's.
        let cores = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
        let builds = self.builds.unwrap_or(cores as u32);
        let analyzers = self.analyzers.unwrap_or(cores as u32);
        tussock_runner::Config { server, token, builds, boards: self.boards, analyzers }
    }
}

pub async fn serve(arguments: ServeArguments) -> Result<(), Failure> {
    let shutdown = start_service()?;
    let mut config = arguments.data.config()?;
    config.address = SocketAddr::new(arguments.bind, arguments.port);
    config.web = arguments.web;

    let connect = async { if arguments.no_runner { None } else { Some(build::connect().await) } };
    let Some(tools) = shutdown.run_until_cancelled(connect).await else { return Ok(()) };
    let tools = tools.transpose()?;
    // This is never cancelled, so that a Postgres which it has started is always stopped.
    let server = Server::start(config).await.map_err(failure_to_start)?;
    // A service goes on even if nobody reads its output.
    let announce = || drop(output::print(&format!("Tussock is ready at {}\n", server.url())));
    let outcome = match tools {
        Some((toolchain, sandbox)) => {
            let config = arguments.capacity.config(server.url(), server.runner_token().into());
            let ready = async {
                server.runner_ready().await;
                announce();
                std::future::pending().await
            };
            tokio::select! {
                ended = tussock_runner::run(config, toolchain, sandbox, shutdown) => ended,
                never = ready => never,
            }
        }
        None => {
            announce();
            shutdown.cancelled().await;
            Ok(())
        }
    };
    server.shutdown().await.map_err(Failure::ours)?;
    outcome.map_err(Failure::ours)
}

pub async fn runner(arguments: RunnerArguments) -> Result<(), Failure> {
    let shutdown = start_service()?;
    let token = tussock_server::variable("TUSSOCK_RUNNER_TOKEN").map_err(Failure::input)?;
    let missing = "TUSSOCK_RUNNER_TOKEN is not set. Set it to the same secret as for the server.";
    let config = arguments.capacity.config(arguments.server, token.ok_or(Failure::input(missing))?);
    let Some(tools) = shutdown.run_until_cancelled(build::connect()).await else { return Ok(()) };
    let (toolchain, sandbox) = tools?;
    tracing::info!("Working for {} in {}", config.server, sandbox.kind());
    tussock_runner::run(config, toolchain, sandbox, shutdown).await.map_err(Failure::input)
}

/// Starts logging. The token is cancelled by a request to stop.
fn start_service() -> Result<CancellationToken, Failure> {
    let filter = env::var("TUSSOCK_LOG").ok().filter(|filter| !filter.is_empty());
    let filter = EnvFilter::try_new(filter.as_deref().unwrap_or(USUAL_LOG)).map_err(|error| {
        Failure::Input(format!("TUSSOCK_LOG cannot be read ({error}). An example is {USUAL_LOG}."))
    })?;
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    let logger = logger.log_internal_errors(false);
    match env::var("TUSSOCK_LOG_FORMAT").unwrap_or_default().as_str() {
        "" | "text" => logger.with_ansi(io::stderr().is_terminal()).init(),
        "json" => logger.json().flatten_event(true).init(),
        other => {
            return Err(Failure::Input(format!(
                "TUSSOCK_LOG_FORMAT is `{other}`. Give text or json."
            )));
        }
    }

    let shutdown = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, shutdown) = (signal(kind).map_err(Failure::ours)?, shutdown.clone());
        tokio::spawn(async move {
            signal.recv().await;
            shutdown.cancel();
        });
    }
    Ok(shutdown)
}

/// A port or a folder that cannot be used is the caller's to change.
fn failure_to_start(error: anyhow::Error) -> Failure {
    match error.root_cause().downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(
            ErrorKind::AddrInUse
            | ErrorKind::AddrNotAvailable
            | ErrorKind::PermissionDenied
            | ErrorKind::AlreadyExists
            | ErrorKind::NotADirectory
            | ErrorKind::ReadOnlyFilesystem,
        ) => Failure::input(error),
        _ => Failure::ours(error),
    }
}
