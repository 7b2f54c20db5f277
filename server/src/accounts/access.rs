//! Which workspace a request acts in, and whether its sender may.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::Method;
use axum::http::request::Parts;
use serde::Deserialize;
use sqlx::PgPool;
use tussock_api::ProblemCode;
use tussock_api::workspace::Role;
use uuid::Uuid;

use super::Caller;
use crate::error::{Error, Result};
use crate::http::Params;
use crate::words::{from_word, word};

/// Who may use a route. The router puts it on each request, and into the API's description.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Anyone,
    /// Any user, for what is the account's and no workspace's.
    Accounts,
    /// Viewers read, and developers change.
    Members,
    AtLeast(Role),
    /// With a session, and in no workspace but their own.
    Administrators,
    Runners,
}

impl Audience {
    /// The least role that it takes, for a route that acts in a workspace.
    pub fn role(self, method: &Method) -> Option<Role> {
        match self {
            Audience::Members if method.is_safe() => Some(Role::Viewer),
            Audience::Members => Some(Role::Developer),
            Audience::AtLeast(role) => Some(role),
            Audience::Anyone
            | Audience::Accounts
            | Audience::Administrators
            | Audience::Runners => None,
        }
    }
}

#[derive(Deserialize)]
struct Choice {
    workspace: Option<Uuid>,
}

/// Moves the caller into the request's workspace, or refuses it.
pub async fn admit(db: &PgPool, caller: &mut Caller, parts: &mut Parts) -> Result<()> {
    let audience = parts.extensions.get::<Audience>().copied();
    let audience = audience.ok_or_else(|| Error::internal("a route has no audience"))?;
    if audience == Audience::Administrators {
        let refusal = || {
            Error::new(ProblemCode::Forbidden, "This takes an administrator of the whole service.")
        };
        return caller
            .is_administrator
            .then_some(())
            .ok_or_else(refusal)
            .and(caller.require_session());
    }
    let Some(needed) = audience.role(&parts.method) else { return Ok(()) };

    let malformed = || Error::new(ProblemCode::NotFound, "The path holds a malformed ID.");
    let path = RawPathParams::from_request_parts(parts, &()).await.map_err(|_| malformed())?;
    let (kind, id) = match path.iter().next() {
        Some((kind, id)) => (kind, id.parse().map_err(|_| malformed())?),
        None => {
            let Params(Choice { workspace }) = Params::from_request_parts(parts, &()).await?;
            ("workspace", workspace.or(caller.scope).unwrap_or(caller.workspace))
        }
    };
    let found = sqlx::query!(
        r#"select workspace_id as "workspace!", role as "role!" from memberships
           where account_id = $1 and workspace_id = coalesce($2, workspace_id) and workspace_id = case $3
               when 'workspace' then $4
               when 'project' then (select workspace_id from projects where id = $4 and deleted_at is null)
               when 'binned' then (select workspace_id from projects where id = $4 and deleted_at is not null)
               when 'build' then (select workspace_id from builds join projects on projects.id = project_id
                                  where builds.id = $4)
               when 'board' then (select workspace_id from boards where id = $4)
               when 'fault' then (select workspace_id from faults join boards on boards.id = board_id
                                  where faults.id = $4)
               when 'pairing' then (select workspace_id from pairings where id = $4)
               when 'release' then (select workspace_id from releases where id = $4)
               when 'rollout' then (select workspace_id from rollouts where id = $4)
               when 'class' then (select workspace_id from classes where id = $4)
               when 'student' then (select workspace_id from students join classes on classes.id = class_id
                                    where students.id = $4)
               when 'assignment' then (select workspace_id from assignments join classes on classes.id = class_id
                                       where assignments.id = $4)
               when 'collection' then (select workspace_id from collections
                                       join assignments on assignments.id = assignment_id
                                       join classes on classes.id = class_id where collections.id = $4)
               when 'enrolment' then (select desk_id from students where id = $4)
           end"#,
        caller.account,
        caller.scope,
        kind,
        id
    );
    let row = found.fetch_optional(db).await?.ok_or_else(|| Error::not_found(kind))?;
    let role: Role = from_word(row.role)?;
    let refusal = if role < needed {
        format!("This takes the role {}, and yours is {}. Ask an owner.", word(needed), word(role))
    } else if caller.most < needed {
        format!(
            "This takes the role {}, and the token has {}. Make another.",
            word(needed),
            word(caller.most)
        )
    } else {
        (caller.workspace, caller.role) = (row.workspace, role);
        return Ok(());
    };
    Err(Error::new(ProblemCode::Forbidden, refusal))
}
