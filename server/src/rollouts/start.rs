//! Freezing a plan into a rollout.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use sqlx::PgConnection;
use tussock_api::rollout::{Gates, NewRollout, Readiness, Rollout, TargetState};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::{gates, plan, view};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::desired::Changes;
use crate::fleet::selection;
use crate::http::Payload;
use crate::hub::{self, Topic};
use crate::words::count;
use crate::workspaces::audit;

/// A rollout as it is stored.
pub struct Frozen {
    pub release: Uuid,
    pub undoes: Option<Uuid>,
    pub request: Option<Uuid>,
    pub components: BTreeSet<String>,
    pub soak_seconds: u32,
    pub gates: Gates,
    pub targets: Vec<Target>,
}

/// Its fields are columns of `targets`.
#[derive(Serialize)]
pub struct Target {
    pub board_id: Uuid,
    pub wave: Option<i32>,
    pub state: TargetState,
    pub changes: Changes,
    pub message: Option<String>,
}

/// Starts a rollout to the boards that the selection has now
#[utoipa::path(post, path = "/rollouts", request_body = NewRollout, responses((status = 200, body = Rollout)))]
pub async fn start_rollout(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewRollout, { selection::BODY_BYTES }>,
) -> Result<Json<Rollout>> {
    check(&new)?;
    let mut tx = app.begin_in(caller.workspace).await?;
    let repeated = sqlx::query!(
        "select id, release_id from rollouts where workspace_id = $1 and request = $2",
        caller.workspace,
        new.request
    );
    match repeated.fetch_optional(&mut *tx).await? {
        Some(old) if old.release_id == new.scope.release => {
            return Ok(Json(view::find(&mut *tx, &caller, old.id).await?));
        }
        Some(_) => {
            return Err(Error::invalid(
                "That `request` has started a rollout of another release. Choose a new one.",
            ));
        }
        None => {}
    }
    let plan = plan::make(&app, &mut tx, caller.workspace, &new.scope).await?;
    let sizes = new.waves.iter().map(|size| *size as usize).chain([usize::MAX]);
    let mut waves = (1..).zip(sizes).flat_map(|(wave, size)| repeat_n(wave, size));
    let (mut components, mut targets) = (BTreeSet::new(), Vec::new());
    for (board, changes) in plan.boards {
        let (state, wave) = match board.readiness {
            Readiness::Ready | Readiness::Offline => {
                components.extend(board.changes);
                (TargetState::Waiting, waves.next())
            }
            Readiness::Current => (TargetState::Unchanged, None),
            Readiness::Incompatible => (TargetState::Skipped, None),
        };
        targets.push(Target { board_id: board.board, wave, state, changes, message: board.reason });
    }
    let taking = targets.iter().filter(|target| target.wave.is_some()).count();
    if taking == 0 {
        let message = match targets.iter().find_map(|target| target.message.as_ref()) {
            Some(reason) => format!(
                "No board of the selection can take the release. Of one, the preview says: {reason}"
            ),
            None if targets.is_empty() => "The selection has no boards. Choose others.".to_owned(),
            None => "Every board of the selection has the release already.".to_owned(),
        };
        return Err(Error::new(ProblemCode::WrongState, message));
    }

    let NewRollout { request, soak_seconds, gates, .. } = new;
    let frozen = Frozen {
        release: plan.release.id,
        undoes: None,
        request,
        components,
        soak_seconds,
        gates,
        targets,
    };
    let rollout = frozen.store(&mut tx, &caller).await?;
    let detail = format!(
        "{} to {} in {}, soaking {soak_seconds} s. Gates: {}",
        rollout.components.join(", "),
        count(taking, "board"),
        count(rollout.waves.len(), "wave"),
        gates::describe(&rollout.gates)
    );
    audit::record(&mut *tx, &caller, "rollout.start", &rollout.release_name, &detail).await?;
    tx.commit().await?;
    Ok(Json(rollout))
}

fn check(new: &NewRollout) -> Result<()> {
    let longest = limits::SOAK_SECONDS;
    Err(Error::invalid(if new.waves.len() > limits::WAVES || new.waves.contains(&0) {
        format!(
            "Give at most {} waves, each of at least one board. One more takes the rest.",
            limits::WAVES
        )
    } else if new.soak_seconds > longest {
        format!("A soak lasts at most {longest} seconds, which is a week.")
    } else if !(1..=longest).contains(&new.gates.silence_seconds) {
        format!("Allow a silence of 1 to {longest} seconds.")
    } else {
        return Ok(());
    }))
}

impl Frozen {
    /// The workspace must be locked.
    pub async fn store(self, db: &mut PgConnection, caller: &Caller) -> Result<Rollout> {
        sqlx::query!(
            "delete from rollouts where id in (select id from rollouts where workspace_id = $1 order by created_at desc offset $2)
                 and id is distinct from $3 and state not in ('running', 'paused', 'halted')
                 and not exists (select from targets where rollout_id = id and state in ('updating', 'soaking'))
                 and not exists (select from rollouts as later where undoes = rollouts.id)",
            caller.workspace,
            limits::ROLLOUTS as i64 - 1,
            self.undoes
        )
        .execute(&mut *db)
        .await?;
        let id = sqlx::query_scalar!(
            "with rollout as (
                 insert into rollouts (workspace_id, release_id, undoes, request, components, waves, soak_seconds, gates, created_by)
                 values ($1, $2, $3, $4, $5, $6, $7, $8, $9) returning id),
             frozen as (
                 insert into targets (rollout_id, board_id, wave, state, changes, message)
                 select id, board_id, wave, state, changes, message from rollout, jsonb_populate_recordset(null::targets, $10))
             select id from rollout",
            caller.workspace,
            self.release,
            self.undoes,
            self.request,
            &Vec::from_iter(self.components),
            self.targets.iter().filter_map(|target| target.wave).max().unwrap_or(0),
            self.soak_seconds as i32,
            serde_json::to_value(&self.gates)?,
            caller.actor(),
            serde_json::to_value(&self.targets)?
        );
        let id = id.fetch_one(&mut *db).await?;
        hub::notify(&mut *db, Topic::Fleets).await?;
        view::find(db, caller, id).await
    }
}
