//! The set that each board should have: what it has, with the changes of its open targets on top.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use sqlx::types::Json;
use tussock_api::event::Installed;
use uuid::Uuid;

use crate::error::Result;
use crate::hub::{self, Topic};

/// Hashes by the name of their task or handler.
pub type Set = BTreeMap<String, String>;
pub type StoredSet = Json<Set>;
/// `None` removes a component.
pub type Changes = BTreeMap<String, Option<String>>;

pub fn set_of(installed: &Installed) -> Set {
    installed.tasks.iter().map(|task| (task.name.clone(), task.hash.clone())).collect()
}

pub fn changed(set: &Set, changes: &Changes) -> Set {
    let kept = set.iter().filter(|(name, _)| !changes.contains_key(*name));
    let new = changes.iter().filter_map(|(name, hash)| Some((name, hash.as_ref()?)));
    kept.chain(new).map(|(name, hash)| (name.clone(), hash.clone())).collect()
}

/// The package that carries a board's settings, if it has any.
pub fn settings_package(board_type: &str, settings: &BTreeMap<String, String>) -> Option<Vec<u8>> {
    (!settings.is_empty()).then(|| tussock_update::host::settings(board_type, settings))
}

/// Has the engine look at a board, if it is a fleet's.
pub async fn mark_due(db: &mut PgConnection, board: Uuid) -> Result<()> {
    let marked =
        sqlx::query!("update boards set is_due = true where id = $1 and project_id is null", board);
    if marked.execute(&mut *db).await?.rows_affected() > 0 {
        hub::notify(db, Topic::Fleets).await?;
    }
    Ok(())
}

/// Opens the waiting targets that those boards have in a rollout. The workspace must be locked.
pub async fn open(db: &mut PgConnection, rollout: Uuid, boards: &[Uuid], wave: i32) -> Result<()> {
    sqlx::query!(
        "with opened as (
             update targets set state = 'pending', wave = $3
             where rollout_id = $1 and board_id = any($2) and state = 'waiting' returning board_id, changes)
         update boards set desired = jsonb_strip_nulls(coalesce(desired, reported, '{}') || changes),
             sync = 'behind', sync_message = null, attempts = 0, is_due = true
         from opened where id = board_id",
        rollout,
        boards,
        wave
    )
    .execute(db)
    .await?;
    Ok(())
}

/// After some of their targets have been closed unfinished. The workspace must be locked.
///
/// An order that is on its way is not sent again. If the board carries it out all the same, it is taken back.
pub async fn take_back(db: &mut PgConnection, boards: &[Uuid]) -> Result<()> {
    sqlx::query!(
        "with renewed as (
             update boards set is_due = true, attempts = 0, desired = jsonb_strip_nulls(reported || (
                 select coalesce(jsonb_object_agg(key, value order by rollouts.created_at), '{}')
                 from targets join rollouts on rollouts.id = rollout_id, jsonb_each(changes)
                 where board_id = boards.id and is_open))
             where id = any($1) returning id, running_counter)
         update deploys set message = 'The update was called off.' from renewed
         where board_id = id and counter > running_counter and components is not null and message is null",
        boards
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lets what a board has stand, once its first report since a restore has been stored.
pub async fn adopt_reported(db: &mut PgConnection, board: Uuid) -> Result<()> {
    let has_desired = sqlx::query_scalar!(
        "update boards set is_restored = false where id = $1 returning desired is not null",
        board
    );
    if has_desired.fetch_one(&mut *db).await? == Some(true) {
        take_back(db, &[board]).await?;
    }
    Ok(())
}

/// For a board that someone has given other code by hand, which no rollout may then undo. The workspace must be locked.
pub async fn forsake(db: &mut PgConnection, board: Uuid, reason: &str) -> Result<()> {
    sqlx::query!(
        "with board as (
             update boards set desired = null, sync = 'current', sync_message = null, attempts = 0
             where id = $1 and project_id is null)
         update targets set state = 'cancelled', is_silent = false, message = $2
         where board_id = $1 and (is_open or is_silent or state in ('waiting', 'soaking'))",
        board,
        reason
    )
    .execute(db)
    .await?;
    Ok(())
}
