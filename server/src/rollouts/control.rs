//! Pausing, resuming and aborting. Asking for the state that a rollout is in changes nothing.

use axum::Json;
use axum::extract::State;
use sqlx::{PgConnection, PgTransaction};
use tussock_api::ProblemCode;
use tussock_api::rollout::RolloutState::{
    self, Aborted, Completed, Halted, Paused, RolledBack, Running,
};
use tussock_api::rollout::{Rollout, TargetState};
use uuid::Uuid;

use super::view;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::desired;
use crate::http::Path;
use crate::hub::{self, Topic};
use crate::words::word;
use crate::workspaces::audit;

/// The workspace must be locked.
pub async fn set_state(
    db: &mut PgConnection,
    id: Uuid,
    state: RolloutState,
    reason: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "update rollouts set state = $2, reason = $3 where id = $1",
        id,
        word(state),
        reason
    )
    .execute(&mut *db)
    .await?;
    hub::notify(db, Topic::Fleets).await
}

/// Takes a rollout's changes from every board that has not confirmed them, and says whether anything was left
/// to call off. The workspace must be locked.
pub async fn call_off(db: &mut PgConnection, id: Uuid, reason: &str) -> Result<bool> {
    let closed = sqlx::query!(
        r#"with unfinished as (
               select board_id, is_open from targets join boards on id = board_id
               where rollout_id = $1 and (targets.state = 'waiting' or is_silent
                   or is_open and jsonb_strip_nulls(reported || changes) is distinct from coalesce(reported, '[]')))
           update targets set is_silent = false, state = case when is_silent then state else 'cancelled' end,
               message = case when is_silent then message else $2 end
           from unfinished where rollout_id = $1 and targets.board_id = unfinished.board_id
           returning targets.board_id, unfinished.is_open as was_open"#,
        id,
        reason
    );
    let closed = closed.fetch_all(&mut *db).await?;
    desired::take_back(
        db,
        &Vec::from_iter(closed.iter().filter(|it| it.was_open).map(|it| it.board_id)),
    )
    .await?;
    let ended = sqlx::query!(
        "update rollouts set state = 'aborted', reason = concat_ws(' ', reason, $2::text)
         where id = $1 and (state in ('running', 'paused', 'halted') or state = 'completed' and $3)",
        id,
        reason,
        !closed.is_empty()
    );
    let has_ended = ended.execute(&mut *db).await?.rows_affected() > 0;
    hub::notify(db, Topic::Fleets).await?;
    Ok(has_ended)
}

async fn finish(
    mut tx: PgTransaction<'_>,
    caller: &Caller,
    id: Uuid,
    action: &str,
) -> Result<Json<Rollout>> {
    let rollout = view::find(&mut *tx, caller, id).await?;
    audit::record(&mut *tx, caller, action, &rollout.release_name, "").await?;
    tx.commit().await?;
    Ok(Json(rollout))
}

fn over() -> Error {
    Error::new(ProblemCode::WrongState, "The rollout is over. Start a new one.")
}

/// Holds a rollout: updates that are under way finish, and no other begins
#[utoipa::path(post, path = "/rollouts/{rollout}/pause", responses((status = 200, body = Rollout)))]
pub async fn pause_rollout(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Rollout>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let rollout = view::find(&mut *tx, &caller, id).await?;
    match rollout.state {
        Paused | Halted => return Ok(Json(rollout)),
        Running => {}
        Completed if rollout.counts.contains_key(&TargetState::Pending) => {}
        Completed | Aborted | RolledBack => return Err(over()),
    }
    set_state(&mut tx, id, Paused, None).await?;
    finish(tx, &caller, id, "rollout.pause").await
}

/// Lets a paused or halted rollout go on. The failures that halted it no longer count against it
#[utoipa::path(post, path = "/rollouts/{rollout}/resume", responses((status = 200, body = Rollout)))]
pub async fn resume_rollout(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Rollout>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let rollout = view::find(&mut *tx, &caller, id).await?;
    match rollout.state {
        Running | Completed => return Ok(Json(rollout)),
        Aborted | RolledBack => return Err(over()),
        Paused => {}
        Halted => {
            let accept = sqlx::query!(
                "update targets set is_accepted = true where rollout_id = $1 and state = 'failed'",
                id
            );
            accept.execute(&mut *tx).await?;
        }
    }
    sqlx::query!("update boards set is_due = true where id in (select board_id from targets where rollout_id = $1 and is_open)", id).execute(&mut *tx).await?;
    set_state(&mut tx, id, Running, None).await?;
    finish(tx, &caller, id, "rollout.resume").await
}

/// Ends a rollout. Boards that have confirmed the update keep it, and no other takes it
#[utoipa::path(post, path = "/rollouts/{rollout}/abort", responses((status = 200, body = Rollout)))]
pub async fn abort_rollout(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Rollout>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    if !call_off(&mut tx, id, "The rollout was aborted.").await? {
        return Ok(Json(view::find(&mut *tx, &caller, id).await?));
    }
    finish(tx, &caller, id, "rollout.abort").await
}
