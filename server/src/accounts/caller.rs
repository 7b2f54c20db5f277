//! Who sent a request.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use sqlx::{PgConnection, PgPool};
use tokio::sync::OwnedSemaphorePermit;
use tussock_api::ProblemCode;
use tussock_api::account::{Account, AccountKind};
use uuid::Uuid;

use super::{access, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::words::from_word;
use tussock_api::workspace::Role;

/// A session ends after this long without use.
pub const SESSION_IDLE_DAYS: i32 = 180;

/// Browsers share cookies between a host's ports. With one name for all, a second Tussock on
/// `127.0.0.1` would replace the cookie that is a guest's only key to the first.
pub async fn cookie_name(db: &PgPool) -> sqlx::Result<String> {
    let id = sqlx::query_scalar!("select id from installation").fetch_one(db).await?;
    Ok(format!("tussock_session_{:08x}", id.as_fields().0))
}

/// A signed-in user or a guest. A handler that takes one refuses everyone else.
pub struct Caller {
    pub account: Uuid,
    /// The one that the request acts in, where the caller has the role that the route takes.
    pub workspace: Uuid,
    pub name: Option<String>,
    pub kind: AccountKind,
    pub is_administrator: bool,
    pub credential: Uuid,
    /// The name of its token. A session has none.
    pub token: Option<String>,
    /// The only workspace that its token reaches, and the most that it may do.
    pub scope: Option<Uuid>,
    pub most: Role,
    /// Its role in `workspace`, before a token limits it.
    pub role: Role,
    turn: Option<OwnedSemaphorePermit>,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Self::from_headers(app, &parts.headers).await?;
        let mut caller = caller.ok_or_else(|| {
            let message =
                "You are not signed in, or your session or token has ended. Sign in again.";
            Error::new(ProblemCode::SignedOut, message)
        })?;
        app.meters.count_request(caller.account)?;
        if !parts.method.is_safe() {
            caller.turn = Some(app.meters.take_turn(caller.account).await);
        }
        access::admit(&app.db, &mut caller, parts).await?;
        Ok(caller)
    }
}

fn session_cookie<'a>(app: &App, headers: &'a HeaderMap) -> Option<&'a str> {
    // Another program on this host may have set a cookie that is not ASCII.
    (headers.get_all(header::COOKIE).iter())
        .flat_map(|value| value.as_bytes().split(|byte| *byte == b';'))
        .filter_map(|pair| str::from_utf8(pair).ok())
        .find_map(|pair| pair.trim().strip_prefix(&app.cookie_name)?.strip_prefix('='))
}

impl Caller {
    pub(super) async fn from_headers(app: &App, headers: &HeaderMap) -> Result<Option<Self>> {
        match bearer(headers) {
            Some(token) => Self::find(&mut *app.db.acquire().await?, token, false).await,
            None => Self::of_session(app, headers).await,
        }
    }

    /// Whoever the browser is signed in as, for a route that needs no account.
    pub async fn of_session(app: &App, headers: &HeaderMap) -> Result<Option<Self>> {
        let Some(session) = session_cookie(app, headers) else { return Ok(None) };
        Self::find(&mut *app.db.acquire().await?, session, true).await
    }

    pub(super) async fn from_cookie(
        app: &App,
        db: &mut PgConnection,
        headers: &HeaderMap,
    ) -> Result<Option<Self>> {
        let Some(session) = session_cookie(app, headers) else { return Ok(None) };
        Self::find(db, session, true).await
    }

    async fn find(db: &mut PgConnection, secret: &str, is_session: bool) -> Result<Option<Self>> {
        let found = sqlx::query!(
            r#"select credentials.id, account_id, workspace_id, name, kind as "kind!", is_administrator, token_name, scope_id, role,
                      used_at is null or used_at < now() - interval '1 minute' as "unmarked!"
               from credentials join accounts on accounts.id = account_id
               where secret_hash = $1 and (token_name is null) = $2 and coalesce(expires_at > now(), true) and not is_disabled
                 and (not $2 or coalesce(used_at, created_at) > now() - make_interval(days => $3))"#,
            secret::hash(secret),
            is_session,
            SESSION_IDLE_DAYS
        )
        .fetch_optional(&mut *db)
        .await?;
        let Some(row) = found else { return Ok(None) };
        if row.unmarked {
            sqlx::query!("update credentials set used_at = now() where id = $1", row.id)
                .execute(db)
                .await?;
        }
        let (account, workspace) = (row.account_id, row.workspace_id);
        Ok(Some(Caller {
            account,
            workspace,
            name: row.name,
            kind: from_word(row.kind)?,
            is_administrator: row.is_administrator,
            credential: row.id,
            token: row.token_name,
            scope: row.scope_id,
            most: row.role.map_or(Ok(Role::Owner), from_word)?,
            role: Role::Owner,
            turn: None,
        }))
    }

    pub(super) fn describe(&self) -> Account {
        Account {
            id: self.account,
            name: self.name.clone(),
            workspace: self.workspace,
            kind: self.kind,
            is_administrator: self.is_administrator,
        }
    }

    /// The same caller at a student's desk, for a route that has checked that it teaches them.
    pub fn at_desk(&self, desk: Uuid) -> Self {
        Caller {
            workspace: desk,
            name: self.name.clone(),
            token: self.token.clone(),
            turn: None,
            ..*self
        }
    }

    /// Lets the account's other changes go ahead, for a request that changes nothing and may take long.
    pub fn end_turn(&mut self) {
        self.turn = None;
    }

    /// Refuses a guest, and an account that goes with its class. `wish` is such as `teach a class`.
    pub fn require_lasting_account(&self, wish: &str) -> Result<()> {
        let who = match self.kind {
            AccountKind::Password | AccountKind::School => return Ok(()),
            AccountKind::Guest => "A guest",
            AccountKind::Card => "A sign-in card",
        };
        Err(Error::new(
            ProblemCode::WrongState,
            format!("{who} cannot {wish}. Sign up or sign in first."),
        ))
    }

    /// What the audit log calls it.
    pub fn actor(&self) -> &str {
        self.name.as_deref().unwrap_or("a guest")
    }

    /// A token that has leaked must not be able to make itself permanent.
    pub fn require_session(&self) -> Result<()> {
        let message = "A token cannot manage tokens, passwords, accounts, keys, agents, members or the webhook. Sign in to do this.";
        self.token
            .is_none()
            .then_some(())
            .ok_or_else(|| Error::new(ProblemCode::Forbidden, message))
    }

    /// Whether it may still read the workspace.
    pub async fn is_still_valid(&self, app: &App) -> bool {
        let query = sqlx::query!(
            "select credentials.id from credentials join memberships using (account_id) join accounts on accounts.id = account_id
             where credentials.id = $1 and memberships.workspace_id = $2 and coalesce(expires_at > now(), true) and not is_disabled",
            self.credential,
            self.workspace
        );
        query.fetch_optional(&app.db).await.is_ok_and(|row| row.is_some())
    }
}

/// Refuses a request that lacks the runner token.
pub async fn runner_only(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    // How long it takes to compare hashes says nothing about the token.
    if bearer(request.headers()).map(secret::hash) != Some(secret::hash(&app.runner_token)) {
        let message = "The runner token is missing or wrong. Set TUSSOCK_RUNNER_TOKEN to the same \
                       value for the server and the runner.";
        return Err(Error::new(ProblemCode::SignedOut, message));
    }
    Ok(next.run(request).await)
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
