//! Firmware files, kept in an object store under their SHA-256 and listed in the table `artifacts`.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;

use bytes::Bytes;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use sha2::{Digest, Sha256};
use sqlx::PgPool;

use crate::error::Result;

pub struct Artifacts {
    store: Box<dyn ObjectStore>,
}

impl Artifacts {
    pub fn in_folder(folder: &std::path::Path) -> anyhow::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let store = LocalFileSystem::new_with_prefix(folder)?.with_fsync(true);
        Ok(Artifacts { store: Box::new(store) })
    }

    /// Stores `bytes` and returns their digest. The row comes first, so that no object is unlisted.
    pub async fn put(&self, db: &PgPool, bytes: Bytes) -> Result<String> {
        let hashed = bytes.clone();
        let digest = tokio::task::spawn_blocking(|| hex::encode(Sha256::digest(hashed))).await?;
        sqlx::query!(
            "insert into artifacts (digest) values ($1)
             on conflict (digest) do update set stored_at = now()",
            digest
        )
        .execute(db)
        .await?;
        self.store.put(&path(&digest), bytes.into()).await?;
        Ok(digest)
    }

    pub async fn get(&self, digest: &str) -> Result<Bytes> {
        Ok(self.store.get(&path(digest)).await?.bytes().await?)
    }

    /// Whether the object is there. It may not be, if the folder was lost but the database was not.
    pub async fn has(&self, digest: &str) -> bool {
        self.store.head(&path(digest)).await.is_ok()
    }

    /// Removes what no build refers to. The rows stay locked until their objects are gone, so a
    /// `put` of the same bytes waits and then stores them again.
    pub async fn collect(&self, db: &PgPool) -> Result<()> {
        let mut tx = db.begin().await?;
        let unused = sqlx::query_scalar!(
            "delete from artifacts
             where stored_at < now() - interval '10 minutes'
               and not exists (select from builds where firmware = artifacts.digest)
             returning digest"
        )
        .fetch_all(&mut *tx)
        .await?;
        for digest in unused {
            match self.store.delete(&path(&digest)).await {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(tx.commit().await?)
    }
}

fn path(digest: &str) -> Path {
    Path::from(format!("firmware/{digest}"))
}
