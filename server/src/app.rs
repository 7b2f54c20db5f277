//! What every handler and background task shares.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use sqlx::{PgConnection, PgPool, PgTransaction};
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::Config;
use crate::accounts::Meters;
use crate::agents::{Ledger, Library};
use crate::artifacts::Artifacts;
use crate::error::{Error, Result};
use crate::hub::Hub;
use crate::language::Askers;
use crate::metrics::Metrics;
use crate::vault::Vault;

pub type App = Arc<Shared>;

pub struct Shared {
    pub config: Config,
    pub db: PgPool,
    pub artifacts: Artifacts,
    pub vault: Vault,
    pub metrics: Metrics,
    pub hub: Hub,
    pub ledger: Ledger,
    pub library: Library,
    pub meters: Meters,
    pub askers: Askers,
    /// For each workspace that anyone in this process waits to lock.
    pub queues: Mutex<HashMap<Uuid, Arc<tokio::sync::Mutex<()>>>>,
    pub cookie_name: String,
    pub runner_token: String,
    pub first_claim: SetOnce<()>,
    pub first_agent: SetOnce<()>,
    /// Ends streams, long polls and background tasks.
    pub closing: CancellationToken,
}

impl Shared {
    pub fn forget_unused(&self) {
        self.queues.lock().unwrap().retain(|_, queue| Arc::strong_count(queue) > 1);
        self.library.forget_unused();
    }

    /// Begins a transaction that holds the workspace's lock.
    pub async fn begin_in(&self, workspace: Uuid) -> Result<PgTransaction<'static>> {
        // Only the first in line takes a connection, so one busy workspace cannot drain the pool.
        let queue = self.queues.lock().unwrap().entry(workspace).or_default().clone();
        let _first = queue.lock().await;
        let mut tx = self.db.begin().await?;
        if !lock_workspace(&mut tx, workspace).await? {
            // A guest's workspace goes away when the guest signs in.
            return Err(Error::unavailable("The workspace has just moved. Try again."));
        }
        Ok(tx)
    }
}

/// Takes a workspace's lock until the transaction ends, and says whether there is such a workspace.
pub async fn lock_workspace(db: &mut PgConnection, workspace: Uuid) -> Result<bool> {
    let found =
        sqlx::query!("select id from workspaces where id = $1 for no key update", workspace);
    Ok(found.fetch_optional(db).await?.is_some())
}
