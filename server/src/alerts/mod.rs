//! A workspace's webhook. An alert is stored with its cause and delivered afterwards, so none is lost to a restart.

mod address;
mod delivery;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sha2::{Digest, Sha256};
use sqlx::PgConnection;
use tussock_api::telemetry::{AlertKind, IssuedWebhook, NewWebhook, Webhook};
use tussock_api::{ProblemCode, limits};
use utoipa_axum::routes;
use uuid::Uuid;

pub use self::delivery::deliver;
use crate::accounts::{Caller, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Payload, Routes};
use crate::words::word;
use crate::workspaces::audit;

pub fn owner_routes() -> Routes {
    Routes::new()
        .routes(routes!(get_webhook, set_webhook, remove_webhook))
        .routes(routes!(test_webhook))
}

pub async fn raise(
    db: &mut PgConnection,
    workspace: Uuid,
    kind: AlertKind,
    rollout: Option<Uuid>,
    text: &str,
) -> Result<()> {
    store(db, Uuid::new_v4(), workspace, kind, rollout, text, limits::WAITING_ALERTS)
        .await
        .map(drop)
}

/// For what many boards may report at once. Alerts of the same `cause` have the same ID, and a flood of
/// causes leaves room for a rollout's.
pub async fn raise_once(
    db: &mut PgConnection,
    workspace: Uuid,
    kind: AlertKind,
    cause: &str,
    text: &str,
) -> Result<()> {
    let digest = Sha256::new().chain_update(workspace).chain_update(cause).finalize();
    let id = Uuid::from_bytes(*digest.first_chunk().expect("a digest is longer than an ID"));
    store(db, id, workspace, kind, None, text, limits::WAITING_ALERTS / 2).await.map(drop)
}

async fn store(
    db: &mut PgConnection,
    id: Uuid,
    workspace: Uuid,
    kind: AlertKind,
    rollout: Option<Uuid>,
    text: &str,
    most: usize,
) -> Result<bool> {
    let stored = sqlx::query!(
        "insert into alerts (id, workspace_id, kind, rollout_id, text)
         select $1, workspace_id, $3, $4, $5 from webhooks
         where workspace_id = $2 and (select count(*) from alerts where workspace_id = $2) < $6
         for key share of webhooks on conflict do nothing",
        id,
        workspace,
        word(kind),
        rollout,
        text,
        most as i64
    );
    Ok(stored.execute(db).await?.rows_affected() > 0)
}

/// Says where alerts go, and how the last attempt went
#[utoipa::path(get, path = "/webhook", responses((status = 200, body = Option<Webhook>)))]
async fn get_webhook(State(app): State<App>, caller: Caller) -> Result<Json<Option<Webhook>>> {
    let webhook = sqlx::query!(
        r#"select url, epoch_ms(delivered_at) as delivered_ms, failure,
                  (select count(*) from alerts where workspace_id = $1) as "waiting!"
           from webhooks where workspace_id = $1"#,
        caller.workspace
    )
    .map(|row| Webhook {
        url: row.url,
        waiting: row.waiting as u32,
        delivered_ms: row.delivered_ms,
        failure: row.failure,
    });
    Ok(Json(webhook.fetch_optional(&app.db).await?))
}

/// Sets where alerts go, with a new secret
#[utoipa::path(put, path = "/webhook", request_body = NewWebhook, responses((status = 200, body = IssuedWebhook)))]
async fn set_webhook(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewWebhook>,
) -> Result<Json<IssuedWebhook>> {
    caller.require_session()?;
    let (url, secret) = (
        address::checked(&new.url, app.config.private_webhooks).map_err(Error::invalid)?,
        secret::generate(),
    );
    let mut tx = app.begin_in(caller.workspace).await?;
    sqlx::query!(
        "with waiting as (update alerts set due_at = now(), attempts = 0 where workspace_id = $1)
         insert into webhooks (workspace_id, url, secret) values ($1, $2, $3)
         on conflict (workspace_id) do update set url = $2, secret = $3, delivered_at = null, failure = null",
        caller.workspace,
        url.as_str(),
        secret
    )
    .execute(&mut *tx)
    .await?;
    // The rest of a webhook's address is often its secret.
    audit::record(&mut *tx, &caller, "webhook.set", url.host_str().unwrap_or_default(), "").await?;
    tx.commit().await?;
    Ok(Json(IssuedWebhook { secret }))
}

/// Removes the webhook, and the alerts that wait for it
#[utoipa::path(delete, path = "/webhook", responses((status = 204)))]
async fn remove_webhook(State(app): State<App>, caller: Caller) -> Result<StatusCode> {
    caller.require_session()?;
    let mut tx = app.begin_in(caller.workspace).await?;
    let removed = sqlx::query!("delete from webhooks where workspace_id = $1", caller.workspace);
    if removed.execute(&mut *tx).await?.rows_affected() > 0 {
        audit::record(&mut *tx, &caller, "webhook.remove", "the webhook", "").await?;
    }
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sends the webhook an alert of the kind `test`
#[utoipa::path(post, path = "/webhook/test", responses((status = 204)))]
async fn test_webhook(State(app): State<App>, caller: Caller) -> Result<StatusCode> {
    let (mut db, text) = (app.db.acquire().await?, format!("A test, sent by {}.", caller.actor()));
    if !store(
        &mut db,
        Uuid::new_v4(),
        caller.workspace,
        AlertKind::Test,
        None,
        &text,
        limits::WAITING_ALERTS / 2,
    )
    .await?
    {
        let message =
            "There is no webhook, or many alerts are waiting for it already. Set one that answers.";
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    Ok(StatusCode::NO_CONTENT)
}
