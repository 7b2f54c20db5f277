//! What a release would change on each board of a selection.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use sqlx::PgConnection;
use tussock_api::ProblemCode;
use tussock_api::release::Release;
use tussock_api::rollout::{Preview, Prospect, Readiness, Scope};
use uuid::Uuid;

use super::compatibility::{Candidate, Checker};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::desired::{self, Changes, StoredSet};
use crate::fleet::selection;
use crate::http::Payload;
use crate::releases;
use crate::words::{from_json, one_line};

pub struct Plan {
    pub release: Release,
    /// Those that are online come first, so that they are the first waves.
    pub boards: Vec<(Prospect, Changes)>,
}

/// Says which boards a release would reach, and why the others cannot take it
#[utoipa::path(post, path = "/rollout-previews", request_body = Scope, responses((status = 200, body = Preview)))]
pub async fn preview_rollout(
    State(app): State<App>,
    caller: Caller,
    Payload(scope): Payload<Scope, { selection::BODY_BYTES }>,
) -> Result<Json<Preview>> {
    let plan = make(&app, &mut *app.db.acquire().await?, caller.workspace, &scope).await?;
    let (boards, mut counts) =
        (Vec::from_iter(plan.boards.into_iter().map(|(board, _)| board)), BTreeMap::new());
    boards.iter().for_each(|board| *counts.entry(board.readiness).or_default() += 1);
    Ok(Json(Preview { counts, boards }))
}

pub async fn make(
    app: &App,
    db: &mut PgConnection,
    workspace: Uuid,
    scope: &Scope,
) -> Result<Plan> {
    let release = releases::find(&mut *db, workspace, scope.release).await?;
    if release.withdrawn_ms.is_some() {
        let message = format!("The release {} has been withdrawn. Make a new one.", release.name);
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    let offered = offered(&release, scope.only.as_deref())?;
    let ids = selection::boards(db, workspace, &scope.select).await?;
    let rows = sqlx::query!(
        r#"select id, name as "name!", build_id, installed, is_online(state, heard_at) as "is_online!",
                  reported as "reported: StoredSet", desired as "desired: StoredSet",
                  settings as "settings: sqlx::types::Json<BTreeMap<String, String>>",
                  (select releases.name from targets join rollouts on rollouts.id = rollout_id join releases on releases.id = release_id
                   where board_id = boards.id and rollouts.state in ('running', 'paused', 'halted')
                     and (is_open or targets.state in ('waiting', 'soaking')) limit 1) as busy_with
           from boards where id = any($1) order by is_online(state, heard_at) desc, lower(name), id"#,
        &ids
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let (mut checker, mut boards) =
        (Checker::new(app, db, workspace, release.build).await?, Vec::new());
    for row in rows {
        let reported = row.reported.unwrap_or_default().0;
        let desired = row.desired.map_or_else(|| reported.clone(), |set| set.0);
        let others = reported.keys().chain(desired.keys()).filter(|_| scope.only.is_none());
        let changes: Changes =
            others.map(|name| (name.clone(), None)).chain(offered.clone()).collect();
        let set = desired::changed(&desired, &changes);
        let differs = |name: &&String| {
            reported.get(*name) != set.get(*name) || desired.get(*name) != set.get(*name)
        };
        let differing = Vec::from_iter(changes.keys().filter(differs).cloned());

        let reason = match (row.busy_with, row.build_id, from_json(row.installed)?) {
            (Some(other), ..) => Some(format!("It is in a rollout of {other} that is not over. Finish or abort that.")),
            _ if differing.is_empty() => None,
            (_, Some(build), Some(installed)) => {
                let settings = desired::settings_package(&release.board_type, &row.settings);
                checker.objection(db, Candidate { build, installed: &installed, set, settings }).await?
            }
            (_, Some(_), None) => Some("It has reported no loaded tasks. If it has started, flash it with a project that has some.".to_owned()),
            (_, None, _) => Some("Its firmware is none of this workspace's builds. Flash it.".to_owned()),
        };
        let readiness = match reason {
            Some(_) => Readiness::Incompatible,
            None if differing.is_empty() => Readiness::Current,
            None if row.is_online => Readiness::Ready,
            None => Readiness::Offline,
        };
        boards.push((
            Prospect { board: row.id, name: row.name, readiness, reason, changes: differing },
            changes,
        ));
    }
    Ok(Plan { release, boards })
}

fn offered(release: &Release, only: Option<&[String]>) -> Result<Changes> {
    let mut all: Changes =
        release.components.iter().map(|it| (it.name.clone(), Some(it.hash.clone()))).collect();
    let Some(only) = only else { return Ok(all) };
    if only.is_empty() || only.iter().any(|name| !all.contains_key(name)) {
        let names = one_line(&Vec::from_iter(all.into_keys()).join(", "));
        return Err(Error::invalid(format!(
            "`only` must name some of the release's components: {names}."
        )));
    }
    all.retain(|name, _| only.contains(name));
    Ok(all)
}
