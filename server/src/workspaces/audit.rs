//! Who did what. An entry is written in the transaction that does it, so neither exists alone.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use sqlx::{PgExecutor, PgPool};
use tussock_api::limits;
use tussock_api::workspace::AuditEntry;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::Params;
use crate::words::{Sheet, one_line};

const PAGE: i64 = 100;

pub async fn record(
    db: impl PgExecutor<'_>,
    caller: &Caller,
    action: &str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    write(db, caller.workspace, (caller.actor(), caller.token.as_deref()), action, subject, detail)
        .await
}

/// For what the service does by itself.
pub async fn record_own(
    db: impl PgExecutor<'_>,
    workspace: Uuid,
    action: &str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    write(db, workspace, ("Tussock", None), action, subject, detail).await
}

async fn write(
    db: impl PgExecutor<'_>,
    workspace: Uuid,
    (actor, token): (&str, Option<&str>),
    action: &str,
    subject: &str,
    detail: &str,
) -> Result<()> {
    sqlx::query!(
        "insert into audit (workspace_id, actor, token, action, subject, detail) values ($1, $2, $3, $4, $5, $6)",
        workspace,
        actor,
        token,
        action,
        one_line(subject),
        one_line(detail)
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn forget_old(db: &PgPool) -> Result<()> {
    sqlx::query!(
        "delete from audit using (
             select workspace_id, (select id from audit as own where own.workspace_id = large.workspace_id
                                   order by id desc offset $1 limit 1) as last
             from audit as large group by workspace_id having count(*) > $1) as old
         where audit.workspace_id = old.workspace_id and id <= last",
        limits::AUDIT_ENTRIES as i64
    )
    .execute(db)
    .await?;
    Ok(())
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Earlier {
    /// The `id` of the last entry received.
    before: Option<i64>,
}

/// Lists a hundred entries of the audit log, the newest first
#[utoipa::path(get, path = "/audit", params(Earlier), responses((status = 200, body = [AuditEntry])))]
pub async fn list_audit(
    State(app): State<App>,
    caller: Caller,
    Params(Earlier { before }): Params<Earlier>,
) -> Result<Json<Vec<AuditEntry>>> {
    let entries = sqlx::query_as!(
        AuditEntry,
        r#"select id, epoch_ms(at) as "at_ms!", actor, token, action, subject, detail from audit
           where workspace_id = $1 and id < $2 order by id desc limit $3"#,
        caller.workspace,
        before.unwrap_or(i64::MAX),
        PAGE
    );
    Ok(Json(entries.fetch_all(&app.db).await?))
}

/// Downloads the whole audit log, the oldest entry first
#[utoipa::path(get, path = "/audit.csv", responses((status = 200, content_type = "text/csv")))]
pub async fn export_audit(State(app): State<App>, caller: Caller) -> Result<Response> {
    let _turn = app.meters.take_turn(caller.account).await;
    let rows = sqlx::query!(
        r#"select iso_time(at) as "time!", actor, token, action, subject, detail from audit
           where workspace_id = $1 order by id"#,
        caller.workspace
    );
    let mut sheet = Sheet::new(&["time", "actor", "token", "action", "subject", "detail"])?;
    for row in rows.fetch_all(&app.db).await? {
        sheet.row(&[
            &row.time,
            &row.actor,
            &row.token.unwrap_or_default(),
            &row.action,
            &row.subject,
            &row.detail,
        ])?;
    }
    sheet.download("audit.csv")
}
