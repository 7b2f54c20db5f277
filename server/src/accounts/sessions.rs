//! Starting as a guest, signing up, and signing in and out.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sqlx::{PgConnection, PgTransaction};
use tussock_api::ProblemCode;
use tussock_api::account::{Account, AccountKind, Credentials, PasswordChange};
use tussock_api::limits::CARD_SESSION_HOURS;
use uuid::Uuid;

use super::throttle::Throttle;
use super::{Caller, password, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Payload, checked_name};

/// The longest that browsers allow. The server decides when a session really ends.
const COOKIE_SECONDS: u32 = 400 * 24 * 60 * 60;

pub type Cookie = [(HeaderName, String); 1];

/// Says who the caller is
#[utoipa::path(get, path = "/account", responses((status = 200, body = Account)))]
pub async fn get_account(caller: Caller) -> Json<Account> {
    Json(caller.describe())
}

/// Makes a guest and starts its session, unless the caller has a session
#[utoipa::path(post, path = "/guests", responses((status = 200, body = Account)))]
pub async fn start_as_guest(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response> {
    if let Some(caller) = Caller::of_session(&app, &headers).await? {
        return Ok(Json(caller.describe()).into_response());
    }
    require_open(&app)?;
    Throttle::arrivals(peer.ip()).count(&app.db).await?;
    let mut tx = app.db.begin().await?;
    let guest = create_guest(&mut tx).await?;
    Ok((start_session(&app, tx, &guest, None).await?, Json(guest)).into_response())
}

/// Signs up. A guest becomes the new account
#[utoipa::path(post, path = "/accounts", request_body = Credentials,
    responses((status = 200, body = Account)))]
pub async fn sign_up(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Payload(credentials): Payload<Credentials>,
) -> Result<Response> {
    require_open(&app)?;
    let name = checked_name(&credentials.name)?;
    Throttle::arrivals(peer.ip()).count(&app.db).await?;
    let password_hash = password::hash(credentials.password).await?;
    let before = Caller::of_session(&app, &headers).await?;

    let mut tx = app.db.begin().await?;
    let guest = match &before {
        Some(caller) if caller.name.is_none() => caller.describe(),
        _ => create_guest(&mut tx).await?,
    };
    name_guest(&mut tx, guest.id, name, &password_hash).await?;
    let account = Account { name: Some(name.to_owned()), kind: AccountKind::Password, ..guest };
    Ok((start_session(&app, tx, &account, before).await?, Json(account)).into_response())
}

/// Makes a guest an account with a password.
pub async fn name_guest(db: &mut PgConnection, guest: Uuid, name: &str, hash: &str) -> Result<()> {
    let named = sqlx::query!(
        "update accounts set name = $2, name_key = $3, password_hash = $4
         where id = $1 and name is null",
        guest,
        name,
        name_key(name),
        hash
    );
    match named.execute(db).await {
        Ok(done) if done.rows_affected() == 1 => Ok(()),
        Ok(_) => {
            let message = "This guest has just signed up or in. Reload the page.";
            Err(Error::new(ProblemCode::WrongState, message))
        }
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => {
            let message = "An account has that name already. Sign in, or choose another name.";
            Err(Error::new(ProblemCode::NameTaken, message))
        }
        Err(error) => Err(error.into()),
    }
}

fn require_open(app: &App) -> Result<()> {
    let message = "This service has no guests and no sign-up. Sign in, or ask its administrator for an account.";
    app.config.is_open.then_some(()).ok_or_else(|| Error::new(ProblemCode::Forbidden, message))
}

/// Signs in. A guest's projects join the account
#[utoipa::path(post, path = "/session", request_body = Credentials,
    responses((status = 200, body = Account)))]
pub async fn sign_in(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Payload(credentials): Payload<Credentials>,
) -> Result<Response> {
    let name = checked_name(&credentials.name)?;
    Throttle::arrivals(peer.ip()).count(&app.db).await?;
    let (account, hash) = authenticate(&app, name, credentials.password).await?;
    let mut tx = app.db.begin().await?;
    hold_password(&mut tx, account.id, &hash).await?;
    let cookie = enter(&app, tx, &account, &headers).await?;
    Ok((cookie, Json(account)).into_response())
}

