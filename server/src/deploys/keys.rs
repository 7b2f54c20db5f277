//! The keys that sign a workspace's orders.

use axum::Json;
use axum::extract::State;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::{deploy, limits};
use tussock_update::host::SigningKey;
use uuid::Uuid;

use crate::accounts::{Caller, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::vault::seed_label;
use crate::workspaces::audit;

pub struct Key {
    pub secret: SigningKey,
    pub about: deploy::SigningKey,
}

/// The newest key of those with that ID, or of all.
pub async fn find(
    app: &App,
    db: impl PgExecutor<'_>,
    workspace: Uuid,
    key_id: Option<u32>,
) -> Result<Option<Key>> {
    let found = sqlx::query!(
        r#"select key_id, seed, epoch_ms(created_at) as "created_ms!" from signing_keys
           where workspace_id = $1 and key_id = coalesce($2, key_id)
           order by created_at desc, id limit 1"#,
        workspace,
        key_id.map(i64::from)
    );
    let Some(row) = found.fetch_optional(db).await? else { return Ok(None) };
    let seed = app
        .vault
        .unseal(&seed_label(row.key_id as u32), &row.seed)
        .and_then(|seed| seed.try_into().ok());
    let seed = seed.ok_or_else(|| Error::internal("a signing key is damaged"))?;
    let about = deploy::SigningKey { key_id: row.key_id as u32, created_ms: row.created_ms };
    Ok(Some(Key { secret: SigningKey::from_seed(&seed), about }))
}

/// The key that signs, which is made when it is first needed.
pub async fn newest(app: &App, db: &mut PgConnection, workspace: Uuid) -> Result<Key> {
    match find(app, &mut *db, workspace, None).await? {
        Some(key) => Ok(key),
        None => add(app, db, workspace).await,
    }
}

async fn add(app: &App, db: &mut PgConnection, workspace: Uuid) -> Result<Key> {
    let seed = secret::random();
    let secret = SigningKey::from_seed(&seed);
    let key_id = tussock_update::key_id(&secret.public());
    let created = sqlx::query_scalar!(
        r#"with trimmed as (
               delete from signing_keys where id in (
                   select id from signing_keys where workspace_id = $1 order by created_at desc offset $4))
           insert into signing_keys (workspace_id, key_id, seed) values ($1, $2, $3)
           returning epoch_ms(created_at) as "created_ms!""#,
        workspace,
        i64::from(key_id),
        app.vault.seal(&seed_label(key_id), &seed),
        limits::SIGNING_KEYS as i64 - 1
    );
    Ok(Key {
        secret,
        about: deploy::SigningKey { key_id, created_ms: created.fetch_one(db).await? },
    })
}

/// Names the key that signs the workspace's orders
#[utoipa::path(get, path = "/signing-key", responses((status = 200, body = deploy::SigningKey)))]
pub async fn get_signing_key(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<deploy::SigningKey>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let key = newest(&app, &mut tx, caller.workspace).await?;
    tx.commit().await?;
    Ok(Json(key.about))
}

/// Replaces that key. Each board takes the new one with its next order
#[utoipa::path(post, path = "/signing-key", responses((status = 200, body = deploy::SigningKey)))]
pub async fn rotate_signing_key(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<deploy::SigningKey>> {
    caller.require_session()?;
    let mut tx = app.begin_in(caller.workspace).await?;
    let key = add(&app, &mut tx, caller.workspace).await?;
    audit::record(&mut *tx, &caller, "key.replace", &format!("{:08x}", key.about.key_id), "")
        .await?;
    tx.commit().await?;
    Ok(Json(key.about))
}
