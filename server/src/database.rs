//! Reaches Postgres, be it the private one or another, for a server or for a command beside it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use sqlx::PgPool;
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use tokio::process::Command;

use crate::Config;
use crate::postgres::{self, PrivatePostgres};

pub static MIGRATIONS: Migrator = sqlx::migrate!();
/// What Postgres calls a server's connections.
pub const SERVER: &str = "tussock server";
const COMMAND: &str = "tussock command";
/// A machine that is lost closes no socket, and Postgres would keep its locks for hours. A request that is dropped during
/// its commit is also rolled back, which does nothing and is not worth a warning.
const SETTINGS: &str = "
    set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3;
    set tcp_user_timeout = 30000; set client_min_messages = error";

pub struct Database {
    pub pool: PgPool,
    source: Source,
}

enum Source {
    Url(String),
    Private(PrivatePostgres),
}

/// No error repeats the password.
pub fn read_url(url: &str) -> Result<PgConnectOptions> {
    let remedy = "Write it as postgres://USER:PASSWORD@HOST:PORT/NAME, with any / ? or # in the password as %2F %3F or %23.";
    ensure!(url.starts_with("postgres"), "DATABASE_URL is not a postgres:// URL. {remedy}");
    url.parse().map_err(|cause| anyhow!("DATABASE_URL cannot be read ({cause}). {remedy}"))
}

impl Database {
    pub async fn open(config: &Config) -> Result<Self> {
        Self::connect(config, SERVER).await
    }

    /// For a command, which uses a running server's private Postgres if there is one.
    pub async fn visit(config: &Config) -> Result<Self> {
        Self::connect(config, COMMAND).await
    }

    async fn connect(config: &Config, who: &str) -> Result<Self> {
        let (options, source) = match &config.database_url {
            Some(url) => (read_url(url)?, Source::Url(url.clone())),
            None => {
                std::fs::create_dir_all(&config.data).with_context(|| {
                    format!(
                        "Cannot keep data in {}. Choose another with --data",
                        config.data.display()
                    )
                })?;
                let running =
                    if who == COMMAND { PrivatePostgres::running(&config.data)? } else { None };
                let postgres = match running {
                    Some(postgres) => postgres,
                    None => PrivatePostgres::start(&config.data).await?,
                };
                (postgres.connect_options(), Source::Private(postgres))
            }
        };
        let place = format!("{}:{}", options.get_host(), options.get_port());
        let pool = PgPoolOptions::new()
            .max_connections(config.database_connections)
            .acquire_timeout(Duration::from_secs(10))
            .after_connect(|db, _| {
                Box::pin(async { sqlx::raw_sql(SETTINGS).execute(db).await.map(drop) })
            })
            .connect_with(options.application_name(who))
            .await
            .with_context(|| {
                format!("Cannot connect to Postgres at {place}. Check DATABASE_URL, or unset it")
            })?;
        Ok(Database { pool, source })
    }

    /// Applies the migrations that it lacks. Replicas take turns, and each migration is one transaction.
    pub async fn upgrade(&self) -> Result<()> {
        MIGRATIONS.run(&self.pool).await.context(
            "Cannot bring the database's tables up to date. If another version of Tussock made them, \
             run that version or a newer one",
        )
    }

    /// One of Postgres's own clients, pointed at this database. Its password is not among its arguments.
    pub fn client(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(postgres::find_program(program)?);
        match &self.source {
            Source::Private(postgres) => command.args(postgres.client_arguments()),
            Source::Url(url) => {
                let mut url = Url::parse(url)?;
                if let Some(password) = url.password() {
                    command.env("PGPASSWORD", &*percent_decode_str(password).decode_utf8_lossy());
                    url.set_password(None).ok();
                }
                command.args(["--dbname", url.as_str()])
            }
        };
        command.arg("--no-password").kill_on_drop(true);
        Ok(command)
    }

    /// Stops a private Postgres that it has started.
    pub async fn close(self) -> Result<()> {
        // A request that has outlasted its server may still hold a connection.
        tokio::time::timeout(Duration::from_secs(1), self.pool.close()).await.ok();
        match self.source {
            Source::Private(postgres) => postgres.stop().await,
            Source::Url(_) => Ok(()),
        }
    }
}
