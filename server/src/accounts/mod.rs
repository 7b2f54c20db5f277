//! Guests, accounts, sessions and API tokens.

mod access;
mod caller;
pub mod code;
pub mod password;
pub mod secret;
pub mod sessions;
mod throttle;
mod tokens;

use sqlx::PgPool;
use utoipa_axum::routes;

pub use self::access::Audience;
pub use self::caller::{Caller, SESSION_IDLE_DAYS, bearer, cookie_name, runner_only};
pub use self::throttle::{Meters, Throttle};
use crate::error::Result;
use crate::http::Routes;

pub fn public_routes() -> Routes {
    Routes::new()
        .routes(routes!(sessions::start_as_guest))
        .routes(routes!(sessions::sign_up))
        .routes(routes!(sessions::sign_in, sessions::sign_out))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(sessions::get_account))
        .routes(routes!(sessions::change_password))
        .routes(routes!(tokens::list_tokens, tokens::create_token))
        .routes(routes!(tokens::revoke_token))
}

/// Removes expired sessions and all that long-gone guests have, and then the guests that nobody can be any more.
pub async fn forget_expired(db: &PgPool, guest_days: u32) -> Result<()> {
    sqlx::query!(
        "with reset as (delete from throttles where resets_at < now())
         delete from credentials
         where expires_at < now()
            or token_name is null and coalesce(used_at, created_at) < now() - make_interval(days => $1)
            or account_id in (
                select account_id from credentials join accounts on accounts.id = account_id where name is null
                group by account_id having max(coalesce(used_at, created_at)) < now() - make_interval(days => $2))",
        SESSION_IDLE_DAYS,
        guest_days.cast_signed()
    )
    .execute(db)
    .await?;
    sqlx::query!(
        "delete from workspaces where id in (
             select workspace_id from accounts
             where name is null and not exists (select from credentials where account_id = accounts.id))"
    )
    .execute(db)
    .await?;
    Ok(())
}
