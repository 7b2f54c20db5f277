//! How far rollouts are.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use sqlx::PgExecutor;
use sqlx::types::Json as Stored;
use tussock_api::rollout::{Gates, Rollout, Target, TargetPage, TargetState, Wave};
use tussock_api::telemetry::Figures;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Page, Params, Path};
use crate::words::{from_word, word};

type Counts = Stored<Vec<(Option<usize>, TargetState, u32)>>;
pub type StoredFigures = Stored<BTreeMap<String, Figures>>;

pub async fn find(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<Rollout> {
    load(db, caller, Some(id), (0, 1)).await?.pop().ok_or_else(|| Error::not_found("rollout"))
}

async fn load(
    db: impl PgExecutor<'_>,
    caller: &Caller,
    id: Option<Uuid>,
    (offset, limit): (i64, i64),
) -> Result<Vec<Rollout>> {
    let rows = sqlx::query!(
        r#"select page.id, release_id, name, components, undoes, state, reason, waves, soak_seconds, page.created_by,
                  gates as "gates: Stored<Gates>", epoch_ms(page.created_at) as "created_ms!",
                  array(select epoch_ms(unnest(opened_at))) as "opened_ms!",
                  (select coalesce(jsonb_agg(jsonb_build_array(wave, state, count)), '[]')
                   from (select wave, state, count(*) from targets where rollout_id = page.id group by 1, 2) as counts) as "counts!: Counts"
           from (select * from rollouts where workspace_id = $1 and id = coalesce($2, id)
                 order by created_at desc offset $3 limit $4) as page
           join releases on releases.id = release_id order by page.created_at desc"#,
        caller.workspace,
        id,
        offset,
        limit
    );
    let rollouts = rows.fetch_all(db).await?.into_iter().map(|row| {
        let wave =
            |index| Wave { opened_ms: row.opened_ms.get(index).copied(), counts: BTreeMap::new() };
        let (mut waves, mut counts) =
            (Vec::from_iter((0..row.waves as usize).map(wave)), BTreeMap::new());
        for (wave, state, count) in row.counts.0 {
            *counts.entry(state).or_default() += count;
            if let Some(wave) = wave.and_then(|wave| waves.get_mut(wave - 1)) {
                wave.counts.insert(state, count);
            }
        }
        Ok(Rollout {
            id: row.id,
            release: row.release_id,
            release_name: row.name,
            components: row.components,
            undoes: row.undoes,
            state: from_word(row.state)?,
            reason: row.reason,
            waves,
            counts,
            soak_seconds: row.soak_seconds as u32,
            gates: row.gates.0,
            created_by: row.created_by,
            created_ms: row.created_ms,
        })
    });
    rollouts.collect()
}

/// Lists the workspace's rollouts, the newest first
#[utoipa::path(get, path = "/rollouts", params(Page), responses((status = 200, body = [Rollout])))]
pub async fn list_rollouts(
    State(app): State<App>,
    caller: Caller,
    Params(page): Params<Page>,
) -> Result<Json<Vec<Rollout>>> {
    Ok(Json(load(&app.db, &caller, None, page.offset_and_limit()?).await?))
}

/// Says how far a rollout is
#[utoipa::path(get, path = "/rollouts/{rollout}", responses((status = 200, body = Rollout)))]
pub async fn get_rollout(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Rollout>> {
    Ok(Json(find(&app.db, &caller, id).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InState {
    #[param(inline)]
    state: Option<TargetState>,
}

/// Lists some of a rollout's boards, with their figures from before and after
#[utoipa::path(get, path = "/rollouts/{rollout}/targets", params(InState, Page), responses((status = 200, body = TargetPage)))]
pub async fn list_targets(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Params(InState { state }): Params<InState>,
    Params(page): Params<Page>,
) -> Result<Json<TargetPage>> {
    let (offset, limit) = page.offset_and_limit()?;
    let counts = find(&app.db, &caller, id).await?.counts;
    let total = counts
        .iter()
        .filter(|(own, _)| state.is_none_or(|state| state == **own))
        .map(|(_, count)| count)
        .sum();
    let rows = sqlx::query!(
        r#"select board_id, name as "name!", wave, targets.state, targets.attempts, message,
                  is_online(boards.state, heard_at) as "is_online!", epoch_ms(installed_at) as installed_ms,
                  before as "before: StoredFigures", after as "after: StoredFigures"
           from targets join boards on id = board_id
           where rollout_id = $1 and targets.state = coalesce($2, targets.state)
           order by targets.state <> 'failed', wave, lower(name), id offset $3 limit $4"#,
        id,
        state.map(word),
        offset,
        limit
    );
    let targets = rows.fetch_all(&app.db).await?.into_iter().map(|row| {
        Ok(Target {
            board: row.board_id,
            name: row.name,
            wave: row.wave.map(|wave| wave as u32),
            state: from_word(row.state)?,
            is_online: row.is_online,
            attempts: row.attempts as u32,
            message: row.message,
            installed_ms: row.installed_ms,
            before: row.before.unwrap_or_default().0,
            after: row.after.unwrap_or_default().0,
        })
    });
    Ok(Json(TargetPage { total, targets: targets.collect::<Result<_>>()? }))
}
