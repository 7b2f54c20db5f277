//! Lets an agent on a user's computer into that user's workspace.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{ConnectInfo, FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use tussock_api::pairing::{NewPairing, Paired, Pairing, PairingCode};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use crate::accounts::{Caller, Throttle, bearer, code, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, checked_name};
use crate::hub::{self, Topic};
use crate::workspaces::audit;

/// Lets people and secret scanners tell what a secret is for.
const PREFIX: &str = "tussock_agent_";

/// Whoever offers real boards: a paired agent, or a user's own tab or program.
pub struct Holder {
    pub workspace: Uuid,
    pub pairing: Option<Uuid>,
    pub credential: Option<Uuid>,
    pub name: String,
}

impl Holder {
    /// The pairing or the credential that it is known by.
    pub fn owner(&self) -> Uuid {
        self.pairing.or(self.credential).unwrap_or(self.workspace)
    }
}

impl FromRequestParts<App> for Holder {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Some(token) = bearer(&parts.headers).filter(|token| token.starts_with(PREFIX)) else {
            let caller = Caller::from_request_parts(parts, app).await?;
            let name = if caller.require_session().is_ok() { "a browser tab" } else { "a program" }
                .to_owned();
            return Ok(Holder {
                workspace: caller.workspace,
                pairing: None,
                credential: Some(caller.credential),
                name,
            });
        };
        let found = sqlx::query!(
            "select id, workspace_id, name from pairings where secret_hash = $1",
            secret::hash(token)
        );
        let revoked =
            || Error::new(ProblemCode::SignedOut, "This agent was revoked. Pair it again.");
        let row = found.fetch_optional(&app.db).await?.ok_or_else(revoked)?;
        app.meters.count_request(row.id)?;
        Ok(Holder {
            workspace: row.workspace_id,
            pairing: Some(row.id),
            credential: None,
            name: row.name,
        })
    }
}

/// Of a code as someone may have typed it.
fn code_hash(typed: &str) -> Vec<u8> {
    secret::hash(&code::tidy(typed))
}

/// Makes a code that pairs one agent
#[utoipa::path(post, path = "/pairing-codes", responses((status = 200, body = PairingCode)))]
pub async fn create_code(State(app): State<App>, caller: Caller) -> Result<Json<PairingCode>> {
    caller.require_session()?;
    let code = code::generate::<8>();
    let mut tx = app.db.begin().await?;
    sqlx::query!(
        "insert into pairing_codes (workspace_id, code_hash, expires_at)
         select $1, $2, now() + make_interval(secs => $3)
         where (select count(*) from pairings where workspace_id = $1) < $4
         on conflict (workspace_id) do update set code_hash = $2, expires_at = excluded.expires_at
         returning workspace_id",
        caller.workspace,
        code_hash(&code),
        f64::from(limits::PAIRING_SECONDS),
        limits::PAIRINGS as i64
    )
    .fetch_optional(&mut *tx)
    .await?
    .ok_or_else(|| {
        Error::new(
            ProblemCode::Quota,
            format!("A workspace has at most {} agents. Revoke one.", limits::PAIRINGS),
        )
    })?;
    audit::record(&mut *tx, &caller, "agent.code", "a pairing code", "").await?;
    tx.commit().await?;
    Ok(Json(PairingCode { code, valid_seconds: limits::PAIRING_SECONDS }))
}

/// Exchanges a code for an agent's secret
#[utoipa::path(post, path = "/pairings", request_body = NewPairing, responses((status = 200, body = Paired)))]
pub async fn pair(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Payload(new): Payload<NewPairing>,
) -> Result<Json<Paired>> {
    let name = checked_name(&new.name)?;
    Throttle::pairings(peer.ip()).count(&app.db).await?;
    let secret = format!("{PREFIX}{}", secret::generate());
    let mut tx = app.db.begin().await?;
    let paired = sqlx::query!(
        "with used as (delete from pairing_codes where code_hash = $1 and expires_at > now() returning workspace_id),
              paired as (insert into pairings (workspace_id, name, secret_hash) select workspace_id, $2, $3 from used)
         select workspace_id, coalesce(workspaces.name, accounts.name) as name
         from used join workspaces on workspaces.id = workspace_id left join accounts using (workspace_id)",
        code_hash(&new.code),
        name,
        secret::hash(&secret)
    );
    let wrong = || {
        Error::invalid("That code is wrong, used or too old. Get a new one from Boards in the IDE.")
    };
    let paired = paired.fetch_optional(&mut *tx).await?.ok_or_else(wrong)?;
    audit::record_own(&mut *tx, paired.workspace_id, "agent.pair", name, "").await?;
    tx.commit().await?;
    Ok(Json(Paired { workspace_name: paired.name, secret }))
}

/// Lists the workspace's paired agents
#[utoipa::path(get, path = "/pairings", responses((status = 200, body = [Pairing])))]
pub async fn list_pairings(State(app): State<App>, caller: Caller) -> Result<Json<Vec<Pairing>>> {
    let pairings = sqlx::query_as!(
        Pairing,
        r#"select id, name, epoch_ms(created_at) as "created_ms!",
                  exists (select from agents where pairing_id = pairings.id and connection is not null
                          and seen_at > now() - make_interval(secs => $2)) as "is_online!"
           from pairings where workspace_id = $1 order by created_at"#,
        caller.workspace,
        super::SILENCE.as_secs_f64()
    );
    Ok(Json(pairings.fetch_all(&app.db).await?))
}

/// Revokes an agent, and ends its connection
#[utoipa::path(delete, path = "/pairings/{pairing}", responses((status = 204)))]
pub async fn revoke_pairing(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.db.begin().await?;
    caller.require_session()?;
    let deleted = sqlx::query!(
        r#"delete from pairings where id = $1 and workspace_id = $2
           returning name, array(select id from agents where pairing_id = $1) as "agents!""#,
        id,
        caller.workspace
    );
    let deleted =
        deleted.fetch_optional(&mut *tx).await?.ok_or_else(|| Error::not_found("agent"))?;
    audit::record(&mut *tx, &caller, "agent.revoke", &deleted.name, "").await?;
    hub::notify_all(&mut *tx, deleted.agents.into_iter().map(Topic::Agent)).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
