//! Starting and stopping the service.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::SetOnce;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::accounts::{Meters, cookie_name, secret};
use crate::agents::{Ledger, Library};
use crate::app::{App, Shared};
use crate::artifacts::Artifacts;
use crate::database::Database;
use crate::hub::Hub;
use crate::metrics::{self, Metrics};
use crate::vault::Vault;
use crate::{Config, administration, fleet, http, upkeep};

/// How long requests that are under way may take to finish.
const DRAIN: Duration = Duration::from_secs(3);

/// The running service. Dropping it stops it abruptly, which loses nothing that was acknowledged.
pub struct Server {
    app: App,
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    tasks: JoinSet<()>,
    database: Option<Database>,
}

impl Server {
    /// Binds the address, brings the database up to date and starts serving in the background.
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        let config = config.checked()?;
        let listener = TcpListener::bind(config.address).await.with_context(|| {
            format!("Cannot listen on {}. Choose another with --port or --bind", config.address)
        })?;
        let address = listener.local_addr()?;
        let metrics_listener = match config.metrics_address {
            Some(address) => Some(TcpListener::bind(address).await.with_context(|| {
                format!("Cannot listen on {address}. Choose another TUSSOCK_METRICS_ADDRESS")
            })?),
            None => None,
        };
        let metrics_address = metrics_listener.as_ref().map(TcpListener::local_addr).transpose()?;
        let artifacts = Artifacts::open(&config).await?;
        let database = Database::open(&config).await?;
        database.upgrade().await?;
        let db = database.pool.clone();
        artifacts.require_plausible(&db).await?;
        let vault = Vault::open(&db, &config).await?;
        if let Some(password) = config.admin_password.clone() {
            let made = administration::ensure_administrator(&db, password).await;
            made.map_err(|error| {
                anyhow!("Cannot make the first administrator. {}", error.message())
            })?;
        }
        let notices = Hub::listen(&db).await?;

        let app = Arc::new(Shared {
            runner_token: config.runner_token.clone().unwrap_or_else(secret::generate),
            cookie_name: cookie_name(&db).await?,
            config,
            db,
            artifacts,
            vault,
            metrics: Metrics::default(),
            hub: Hub::new(),
            ledger: Ledger::new(),
            library: Library::default(),
            meters: Meters::default(),
            askers: Default::default(),
            queues: Default::default(),
            first_claim: SetOnce::new(),
            first_agent: SetOnce::new(),
            closing: CancellationToken::new(),
        });
        let mut tasks = JoinSet::new();
        tasks.spawn(serve(app.clone(), listener));
        if let Some(listener) = metrics_listener {
            tasks.spawn(metrics::serve(app.clone(), listener));
        }
        tasks.spawn({
            let app = app.clone();
            async move {
                let work = async {
                    tokio::join!(
                        app.hub.run(&app.db, notices),
                        app.ledger.run(&app.db),
                        fleet::engine::run(&app),
                        upkeep::run(&app)
                    )
                };
                app.closing.run_until_cancelled(work).await;
            }
        });
        Ok(Server { app, address, metrics_address, tasks, database: Some(database) })
    }

    /// The address that is bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The one that is bound for the metrics.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Where a program on this machine reaches the server, with no slash at the end.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}", SocketAddr::new(ip, self.address.port()))
    }

    /// What runners and agents must present.
    pub fn runner_token(&self) -> &str {
        &self.app.runner_token
    }

    /// Waits until a runner has asked this server for a build and an agent has said hello to it.
    pub async fn runner_ready(&self) {
        self.app.first_claim.wait().await;
        self.app.first_agent.wait().await;
    }

    /// Ends streams, lets other requests finish and stops the private Postgres.
    pub async fn shutdown(mut self) -> anyhow::Result<()> {
        self.app.closing.cancel();
        let drained = async { while self.tasks.join_next().await.is_some() {} };
        if timeout(DRAIN, drained).await.is_err() {
            tracing::warn!("stopping with requests still open");
        }
        self.database.take().expect("it stops once").close().await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.app.closing.cancel();
    }
}

async fn serve(app: App, listener: TcpListener) {
    // Nagle's algorithm would hold a stream's small messages back. Failing to turn it off only slows them.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let closing = app.closing.clone().cancelled_owned();
    let service = http::router(app).into_make_service_with_connect_info::<SocketAddr>();
    if let Err(error) = axum::serve(listener, service).with_graceful_shutdown(closing).await {
        tracing::error!("stopped serving: {error}");
    }
}
