//! How a server is set up. `docs/configuration.md` lists the variables.

mod school;
mod variables;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{anyhow, bail, ensure};
use axum::http::Uri;
use reqwest::Url;
use tussock_api::administration::{MAX_QUOTA, Quotas};

pub use self::school::SchoolProvider;
pub use self::variables::variable;
use self::variables::{number, parsed};
use crate::accounts::{SESSION_IDLE_DAYS, password};

const SHORTEST_RUNNER_TOKEN: usize = 16;
const SHORTEST_SECRET_KEY: usize = 32;

/// A server's settings.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Where to listen. Port 0 picks a free one.
    pub address: SocketAddr,
    /// The folder for firmware and the private Postgres. It is made if it is missing.
    pub data: PathBuf,
    /// The built web app. Without it only the API is served.
    pub web: Option<PathBuf>,
    /// Without it the server runs a private Postgres.
    pub database_url: Option<String>,
    /// What runners and agents present. Without it the server makes one up.
    pub runner_token: Option<String>,
    /// The address that browsers use, where a proxy makes it differ from the request's `Host`.
    pub public_url: Option<String>,
    /// How long a virtual board runs with nobody following it.
    pub board_idle: Duration,
    /// How long a board's updates are kept for slow viewers, beyond the size that is always kept.
    pub trace_grace: Duration,
    /// Whether webhooks may be at private, loopback and other addresses that are not on the internet.
    pub private_webhooks: bool,
    /// Where people can sign in with their school's account. It needs `public_url`.
    pub school: Option<SchoolProvider>,
    /// The most that one server opens.
    pub database_connections: u32,
    /// Such as `s3://bucket/prefix`. Without it, firmware is kept in `data`.
    pub s3_url: Option<String>,
    /// What signing keys are encrypted with. Without it, one is kept in `data`.
    pub secret_key: Option<String>,
    /// The one that `secret_key` replaces.
    pub old_secret_key: Option<String>,
    /// The code that gives up signing keys whose secret key is lost.
    pub discard_keys: Option<String>,
    /// For the account `admin`, which is made while there is no administrator.
    pub admin_password: Option<String>,
    /// Whether anyone may sign up, or start as a guest.
    pub is_open: bool,
    /// How many proxies in front of the server add to `X-Forwarded-For`.
    pub proxies: u32,
    /// Where Prometheus reads the metrics.
    pub metrics_address: Option<SocketAddr>,
    /// Those of an account that has none of its own.
    pub quotas: Quotas,
    /// How long a guest lasts without a visit.
    pub guest_days: u32,
    /// How long a build is kept that nothing needs.
    pub build_days: u32,
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

