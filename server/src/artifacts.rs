//! Firmware files, kept in an object store under their SHA-256 and listed in the table `artifacts`.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use reqwest::Url;
use sha2::{Digest, Sha256};
use sqlx::PgPool;
use tussock_api::ProblemCode;

use crate::Config;
use crate::app::App;
use crate::error::{Error, Result};

/// Postgres's advisory lock that a backup shares, and that keeps objects from being removed meanwhile.
pub const REMOVAL_LOCK: i64 = 0x7475_7373_6f63_6b01;

pub struct Artifacts {
    store: Box<dyn ObjectStore>,
    /// Why the bucket took nothing when it was opened, if that may be only an outage.
    doubt: Option<String>,
}

impl Artifacts {
    pub async fn open(config: &Config) -> anyhow::Result<Self> {
        let Some(url) = &config.s3_url else {
            let store = in_folder(&config.data.join("artifacts")).with_context(|| {
                format!("Cannot keep data in {}. Choose another with --data", config.data.display())
            })?;
            return Ok(Artifacts { store, doubt: None });
        };
        let remedy = || {
            format!(
                "Cannot keep firmware in {url}. Check TUSSOCK_S3_URL, AWS_REGION and the other variables that start with AWS_"
            )
        };
        let store = in_bucket(url).with_context(remedy)?;
        // Otherwise a wrong name or key would show only when the first build ends.
        let doubt = match store.put(&Path::from("format"), "1\n".into()).await {
            Ok(_) => None,
            Err(error @ object_store::Error::Generic { .. }) => {
                Some(format!("{}: {error}", remedy()))
            }
            Err(error) => return Err(error).with_context(remedy),
        };
        Ok(Artifacts { store, doubt })
    }

    /// A store that has worked before may come back. One that never has is more likely to have a wrong region or endpoint.
    pub async fn require_plausible(&self, db: &PgPool) -> anyhow::Result<()> {
        let Some(doubt) = &self.doubt else { return Ok(()) };
        let has_worked =
            sqlx::query_scalar!("select exists (select from builds where firmware is not null)");
        ensure!(has_worked.fetch_one(db).await? == Some(true), "{doubt}");
        tracing::error!("{doubt}");
        Ok(())
    }

    /// Stores `bytes` and returns their digest. The row comes first, so that no object is unlisted.
    pub async fn put(&self, db: &PgPool, bytes: Bytes) -> Result<String> {
        let digest = digest_of(bytes.clone()).await?;
        sqlx::query!(
            "insert into artifacts (digest) values ($1)
             on conflict (digest) do update set stored_at = now()",
            digest
        )
        .execute(db)
        .await?;
        self.put_listed(&digest, bytes).await?;
        Ok(digest)
    }

    /// For an object whose row is there already, or is about to be restored.
    pub async fn put_listed(&self, digest: &str, bytes: Bytes) -> object_store::Result<()> {
        self.store.put(&path(digest), bytes.into()).await.map(drop)
    }

    pub async fn get(&self, digest: &str) -> Result<Bytes> {
        self.find(digest).await?.ok_or_else(|| {
            tracing::error!("the firmware {digest} is not in its store");
            Error::new(
                ProblemCode::WrongState,
                "The service has lost this build's firmware. Build it again.",
            )
        })
    }

    /// Nothing if it is lost or has been changed. A store that is only away is an error.
    pub async fn find(&self, digest: &str) -> object_store::Result<Option<Bytes>> {
        let found =
            unless_lost(async { self.store.get(&path(digest)).await?.bytes().await }.await)?;
        let Some(bytes) = found else { return Ok(None) };
        if digest_of(bytes.clone()).await? == digest {
            return Ok(Some(bytes));
        }
        // So that the cache no longer offers it, and the next build stores it again.
        tracing::error!("the firmware {digest} has been changed in its store, and is removed");
        unless_lost(self.store.delete(&path(digest)).await).map(|_| None)
    }

    pub async fn has(&self, digest: &str) -> object_store::Result<bool> {
        Ok(unless_lost(self.store.head(&path(digest)).await)?.is_some())
    }

    /// Removes what no build refers to. The rows stay locked until their objects are gone, so a
    /// `put` of the same bytes waits and then stores them again.
    pub async fn collect(&self, db: &PgPool) -> Result<()> {
        let mut tx = db.begin().await?;
        let is_free = sqlx::query_scalar!("select pg_try_advisory_xact_lock($1)", REMOVAL_LOCK);
        if is_free.fetch_one(&mut *tx).await? != Some(true) {
            return Ok(());
        }
        let unused = sqlx::query_scalar!(
            "delete from artifacts where digest in (
                 select digest from artifacts
                 where stored_at < now() - interval '10 minutes'
                   and not exists (select from builds where firmware = artifacts.digest)
                 limit 5000 for update skip locked)
             returning digest"
        )
        .fetch_all(&mut *tx)
        .await?;
        for digest in unused {
            unless_lost(self.store.delete(&path(&digest)).await)?;
        }
        Ok(tx.commit().await?)
    }
}

fn path(digest: &str) -> Path {
    Path::from(format!("firmware/{digest}"))
}

/// Asks until the store answers. It is for a run's own task, which holds no lock and ends with the run.
pub async fn patiently<T, Answer>(app: &App, ask: impl Fn() -> Answer) -> T
where
    Answer: Future<Output = object_store::Result<T>>,
{
    loop {
        match ask().await {
            Ok(answer) => return answer,
            Err(error) => tracing::warn!("waiting for the store of firmware: {error}"),
        }
        app.hub.report_deafness(&app.db).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

pub async fn digest_of(bytes: Bytes) -> Result<String, tokio::task::JoinError> {
    tokio::task::spawn_blocking(|| hex::encode(Sha256::digest(bytes))).await
}

fn unless_lost<T>(answer: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match answer {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

fn in_folder(folder: &std::path::Path) -> anyhow::Result<Box<dyn ObjectStore>> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    Ok(Box::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)))
}

fn in_bucket(url: &str) -> anyhow::Result<Box<dyn ObjectStore>> {
    let parsed = Url::parse(url).ok().filter(|url| url.scheme() == "s3" && url.has_host());
    let prefix =
        Path::from_url_path(parsed.context("it is not of the form s3://BUCKET/PREFIX")?.path())?;
    #[allow(
        deprecated,
        reason = "it has no post-quantum ciphers, but every other client here uses it"
    )]
    let _has_one_already = rustls::crypto::ring::default_provider().install_default();
    // Some callers hold a workspace's lock, and all of them try again by themselves.
    let retry =
        RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(3), ..Default::default() };
    let store = PrefixStore::new(
        AmazonS3Builder::from_env().with_url(url).with_retry(retry).build()?,
        prefix,
    );
    Ok(Box::new(store))
}
