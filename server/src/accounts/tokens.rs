//! API tokens, which act as their account except on tokens and passwords.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use tussock_api::account::{IssuedToken, NewToken, Token};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::{Caller, secret};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, checked_name};

/// Lets people and secret scanners tell what a token is for.
const PREFIX: &str = "tussock_";

/// Lists the account's tokens
#[utoipa::path(get, path = "/tokens", responses((status = 200, body = [Token])))]
pub async fn list_tokens(State(app): State<App>, caller: Caller) -> Result<Json<Vec<Token>>> {
    caller.require_session()?;
    let tokens = sqlx::query_as!(
        Token,
        r#"select id, token_name as "name!", epoch_ms(created_at) as "created_ms!",
                  epoch_ms(used_at) as last_used_ms
           from credentials where account_id = $1 and token_name is not null order by created_at"#,
        caller.account
    );
    Ok(Json(tokens.fetch_all(&app.db).await?))
}

/// Makes a token
#[utoipa::path(post, path = "/tokens", request_body = NewToken,
    responses((status = 200, body = IssuedToken)))]
pub async fn create_token(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewToken>,
) -> Result<Json<IssuedToken>> {
    caller.require_session()?;
    let name = checked_name(&new.name)?;
    let secret = format!("{PREFIX}{}", secret::generate());
    let mut tx = app.begin_in(caller.workspace).await?;
    let token = sqlx::query_as!(
        Token,
        r#"insert into credentials (account_id, secret_hash, token_name)
           select $1, $2, $3
           where (select count(token_name) from credentials where account_id = $1) < $4
           returning id, token_name as "name!", epoch_ms(created_at) as "created_ms!",
                     epoch_ms(used_at) as last_used_ms"#,
        caller.account,
        secret::hash(&secret),
        name,
        limits::TOKENS as i64
    )
    .fetch_optional(&mut *tx)
    .await?
    .ok_or_else(|| {
        let message = format!("An account has at most {} tokens. Revoke one.", limits::TOKENS);
        Error::new(ProblemCode::Quota, message)
    })?;
    tx.commit().await?;
    Ok(Json(IssuedToken { token, secret }))
}

/// Revokes a token
#[utoipa::path(delete, path = "/tokens/{token}", responses((status = 204)))]
pub async fn revoke_token(
    State(app): State<App>,
    caller: Caller,
    Path(token): Path<Uuid>,
) -> Result<StatusCode> {
    sqlx::query!(
        "select id from credentials where id = $1 and account_id = $2 and token_name is not null",
        token,
        caller.account
    )
    .fetch_optional(&app.db)
    .await?
    .ok_or_else(|| Error::not_found("token"))?;
    caller.require_session()?;
    sqlx::query!("delete from credentials where id = $1", token).execute(&app.db).await?;
    Ok(StatusCode::NO_CONTENT)
}
