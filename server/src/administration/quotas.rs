//! What an account may store and build.

use sqlx::PgConnection;
use tussock_api::ProblemCode;
use uuid::Uuid;

use crate::accounts::Throttle;
use crate::app::App;
use crate::error::{Error, Result};

/// Refuses to add to a workspace whose sponsor has no room left. The change that passes the quota is still kept.
pub async fn check_storage(app: &App, db: &mut PgConnection, workspace: Uuid) -> Result<()> {
    let full = sqlx::query_scalar!(
        r#"select coalesce(storage_mib, $2) as "mib!" from sponsors join accounts on id = account_id
           where sponsors.workspace_id = $1 and stored_bytes(id) >= coalesce(storage_mib, $2)::bigint << 20"#,
        workspace,
        app.config.quotas.storage_mib.cast_signed()
    );
    let Some(mib) = full.fetch_optional(db).await? else { return Ok(()) };
    let message = format!(
        "This workspace's owner has used all of their {mib} MiB. Delete a project and empty the bin, or ask an \
         administrator for more."
    );
    Err(Error::new(ProblemCode::Quota, message))
}

/// Counts a build that needs a runner.
pub async fn count_build(app: &App, db: &mut PgConnection, account: Uuid) -> Result<()> {
    let own = sqlx::query_scalar!("select builds_per_day from accounts where id = $1", account);
    let own = own.fetch_optional(&mut *db).await?.flatten();
    Throttle::builds(account, own.map_or(app.config.quotas.builds_per_day, i32::cast_unsigned))
        .count(db)
        .await
}
