//! Asking for a build.

use axum::Json;
use axum::extract::State;
use sqlx::PgConnection;
use tussock_api::build::{Build, NewBuild};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::{cache, retention};
use crate::accounts::Caller;
use crate::administration::quotas;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::hub::{self, Topic};
use crate::projects;

/// Builds a project, and with `run` starts its board. It replaces the project's unfinished build
#[utoipa::path(post, path = "/projects/{project}/builds", request_body = NewBuild,
    responses((status = 200, body = Build)))]
pub async fn create_build(
    State(app): State<App>,
    caller: Caller,
    Path(project): Path<Uuid>,
    Payload(new): Payload<NewBuild>,
) -> Result<Json<Build>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let newest = projects::find(&mut *tx, &caller, project).await?.version;
    let version = new.version.unwrap_or(newest);
    let digest = projects::versions::digest(&mut *tx, project, version).await?;

    // Someone who clicks again and again would otherwise never let the build finish.
    let same = sqlx::query_scalar!(
        "update builds set run = run or $3, version = $4
         where project_id = $1 and digest = $2 and result is null and check_run_id is null
         returning id",
        project,
        digest,
        new.run,
        version as i32
    );
    let id = match same.fetch_optional(&mut *tx).await? {
        Some(id) => id,
        None => {
            super::cancel_unfinished(&mut tx, project, true).await?;
            let id = sqlx::query_scalar!(
                "insert into builds (project_id, account_id, version, digest, run)
                 values ($1, $2, $3, $4, $5) returning id",
                project,
                caller.account,
                version as i32,
                digest,
                new.run
            )
            .fetch_one(&mut *tx)
            .await?;
            if !cache::answer(&app, &mut tx, id, None).await? {
                check_unfinished(&mut tx, &caller).await?;
                quotas::count_build(&app, &mut tx, caller.account).await?;
                hub::notify(&mut *tx, Topic::Queue).await?;
            }
            retention::trim(&mut tx, project).await?;
            id
        }
    };
    let build = super::load(&mut *tx, id).await?;
    tx.commit().await?;
    Ok(Json(build))
}

async fn check_unfinished(db: &mut PgConnection, caller: &Caller) -> Result<()> {
    let unfinished = sqlx::query_scalar!(
        r#"select count(*) as "count!" from builds
           where account_id = $1 and state in ('queued', 'running') and check_run_id is null"#,
        caller.account
    );
    if unfinished.fetch_one(db).await? as usize > limits::ACTIVE_BUILDS {
        let message = format!(
            "This account has {} builds waiting already. Let one finish, or cancel one.",
            limits::ACTIVE_BUILDS
        );
        return Err(Error::new(ProblemCode::Quota, message));
    }
    Ok(())
}
