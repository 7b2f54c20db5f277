//! Listing, making and changing accounts. Each change is in its administrator's own audit log.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use sqlx::PgConnection;
use tussock_api::ProblemCode;
use tussock_api::administration::{
    AccountPage, IssuedPassword, MAX_QUOTA, ManagedAccount, NewAccount, Rights,
};
use uuid::Uuid;

use crate::accounts::{Caller, Throttle, password, sessions};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Page, Params, Path, Payload, checked_name};
use crate::words::{from_word, one_line};
use crate::workspaces::audit;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Search {
    /// A part of the name.
    search: Option<String>,
}

/// Lists accounts by name, with administrators first and guests last
#[utoipa::path(get, path = "/administration/accounts", params(Search, Page),
    responses((status = 200, body = AccountPage)))]
pub async fn list_accounts(
    State(app): State<App>,
    _: Caller,
    Params(Search { search }): Params<Search>,
    Params(page): Params<Page>,
) -> Result<Json<AccountPage>> {
    let (search, (offset, limit)) =
        (one_line(search.unwrap_or_default().trim()), page.offset_and_limit()?);
    let total = sqlx::query_scalar!(
        r#"select count(*) as "total!" from accounts where strpos(coalesce(name_key, lower(name), ''), $1) > 0"#,
        sessions::name_key(&search)
    );
    let rows = sqlx::query!(
        r#"select id, name, kind, is_administrator, is_disabled, storage_mib, builds_per_day,
                  stored_bytes(id) as "stored_bytes!",
                  (select epoch_ms(max(used_at)) from credentials where account_id = page.id) as seen_ms
           from (select * from accounts where strpos(coalesce(name_key, lower(name), ''), $1) > 0
                 order by not is_administrator, lower(name), id offset $2 limit $3) as page
           order by not is_administrator, lower(name), id"#,
        sessions::name_key(&search),
        offset,
        limit
    );
    let accounts = rows.fetch_all(&app.db).await?.into_iter().map(|row| {
        Ok(ManagedAccount {
            id: row.id,
            name: row.name,
            kind: from_word(row.kind)?,
            stored_bytes: row.stored_bytes as u64,
            last_seen_ms: row.seen_ms,
            rights: Rights {
                is_administrator: row.is_administrator,
                is_disabled: row.is_disabled,
                storage_mib: row.storage_mib.map(i32::cast_unsigned),
                builds_per_day: row.builds_per_day.map(i32::cast_unsigned),
            },
        })
    });
    let (accounts, total) =
        (accounts.collect::<Result<_>>()?, total.fetch_one(&app.db).await? as u32);
    Ok(Json(AccountPage { total, accounts, quotas: app.config.quotas }))
}

/// Makes an account with a random password
#[utoipa::path(post, path = "/administration/accounts", request_body = NewAccount,
    responses((status = 200, body = IssuedPassword)))]
pub async fn create_account(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewAccount>,
) -> Result<Json<IssuedPassword>> {
    let (name, (password, hash)) = (checked_name(&new.name)?, password::generate().await?);
    let mut tx = app.db.begin().await?;
    let account = sessions::create_guest(&mut tx).await?.id;
    sessions::name_guest(&mut tx, account, name, &hash).await?;
    audit::record(&mut *tx, &caller, "account.create", name, "").await?;
    tx.commit().await?;
    Ok(Json(IssuedPassword { account, name: name.to_owned(), password }))
}

/// Sets an account's quotas, and whether it is an administrator or is disabled
#[utoipa::path(put, path = "/administration/accounts/{account}", request_body = Rights, responses((status = 204)))]
pub async fn set_rights(
    State(app): State<App>,
    caller: Caller,
    Path(account): Path<Uuid>,
    Payload(rights): Payload<Rights>,
) -> Result<StatusCode> {
    if account == caller.account && (rights.is_disabled || !rights.is_administrator) {
        let message = "You cannot disable or demote yourself. Ask another administrator.";
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    if rights.storage_mib.max(rights.builds_per_day) > Some(MAX_QUOTA) {
        return Err(Error::invalid(format!("A quota is at most {MAX_QUOTA}.")));
    }
    let mut tx = app.db.begin().await?;
    let changed = sqlx::query!(
        r#"with ended as (delete from credentials where account_id = $1 and $3 and exists (
               select from accounts where id = $1 and name is not null))
           update accounts set is_administrator = $2, is_disabled = $3, storage_mib = $4, builds_per_day = $5
           where id = $1 returning name, kind in ('password', 'school') as "is_lasting!""#,
        account,
        rights.is_administrator,
        rights.is_disabled,
        rights.storage_mib.map(u32::cast_signed),
        rights.builds_per_day.map(u32::cast_signed)
    );
    let changed =
        changed.fetch_optional(&mut *tx).await?.ok_or_else(|| Error::not_found("account"))?;
    if rights.is_administrator && !changed.is_lasting {
        let message = "A guest or a sign-in card cannot be an administrator. Make them an account.";
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    let (name, detail) =
        (changed.name.unwrap_or(account.to_string()), serde_json::to_string(&rights)?);
    audit::record(&mut *tx, &caller, "account.change", &name, &detail).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Gives an account a random password, and ends its sessions and tokens
#[utoipa::path(post, path = "/administration/accounts/{account}/password",
    responses((status = 200, body = IssuedPassword)))]
pub async fn reset_password(
    State(app): State<App>,
    caller: Caller,
    Path(account): Path<Uuid>,
) -> Result<Json<IssuedPassword>> {
    if account == caller.account {
        return Err(Error::new(
            ProblemCode::WrongState,
            "Change your own password on your account's page.",
        ));
    }
    let (password, hash) = password::generate().await?;
    let mut tx = app.db.begin().await?;
    let name = replace_password(&mut tx, account, &hash).await?;
    audit::record(&mut *tx, &caller, "account.reset", &name, "").await?;
    tx.commit().await?;
    Ok(Json(IssuedPassword { account, name, password }))
}

/// Gives the account's name.
pub async fn replace_password(db: &mut PgConnection, account: Uuid, hash: &str) -> Result<String> {
    let name = sqlx::query_scalar!(
        r#"update accounts set password_hash = $2 where id = $1 and kind = 'password' returning name as "name!""#,
        account,
        hash
    );
    let name = name.fetch_optional(&mut *db).await?.ok_or_else(|| {
        let message = "No account with a password has that ID. A teacher renews a card, and a school its own sign-in.";
        Error::new(ProblemCode::NotFound, message)
    })?;
    // By itself, so that it sees the session of a sign-in that the update has waited for.
    sqlx::query!("delete from credentials where account_id = $1", account)
        .execute(&mut *db)
        .await?;
    // Whoever has forgotten theirs has usually tried too many.
    Throttle::passwords(&sessions::name_key(&name)).clear(db).await?;
    Ok(name)
}
