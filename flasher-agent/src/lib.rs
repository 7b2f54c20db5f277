//! Serves the boards that are plugged into this computer to a Tussock server. It dials out, and opens no port.
//! As a gateway it serves boards that call it instead, at one port of UDP.

mod debug_probe;
mod doctor;
mod gateway;
mod host;
mod pairing;
mod serial;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Parser;
use probe_rs::probe::list::Lister;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

pub use self::debug_probe::DebugProbe;
pub use self::host::SystemClock;
use self::pairing::Pairing;

/// Where probes come from. Each thread makes a lister of its own.
pub type Listers = fn() -> Lister;

const UDEV_RULES: &str = include_str!("../packaging/69-tussock.rules");
const SYSTEMD_UNIT: &str = include_str!("../packaging/tussock-agent.service");

/// Serves the boards that are plugged into this computer to a Tussock server
#[derive(Parser)]
#[command(name = "tussock-agent", version)]
struct Arguments {
    /// The file that keeps the pairing [default: tussock/agent.json in your configuration folder]
    #[arg(long, global = true, value_name = "FILE", env = "TUSSOCK_AGENT_CONFIG")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Pair with a workspace, by the code that its page shows
    Pair {
        /// The server's address, such as https://tussock.example
        server: String,
        /// Such as K7QM-4XTD
        #[arg(required = true)]
        code: Vec<String>,
        /// What the page calls this agent [default: this computer's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// Serve boards until it is stopped
    Run(Choice),
    /// Serve the boards that call over the network, until it is stopped
    Gateway {
        /// The address and the UDP port to listen at, such as [::]:8877 for every address
        #[arg(long, value_name = "ADDRESS", default_value_t = ([127, 0, 0, 1], tussock_wire::GATEWAY_PORT).into())]
        listen: SocketAddr,
    },
    /// Check the pairing, the network and each probe, and say what to do about any that fails
    Doctor(Choice),
    /// Print the udev rules that let users open probes on Linux
    UdevRules,
    /// Print a systemd unit that keeps the agent running
    SystemdUnit,
}

/// Which boards to serve.
#[derive(Clone, clap::Args)]
struct Choice {
    /// Only the probe with this serial number. May be given several times [default: every probe]
    #[arg(long = "probe", value_name = "SERIAL")]
    probes: Vec<String>,
    /// Also the board on this serial port, which can be followed and updated but not flashed. May be given several times
    #[arg(long = "serial", value_name = "PORT")]
    ports: Vec<String>,
}

/// The whole command. Status 1 is for whatever its user can put right.
pub fn main(listers: Listers) -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => {
            return error
                .print()
                .map_or(ExitCode::FAILURE, |()| u8::from(error.use_stderr()).into());
        }
    };
    let filter =
        EnvFilter::try_from_env("TUSSOCK_LOG").unwrap_or_else(|_| "off,tussock=info".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .with_target(false)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime
        .context("Cannot start")
        .and_then(|runtime| runtime.block_on(obey(arguments, listers)))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", harmless(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn obey(Arguments { config, command }: Arguments, listers: Listers) -> Result<()> {
    let path = || {
        config
            .or_else(|| Some(dirs::config_dir()?.join("tussock/agent.json")))
            .context("You have no configuration folder. Give --config.")
    };
    match command {
        Command::Pair { server, code, name } => {
            pairing::pair(&path()?, &server, &code.concat(), name).await?
        }
        Command::Run(choice) => {
            run(&Pairing::read(&path()?)?, host::Boards::start(choice, listers)).await?
        }
        Command::Gateway { listen } => {
            run(&Pairing::read(&path()?)?, gateway::Gateway::listen(listen).await?).await?
        }
        Command::Doctor(choice) => doctor::examine(&path()?, &choice, listers).await?,
        Command::UdevRules => print!("{UDEV_RULES}"),
        Command::SystemdUnit => print!(
            "{}",
            SYSTEMD_UNIT.replace(
                "/usr/local/bin/tussock-agent",
                &format!("{:?}", std::env::current_exe()?)
            )
        ),
    }
    Ok(())
}

async fn run(pairing: &Pairing, mut boards: impl tussock_uplink::Host) -> Result<()> {
    let (client, shutdown) = (pairing.client()?, CancellationToken::new());
    let signal = async {
        stopped().await;
        shutdown.cancel();
        std::future::pending().await
    };
    tracing::info!("Serving boards to {}", pairing.server);
    tokio::select! {
        never = signal => never,
        ended = tussock_uplink::serve(&client, &mut boards, &shutdown) => match ended {
            Err(tussock_uplink::Error::Refused) => bail!("{}", pairing::REVOKED),
            ended => Ok(ended?),
        },
    }
}

async fn stopped() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    tokio::signal::ctrl_c().await.ok();
}

/// What a device or a server says stays text on a terminal.
fn harmless(text: &str) -> String {
    text.replace(|it: char| it.is_control() && it != '\n', " ")
}
