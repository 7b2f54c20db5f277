//! The cache is the builds that have succeeded, found by their files' hash and their toolchain. The
//! files include the manifest, and so the board.
//!
//! A hit says that someone has built exactly these files, which would confirm a guess at a password in
//! an otherwise known project. So workspaces share only the builds of unchanged templates.

use std::sync::LazyLock;
use std::time::Duration;

use sqlx::PgConnection;
use tokio::time::timeout;
use tussock_api::build::BuildStatus;
use tussock_project::templates;
use uuid::Uuid;

use super::{output, queue};
use crate::app::App;
use crate::error::Result;

/// Building again is better than holding the lock for a store that is away.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

static PUBLIC: LazyLock<Vec<String>> =
    LazyLock::new(|| templates::all().iter().map(|template| template.files().hash()).collect());

/// Finishes an unfinished build from the cache if it can, and says whether it did. The workspace
/// must be locked.
///
/// `toolchain` is by default that of the runner which started last, so an upgrade counts at once.
pub async fn answer(
    app: &App,
    db: &mut PgConnection,
    build: Uuid,
    toolchain: Option<&str>,
) -> Result<bool> {
    let hit = sqlx::query!(
        r#"select built.id, built.toolchain, built.firmware as "firmware!", built.result as "result!"
           from builds as wanted
           join projects as ours on ours.id = wanted.project_id
           join builds as built on built.digest = wanted.digest and built.state = 'succeeded'
           join projects as theirs on theirs.id = built.project_id
           where wanted.id = $1 and wanted.result is null and wanted.check_run_id is null
             and (theirs.workspace_id = ours.workspace_id or wanted.digest = any($2))
             and built.toolchain = coalesce(
                 $3,
                 (select toolchain from online_runners order by created_at desc limit 1),
                 (select toolchain from runners order by seen_at desc limit 1))
           order by built.created_at desc
           limit 1
           for key share of built skip locked"#,
        build,
        &*PUBLIC,
        toolchain
    )
    .fetch_optional(&mut *db)
    .await?;
    let Some(hit) = hit else { return Ok(false) };
    let Ok(BuildStatus::Succeeded { report, .. }) = serde_json::from_str(&hit.result) else {
        return Ok(false);
    };
    if !matches!(timeout(STORE_PATIENCE, app.artifacts.has(&hit.firmware)).await, Ok(Ok(true))) {
        return Ok(false);
    }
    sqlx::query!(
        "update builds set toolchain = $2, firmware = $3 where id = $1",
        build,
        hit.toolchain,
        hit.firmware
    )
    .execute(&mut *db)
    .await?;
    output::copy(db, hit.id, build).await?;
    queue::succeed(db, build, report, true).await?;
    Ok(true)
}
