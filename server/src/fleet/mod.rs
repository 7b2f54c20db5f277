//! A workspace's fleet: the boards that belong to no project, what they run and what they should.

mod boards;
pub mod desired;
mod edits;
pub mod engine;
pub mod overview;
pub mod packages;
mod reconcile;
pub mod selection;
pub mod versions;
pub mod virtual_boards;

use sqlx::{PgConnection, PgExecutor};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::error::{Error, Result};
use crate::http::Routes;
use crate::workspaces::audit;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(overview::get_fleet))
        .routes(routes!(boards::list_fleet_boards, edits::edit_boards))
        .routes(routes!(boards::get_fleet_board))
        .routes(routes!(virtual_boards::add_virtual_boards))
}

/// Refuses a board that is not in the caller's fleet.
pub async fn require_board(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<()> {
    let found = sqlx::query!(
        "select id from fleet_boards where id = $1 and workspace_id = $2",
        id,
        caller.workspace
    );
    found.fetch_optional(db).await?.map(drop).ok_or_else(|| Error::not_found("board in the fleet"))
}

/// Records what was done to a board, unless it is only a project's virtual one.
pub async fn audit_board(
    db: &mut PgConnection,
    caller: &Caller,
    id: Uuid,
    action: &str,
    detail: &str,
) -> Result<()> {
    let name = sqlx::query_scalar!(r#"select name as "name!" from fleet_boards where id = $1"#, id);
    match name.fetch_optional(&mut *db).await? {
        Some(name) => audit::record(db, caller, action, &name, detail).await,
        None => Ok(()),
    }
}
