//! Taking one component of a rollout back. That is a rollout too: of one wave, which nothing halts.

use axum::Json;
use axum::extract::State;
use tussock_api::ProblemCode;
use tussock_api::rollout::{Gates, Rollback, Rollout, RolloutState, TargetState};
use uuid::Uuid;

use super::start::{Frozen, Target};
use super::{control, view};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::words::count;
use crate::workspaces::audit;

/// Aborts a rollout, and gives each board the version of one component that it had before
#[utoipa::path(post, path = "/rollouts/{rollout}/rollback", request_body = Rollback, responses((status = 200, body = Rollout)))]
pub async fn roll_back_component(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(Rollback { component }): Payload<Rollback>,
) -> Result<Json<Rollout>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let rollout = view::find(&mut *tx, &caller, id).await?;
    if rollout.undoes.is_some() {
        return Err(Error::new(
            ProblemCode::WrongState,
            "This is a rollback. To undo it, roll the release out again.",
        ));
    } else if !rollout.components.contains(&component) {
        return Err(Error::invalid(format!(
            "Name a component that the rollout changes: {}.",
            rollout.components.join(", ")
        )));
    }
    let repeated = sqlx::query_scalar!(
        "select id from rollouts where undoes = $1 and components[1] = $2 and state <> 'aborted'",
        id,
        component
    );
    if let Some(repeated) = repeated.fetch_optional(&mut *tx).await? {
        return Ok(Json(view::find(&mut *tx, &caller, repeated).await?));
    }

    let reason = format!("{component} was rolled back.");
    control::call_off(&mut tx, id, &reason).await?;
    let reasons = Vec::from_iter(rollout.reason.into_iter().chain([reason]));
    control::set_state(&mut tx, id, RolloutState::RolledBack, Some(&reasons.join(" "))).await?;
    // A board that something newer has reached since is left alone.
    let taken = sqlx::query!(
        "select board_id, previous ->> $2 as hash from targets join boards on id = board_id
         where rollout_id = $1 and previous is not null and desired is not null and changes ? $2
           and previous ->> $2 is distinct from changes ->> $2 and desired ->> $2 is not distinct from changes ->> $2",
        id,
        component
    );
    let targets = Vec::from_iter(taken.fetch_all(&mut *tx).await?.into_iter().map(|row| Target {
        board_id: row.board_id,
        wave: Some(1),
        state: TargetState::Waiting,
        changes: [(component.clone(), row.hash)].into(),
        message: None,
    }));
    let detail = format!("{component} on {}", count(targets.len(), "board"));
    audit::record(&mut *tx, &caller, "rollout.rollback", &rollout.release_name, &detail).await?;
    let gates = Gates {
        faults_per_hour: None,
        missed_per_hour: None,
        p99_percent: None,
        failed_boards: u32::MAX,
        ..rollout.gates
    };
    let components = [component].into();
    let frozen = Frozen {
        release: rollout.release,
        undoes: Some(id),
        request: None,
        components,
        soak_seconds: 0,
        gates,
        targets,
    };
    let rollback = frozen.store(&mut tx, &caller).await?;
    tx.commit().await?;
    Ok(Json(rollback))
}
