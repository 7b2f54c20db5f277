//! Secrets that let one account into an organisation. The service sends no mail: an owner passes the link on.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tussock_api::workspace::{
    Invitation, IssuedInvitation, NewInvitation, NewMembership, Workspace,
};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::{audit, begin_change};
use crate::accounts::{Caller, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, checked_name};
use crate::words::{from_word, word};

/// Lists the invitations that have not been used
#[utoipa::path(get, path = "/workspaces/{workspace}/invitations", responses((status = 200, body = [Invitation])))]
pub async fn list_invitations(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<Vec<Invitation>>> {
    let rows = sqlx::query!(
        r#"select id, name, role, epoch_ms(expires_at) as "expires_ms!" from invitations
           where workspace_id = $1 and expires_at > now() order by expires_at"#,
        caller.workspace
    );
    let invitations = rows.fetch_all(&app.db).await?.into_iter().map(|row| {
        Ok(Invitation {
            id: row.id,
            name: row.name,
            role: from_word(row.role)?,
            expires_ms: row.expires_ms,
        })
    });
    Ok(Json(invitations.collect::<Result<_>>()?))
}

/// Makes an invitation
#[utoipa::path(post, path = "/workspaces/{workspace}/invitations", request_body = NewInvitation,
    responses((status = 200, body = IssuedInvitation)))]
pub async fn create_invitation(
    State(app): State<App>,
    caller: Caller,
    Payload(NewInvitation { name, role }): Payload<NewInvitation>,
) -> Result<Json<IssuedInvitation>> {
    let (name, secret) = (checked_name(&name)?.to_owned(), secret::generate());
    let mut tx = begin_change(&app, &caller).await?;
    let row = sqlx::query!(
        r#"with expired as (delete from invitations where workspace_id = $1 and expires_at <= now())
           insert into invitations (workspace_id, invited_by, name, role, secret_hash, expires_at)
           select $1, $2, $3, $4, $5, now() + make_interval(days => $6)
           where (select count(*) from members where workspace_id = $1)
               + (select count(*) from invitations where workspace_id = $1 and expires_at > now()) < $7
           returning id, epoch_ms(expires_at) as "expires_ms!""#,
        caller.workspace,
        caller.account,
        name,
        word(role),
        secret::hash(&secret),
        limits::INVITATION_DAYS as i32,
        limits::MEMBERS as i64
    )
    .fetch_optional(&mut *tx)
    .await?
    .ok_or_else(|| {
        let message = format!("An organisation has at most {} members and invitations. Remove some.", limits::MEMBERS);
        Error::new(ProblemCode::Quota, message)
    })?;
    audit::record(&mut *tx, &caller, "invitation.create", &name, &word(role)).await?;
    tx.commit().await?;
    let invitation = Invitation { id: row.id, name, role, expires_ms: row.expires_ms };
    Ok(Json(IssuedInvitation { invitation, secret }))
}

/// Revokes an invitation
#[utoipa::path(delete, path = "/workspaces/{workspace}/invitations/{invitation}", responses((status = 204)))]
pub async fn revoke_invitation(
    State(app): State<App>,
    caller: Caller,
    Path((_, id)): Path<(Uuid, Uuid)>,
) -> Result<StatusCode> {
    let mut tx = begin_change(&app, &caller).await?;
    let name = sqlx::query_scalar!(
        "delete from invitations where id = $1 and workspace_id = $2 returning name",
        id,
        caller.workspace
    );
    let name =
        name.fetch_optional(&mut *tx).await?.ok_or_else(|| Error::not_found("invitation"))?;
    audit::record(&mut *tx, &caller, "invitation.revoke", &name, "").await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Joins an organisation by an invitation. A member keeps its role, and leaves the invitation unused
#[utoipa::path(post, path = "/memberships", request_body = NewMembership, responses((status = 200, body = Workspace)))]
pub async fn accept_invitation(
    State(app): State<App>,
    mut caller: Caller,
    Payload(new): Payload<NewMembership>,
) -> Result<Json<Workspace>> {
    caller.require_session()?;
    let gone = || {
        Error::invalid(
            "That invitation is wrong, used, revoked or too old. Ask an owner for a new one.",
        )
    };
    let found = sqlx::query!(
        "select id, workspace_id from invitations where secret_hash = $1 and expires_at > now()",
        secret::hash(new.secret.trim())
    );
    let found = found.fetch_optional(&app.db).await?.ok_or_else(gone)?;
    caller.workspace = found.workspace_id;

    let mut tx = app.begin_in(caller.workspace).await?;
    let is_it = |workspace: &Workspace| workspace.id == found.workspace_id;
    if !super::list(&mut *tx, &caller).await?.iter().any(is_it) {
        let used =
            sqlx::query!("delete from invitations where id = $1 returning name, role", found.id);
        let used = used.fetch_optional(&mut *tx).await?.ok_or_else(gone)?;
        let detail = format!("as {}, by the invitation for {}", used.role, used.name);
        super::join(&mut tx, &caller, caller.workspace, from_word(used.role)?).await?;
        audit::record(&mut *tx, &caller, "member.join", caller.actor(), &detail).await?;
    }
    let joined = super::list(&mut *tx, &caller).await?.into_iter().find(is_it).ok_or_else(gone)?;
    tx.commit().await?;
    Ok(Json(joined))
}
