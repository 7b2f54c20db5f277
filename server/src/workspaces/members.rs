//! Who is in an organisation, and as what.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tussock_api::ProblemCode;
use tussock_api::workspace::{Member, Role, RoleChange};
use uuid::Uuid;

use super::{audit, begin_change};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::words::{from_word, word};

/// Lists an organisation's members
#[utoipa::path(get, path = "/workspaces/{workspace}/members", responses((status = 200, body = [Member])))]
pub async fn list_members(State(app): State<App>, caller: Caller) -> Result<Json<Vec<Member>>> {
    let rows = sqlx::query!(
        r#"select id, name as "name!", role, epoch_ms(joined_at) as "joined_ms!"
           from members join accounts on id = account_id where members.workspace_id = $1 order by name_key"#,
        caller.workspace
    );
    let members = rows.fetch_all(&app.db).await?.into_iter().map(|row| {
        Ok(Member {
            id: row.id,
            name: row.name,
            role: from_word(row.role)?,
            joined_ms: row.joined_ms,
        })
    });
    Ok(Json(members.collect::<Result<_>>()?))
}

/// Changes a member's role
#[utoipa::path(put, path = "/workspaces/{workspace}/members/{member}", request_body = RoleChange, responses((status = 204)))]
pub async fn change_role(
    State(app): State<App>,
    caller: Caller,
    Path((_, member)): Path<(Uuid, Uuid)>,
    Payload(RoleChange { role }): Payload<RoleChange>,
) -> Result<StatusCode> {
    set_role(&app, &caller, member, Some(role)).await
}

/// Takes a member out of an organisation
#[utoipa::path(delete, path = "/workspaces/{workspace}/members/{member}", responses((status = 204)))]
pub async fn remove_member(
    State(app): State<App>,
    caller: Caller,
    Path((_, member)): Path<(Uuid, Uuid)>,
) -> Result<StatusCode> {
    set_role(&app, &caller, member, None).await
}

/// Takes the caller out of an organisation
#[utoipa::path(post, path = "/workspaces/{workspace}/leave", responses((status = 204)))]
pub async fn leave_workspace(State(app): State<App>, caller: Caller) -> Result<StatusCode> {
    set_role(&app, &caller, caller.account, None).await
}

async fn set_role(
    app: &App,
    caller: &Caller,
    member: Uuid,
    role: Option<Role>,
) -> Result<StatusCode> {
    let mut tx = begin_change(app, caller).await?;
    let found = sqlx::query!(
        r#"select name as "name!",
                  exists (select from members where workspace_id = $1 and account_id <> $2 and role = 'owner') as "has_other_owner!"
           from members join accounts on id = account_id where members.workspace_id = $1 and account_id = $2"#,
        caller.workspace,
        member
    );
    let found = found.fetch_optional(&mut *tx).await?.ok_or_else(|| Error::not_found("member"))?;
    if role != Some(Role::Owner) && !found.has_other_owner {
        let message = "An organisation needs an owner. Make someone else one first.";
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    // What the old role had opened must not stay open.
    sqlx::query!(
        "with changed as (update members set role = $3 where workspace_id = $1 and account_id = $2 and $3::text is not null),
              removed as (delete from members where workspace_id = $1 and account_id = $2 and $3 is null),
              tokens as (delete from credentials where scope_id = $1 and account_id = $2 and $3 is null),
              invited as (delete from invitations where workspace_id = $1 and invited_by = $2 and $3 is distinct from 'owner'),
              codes as (delete from pairing_codes where workspace_id = $1 and coalesce($3, 'viewer') = 'viewer')
         delete from agents where workspace_id = $1 and coalesce($3, 'viewer') = 'viewer'
             and credential_id in (select id from credentials where account_id = $2)",
        caller.workspace,
        member,
        role.map(word)
    )
    .execute(&mut *tx)
    .await?;
    let action = if role.is_some() { "member.role" } else { "member.remove" };
    audit::record(&mut *tx, caller, action, &found.name, &role.map(word).unwrap_or_default())
        .await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