/// Signs a browser in to `account`, with whatever it had made as a guest, and commits.
pub async fn enter(
    app: &App,
    mut tx: PgTransaction<'_>,
    account: &Account,
    headers: &HeaderMap,
) -> Result<Cookie> {
    let before = Caller::from_cookie(app, &mut tx, headers).await?;
    if let Some(guest) = before.as_ref().filter(|caller| caller.kind == AccountKind::Guest) {
        absorb(&mut tx, guest, account).await?;
    }
    start_session(app, tx, account, before).await
}

/// Signs out, or revokes the token that it is sent with
#[utoipa::path(delete, path = "/session", responses((status = 204)))]
pub async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response> {
    if let Some(caller) = Caller::from_headers(&app, &headers).await? {
        end_session(&mut *app.db.acquire().await?, &caller).await?;
    }
    Ok((StatusCode::NO_CONTENT, cookie(&app, "", Some(0))).into_response())
}

/// Changes the password and ends the account's other sessions
#[utoipa::path(put, path = "/account/password", request_body = PasswordChange,
    responses((status = 204)))]
pub async fn change_password(
    State(app): State<App>,
    caller: Caller,
    Payload(change): Payload<PasswordChange>,
) -> Result<StatusCode> {
    caller.require_session()?;
    let (Some(name), AccountKind::Password) = (&caller.name, caller.kind) else {
        let message = "This account has no password. Sign up to make one that has.";
        return Err(Error::new(ProblemCode::WrongState, message));
    };
    let (_, old) = authenticate(&app, name, change.current).await?;
    let new = password::hash(change.new).await?;
    let mut tx = app.db.begin().await?;
    hold_password(&mut tx, caller.account, &old).await?;
    sqlx::query!(
        "with changed as (update accounts set password_hash = $3 where id = $1)
         delete from credentials where account_id = $1 and token_name is null and id <> $2",
        caller.account,
        caller.credential,
        new
    )
    .execute(&mut *tx)
    .await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

pub fn name_key(name: &str) -> String {
    name.to_lowercase()
}

/// Checking a password takes long, and one that was replaced meanwhile must open nothing.
async fn hold_password(db: &mut PgConnection, account: Uuid, hash: &str) -> Result<()> {
    let same = sqlx::query!(
        "select id from accounts where id = $1 and password_hash = $2 for no key update",
        account,
        hash
    );
    let replaced =
        || Error::new(ProblemCode::WrongPassword, "The password has just been replaced.");
    same.fetch_optional(db).await?.map(drop).ok_or_else(replaced)
}

/// Gives the account, and the hash that the password matches.
async fn authenticate(app: &App, name: &str, password: String) -> Result<(Account, String)> {
    let key = name_key(name);
    let throttle = Throttle::passwords(&key);
    throttle.count(&app.db).await?;
    let found = sqlx::query!(
        "select id, workspace_id, name, password_hash, is_administrator from accounts where name_key = $1",
        key
    )
    .fetch_optional(&app.db)
    .await?;
    password::verify(password, found.as_ref().and_then(|row| row.password_hash.clone())).await?;
    throttle.clear(&app.db).await?;
    let row = found.expect("only an account has a password that matches");
    let account = Account {
        id: row.id,
        name: row.name,
        workspace: row.workspace_id,
        kind: AccountKind::Password,
        is_administrator: row.is_administrator,
    };
    Ok((account, row.password_hash.unwrap_or_default()))
}

pub async fn create_guest(db: &mut PgConnection) -> Result<Account> {
    let row = sqlx::query!(
        "with workspace as (insert into workspaces default values returning id)
         insert into accounts (workspace_id) select id from workspace returning id, workspace_id"
    )
    .fetch_one(db)
    .await?;
    Ok(Account {
        id: row.id,
        name: None,
        workspace: row.workspace_id,
        kind: AccountKind::Guest,
        is_administrator: false,
    })
}

/// Moves all that a guest has to an account, whatever the account's quotas, and ends the guest.
async fn absorb(db: &mut PgConnection, guest: &Caller, account: &Account) -> Result<()> {
    let workspaces: &[Uuid] = &[guest.workspace, account.workspace];
    sqlx::query!("select id from workspaces where id = any($1) order by id for update", workspaces)
        .fetch_all(&mut *db)
        .await?;
    // In another tab the guest may have signed up meanwhile, and is then an account of its own.
    let still_guest = sqlx::query!(
        "select id from accounts where id = $1 and name is null for no key update",
        guest.account
    );
    if still_guest.fetch_optional(&mut *db).await?.is_none() {
        return Ok(());
    }
    // The guest may have been someone else at this laptop, whose agent must not reach a student's desk.
    if account.kind == AccountKind::Card {
        sqlx::query!(
            "with pairings as (delete from pairings where workspace_id = $1)
             delete from boards where workspace_id = $1 and serial is not null",
            guest.workspace
        )
        .execute(&mut *db)
        .await?;
    } else {
        sqlx::query!(
            "with keys as (update board_keys set workspace_id = $2 where workspace_id = $1)
             insert into webhooks (workspace_id, url, secret) select $2, url, secret from webhooks where workspace_id = $1
             on conflict do nothing",
            guest.workspace,
            account.workspace
        )
        .execute(&mut *db)
        .await?;
    }
    // Of a real board that both know, the guest has the newer story, unless it is a class's.
    sqlx::query!(
        "delete from boards where id in (
             select case when own.lent_from is null and own.seat is null then own.id else guests.id end
             from boards as own join boards as guests using (serial)
             where guests.workspace_id = $1 and own.workspace_id = $2)",
        guest.workspace,
        account.workspace
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "with moved as (update projects set workspace_id = $2 where workspace_id = $1),
              boards as (update boards set workspace_id = $2 where workspace_id = $1),
              pairings as (update pairings set workspace_id = $2 where workspace_id = $1),
              releases as (update releases as guests set workspace_id = $2, name = case
                               when exists (select from releases where workspace_id = $2 and name = guests.name)
                               then name || ' (' || left(id::text, 8) || ')' else name end
                           where workspace_id = $1),
              rollouts as (update rollouts set workspace_id = $2, request = null where workspace_id = $1),
              samples as (update fleet_samples set workspace_id = $2 where workspace_id = $1),
              audit as (update audit set workspace_id = $2 where workspace_id = $1),
              -- The guest's boards trust these, and the account's own key stays the newest.
              keys as (update signing_keys set workspace_id = $2, created_at = to_timestamp(0)
                       where workspace_id = $1)
         update builds set account_id = $4 where account_id = $3",
        guest.workspace,
        account.workspace,
        guest.account,
        account.id
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!("delete from workspaces where id = $1", guest.workspace).execute(db).await?;
    Ok(())
}

/// Ends the session from `before`, so that a cookie which someone else knew gains nothing.
async fn start_session(
    app: &App,
    mut tx: PgTransaction<'_>,
    account: &Account,
    before: Option<Caller>,
) -> Result<Cookie> {
    if let Some(before) = before {
        end_session(&mut tx, &before).await?;
    }
    let session = secret::generate();
    // A school's laptop passes from hand to hand.
    let is_card = account.kind == AccountKind::Card;
    let started = sqlx::query!(
        "insert into credentials (account_id, secret_hash, expires_at)
         select id, $2, now() + make_interval(hours => $3) from accounts where id = $1 and not is_disabled",
        account.id,
        secret::hash(&session),
        is_card.then_some(CARD_SESSION_HOURS as i32)
    );
    if started.execute(&mut *tx).await?.rows_affected() == 0 {
        return Err(Error::new(
            ProblemCode::Forbidden,
            "This account is disabled. Ask the service's administrator.",
        ));
    }
    tx.commit().await?;
    Ok(cookie(app, &session, (!is_card).then_some(COOKIE_SECONDS)))
}

async fn end_session(db: &mut PgConnection, caller: &Caller) -> Result<()> {
    sqlx::query!("delete from credentials where id = $1", caller.credential).execute(db).await?;
    Ok(())
}

/// Without `seconds`, it lasts until the browser is closed.
fn cookie(app: &App, value: &str, seconds: Option<u32>) -> Cookie {
    let name = &app.cookie_name;
    let is_https = app.config.public_url.as_ref().is_some_and(|url| url.starts_with("https:"));
    let secure = if is_https { "; Secure" } else { "" };
    let age = seconds.map(|seconds| format!("; Max-Age={seconds}")).unwrap_or_default();
    let cookie = format!("{name}={value}; Path=/{age}; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, cookie)]
}
