//! The packages of the builds that a fleet has to do with, by hash. A board's set may come from several builds.

use std::collections::BTreeMap;

use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::desired::Set;
use crate::app::App;
use crate::deploys::contents::{self, Task};
use crate::error::Result;

/// Takes a build's packages out of its artifact, once. One that is lost or damaged has none.
pub async fn index(app: &App, db: &mut PgConnection, build: Uuid) -> Result<()> {
    let digest = sqlx::query_scalar!(
        "select firmware from builds where id = $1 and not exists (select from packages where build_id = $1)",
        build
    );
    let Some(Some(digest)) = digest.fetch_optional(&mut *db).await? else { return Ok(()) };
    let Some(Ok(tasks)) = app.artifacts.find(&digest).await?.map(|build| contents::tasks(&build))
    else {
        return Ok(());
    };
    sqlx::query!(
        "insert into packages (build_id, name, hash, is_handler, bytes)
         select $1, * from unnest($2::text[], $3::text[], $4::bool[], $5::bytea[]) on conflict do nothing",
        build,
        &Vec::from_iter(tasks.iter().map(|task| task.name.clone())),
        &Vec::from_iter(tasks.iter().map(|task| task.hash.clone())),
        &Vec::from_iter(tasks.iter().map(Task::is_handler)),
        &Vec::from_iter(tasks.iter().map(|task| task.package.clone()))
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A build's packages, in order of name.
pub async fn of_build(app: &App, db: &mut PgConnection, build: Uuid) -> Result<Vec<Task>> {
    index(app, db, build).await?;
    let tasks = sqlx::query_as!(
        Task,
        "select name, hash, bytes as package from packages where build_id = $1 order by name",
        build
    );
    Ok(tasks.fetch_all(db).await?)
}

/// The packages of a set, or the reason why it cannot be ordered.
pub async fn of_set(
    db: &mut PgConnection,
    workspace: Uuid,
    set: &Set,
) -> Result<Result<Vec<Task>, String>> {
    let rows = sqlx::query!(
        r#"select distinct on (hash) hash as "hash!", bytes as "bytes!" from workspace_packages
           where workspace_id = $1 and hash = any($2)"#,
        workspace,
        &Vec::from_iter(set.values().cloned())
    );
    let mut known: BTreeMap<_, _> =
        rows.fetch_all(db).await?.into_iter().map(|row| (row.hash, row.bytes)).collect();
    let task = |(name, hash): (&String, &String)| match known.remove(hash) {
        Some(package) => Ok(Task { name: name.clone(), hash: hash.clone(), package }),
        None => Err(format!(
            "This workspace has no build with the board's version of {name}. Roll out a whole release, or flash it."
        )),
    };
    Ok(set.iter().map(task).collect())
}

/// Keeps the builds that first had these hashes from being trimmed.
pub async fn keep(db: &mut PgConnection, workspace: Uuid, hashes: &[String]) -> Result<()> {
    sqlx::query!(
        "update builds set is_kept = true where not is_kept and id in (
             select distinct on (hash) build_id from workspace_packages
             where workspace_id = $1 and hash = any($2) order by hash, created_at)",
        workspace,
        hashes
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lets builds be trimmed again that no release, board or rollback needs any more.
pub async fn let_go(db: &PgPool) -> Result<()> {
    sqlx::query!(
        "with used as (select value from (select reported from boards union select desired from boards union select previous from targets)
                                         as sets, jsonb_each_text(reported))
         update builds set is_kept = false where id in (
             select id from builds where is_kept and not exists (select from releases where build_id = builds.id)
                 and not exists (select from packages join used on value = hash where build_id = builds.id)
             for no key update skip locked)"
    )
    .execute(db)
    .await?;
    Ok(())
}