impl Config {
    /// The defaults: a free port on loopback and a private Postgres in `data`.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Config {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            data: data.into(),
            web: None,
            database_url: None,
            runner_token: None,
            public_url: None,
            board_idle: Duration::from_secs(300),
            trace_grace: Duration::from_secs(15),
            private_webhooks: false,
            school: None,
            database_connections: 20,
            s3_url: None,
            secret_key: None,
            old_secret_key: None,
            discard_keys: None,
            admin_password: None,
            is_open: true,
            proxies: 0,
            metrics_address: None,
            quotas: Quotas { storage_mib: 1024, builds_per_day: 5000 },
            guest_days: SESSION_IDLE_DAYS as u32,
            build_days: 30,
        }
    }

    /// The defaults, changed by the environment.
    pub fn from_env(data: impl Into<PathBuf>) -> anyhow::Result<Self> {
        let usual = Config::new(data);
        let idle = number("TUSSOCK_BOARD_IDLE_SECONDS", 1, u32::MAX)?;
        let config = Config {
            database_url: variable("DATABASE_URL")?,
            runner_token: variable("TUSSOCK_RUNNER_TOKEN")?,
            public_url: variable("TUSSOCK_PUBLIC_URL")?,
            board_idle: idle
                .map_or(usual.board_idle, |seconds| Duration::from_secs(seconds.into())),
            private_webhooks: parsed("TUSSOCK_PRIVATE_WEBHOOKS", "true or false")?.unwrap_or(false),
            school: SchoolProvider::from_env()?,
            database_connections: number("TUSSOCK_DATABASE_CONNECTIONS", 10, 1000)?
                .unwrap_or(usual.database_connections),
            s3_url: variable("TUSSOCK_S3_URL")?,
            secret_key: variable("TUSSOCK_SECRET_KEY")?,
            old_secret_key: variable("TUSSOCK_OLD_SECRET_KEY")?,
            discard_keys: variable("TUSSOCK_DISCARD_KEYS")?,
            admin_password: variable("TUSSOCK_ADMIN_PASSWORD")?,
            is_open: match variable("TUSSOCK_SIGN_UP")?.as_deref() {
                None | Some("open") => true,
                Some("closed") => false,
                Some(text) => bail!("TUSSOCK_SIGN_UP is `{text}`. Give open or closed."),
            },
            proxies: number("TUSSOCK_PROXIES", 0, 8)?.unwrap_or(usual.proxies),
            metrics_address: parsed(
                "TUSSOCK_METRICS_ADDRESS",
                "an address and a port, such as 127.0.0.1:9090",
            )?,
            quotas: Quotas {
                storage_mib: number("TUSSOCK_STORAGE_MIB", 1, MAX_QUOTA)?
                    .unwrap_or(usual.quotas.storage_mib),
                builds_per_day: number("TUSSOCK_BUILDS_PER_DAY", 1, MAX_QUOTA)?
                    .unwrap_or(usual.quotas.builds_per_day),
            },
            guest_days: number("TUSSOCK_GUEST_DAYS", 1, usual.guest_days)?
                .unwrap_or(usual.guest_days),
            build_days: number("TUSSOCK_BUILD_DAYS", 1, 36_500)?.unwrap_or(usual.build_days),
            ..usual
        };
        config.checked()
    }

    /// Whether it names a database, or its folder has a private one.
    pub fn has_database(&self) -> bool {
        self.database_url.is_some() || self.data.join("postgres").exists()
    }

    /// Refuses settings that cannot work, and writes `public_url` as a browser writes an origin.
    pub(crate) fn checked(mut self) -> anyhow::Result<Self> {
        self.database_url.as_deref().map(crate::database::read_url).transpose()?;
        if let Some(token) = &self.runner_token {
            ensure!(
                token.len() >= SHORTEST_RUNNER_TOKEN && token.bytes().all(|b| b.is_ascii_graphic()),
                "TUSSOCK_RUNNER_TOKEN must be {SHORTEST_RUNNER_TOKEN} or more ASCII characters with \
                 no spaces. `openssl rand -hex 32` makes one."
            );
        }
        ensure!(
            self.secret_key.as_ref().is_none_or(|key| key.len() >= SHORTEST_SECRET_KEY),
            "TUSSOCK_SECRET_KEY must have {SHORTEST_SECRET_KEY} characters or more. `openssl rand -hex 32` makes one."
        );
        if let Some(password) = &self.admin_password {
            password::check(password)
                .map_err(|error| anyhow!("TUSSOCK_ADMIN_PASSWORD: {}", error.message()))?;
        }
        if let Some(url) = &mut self.public_url {
            let origin = url.trim_end_matches('/').to_ascii_lowercase();
            let is_origin = |uri: Uri| {
                matches!(uri.scheme_str(), Some("http" | "https"))
                    && uri.path() == "/"
                    && uri.query().is_none()
            };
            ensure!(
                origin.parse().is_ok_and(is_origin),
                "TUSSOCK_PUBLIC_URL is `{url}`. Give a scheme and a host with no path, such as \
                 https://tussock.example.org."
            );
            *url = origin;
        }
        if let Some(school) = &self.school {
            school.check()?;
            ensure!(
                self.public_url.is_some(),
                "A school's sign-in needs TUSSOCK_PUBLIC_URL, since the provider sends browsers back there."
            );
        }
        if let Some(web) = &self.web {
            ensure!(
                web.join("index.html").is_file(),
                "{} holds no index.html. Build the web app, or name its folder with --web.",
                web.display()
            );
        }
        Ok(self)
    }
}
