//! Builds, as their owners see them.

mod cache;
mod handlers;
mod output;
pub mod queue;
pub mod retention;
pub mod runner;
mod stream;
mod submit;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::IntoResponse;
use serde::Deserialize;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::build::{Build, BuildReport, BuildStatus};
use tussock_api::workspace::Role;
use tussock_api::{ProblemCode, limits};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Routes};
use crate::words::from_json;
use crate::{boards, projects};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_builds, submit::create_build))
        .routes(routes!(get_build))
        .routes(routes!(cancel_build))
        .routes(routes!(download_firmware))
        .routes(routes!(handlers::list_handlers))
        .routes(routes!(handlers::replay))
        .routes(routes!(stream::follow_build))
}

/// Refuses a build that is not the caller's.
async fn authorize(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<()> {
    let found = sqlx::query!(
        "select builds.id from builds join projects on projects.id = project_id
         where builds.id = $1 and workspace_id = $2 and check_run_id is null",
        id,
        caller.workspace
    );
    found.fetch_optional(db).await?.map(drop).ok_or_else(|| Error::not_found("build"))
}

/// What a build has made, and from what.
pub struct Succeeded {
    /// Of its artifact.
    pub digest: String,
    pub report: BuildReport,
    pub project: Uuid,
    pub version: u32,
}

/// Refuses a build that is not that workspace's, or has made nothing.
pub async fn succeeded(db: impl PgExecutor<'_>, workspace: Uuid, id: Uuid) -> Result<Succeeded> {
    let found = sqlx::query!(
        "select firmware, result, project_id, builds.version from builds join projects on projects.id = project_id
         where builds.id = $1 and workspace_id = $2",
        id,
        workspace
    );
    let row = found.fetch_optional(db).await?.ok_or_else(|| Error::not_found("build"))?;
    let (Some(digest), Some(BuildStatus::Succeeded { report, .. })) =
        (row.firmware, from_json(row.result)?)
    else {
        return Err(Error::new(
            ProblemCode::WrongState,
            "Only a build that has succeeded has firmware.",
        ));
    };
    Ok(Succeeded { digest, report, project: row.project_id, version: row.version as u32 })
}

async fn load(db: impl PgExecutor<'_>, id: Uuid) -> Result<Build> {
    load_all(db, &[id]).await?.pop().ok_or_else(|| Error::not_found("build"))
}

pub async fn load_all(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<Build>> {
    let rows = sqlx::query!(
        r#"select id, project_id, version, run, result, epoch_ms(created_at) as "created_ms!",
                  case when state = 'queued'
                      then (select position from build_queue where build_queue.id = builds.id)
                  end as position,
                  (select count(*) from online_runners) as "runners!"
           from builds where id = any($1) order by created_at desc"#,
        ids
    )
    .fetch_all(db)
    .await?;
    let builds = rows.into_iter().map(|row| {
        let status = match (row.result, row.position) {
            (Some(result), _) => serde_json::from_str(&result)?,
            (None, Some(position)) => {
                BuildStatus::Queued { position: position as u32, runners: row.runners as u32 }
            }
            (None, None) => BuildStatus::Running,
        };
        let (version, created_ms) = (row.version as u32, row.created_ms);
        Ok(Build { id: row.id, project: row.project_id, version, run: row.run, status, created_ms })
    });
    builds.collect()
}

/// A project's last `count` builds, the newest first.
pub async fn newest(db: &mut PgConnection, project: Uuid, count: usize) -> Result<Vec<Build>> {
    let ids = sqlx::query_scalar!(
        "select id from builds where project_id = $1 and check_run_id is null order by created_at desc limit $2",
        project,
        count as i64
    )
    .fetch_all(&mut *db)
    .await?;
    load_all(db, &ids).await
}

/// Cancels the project's unfinished build, if it has one. The workspace must be locked.
pub async fn cancel_unfinished(db: &mut PgConnection, project: Uuid, replaced: bool) -> Result<()> {
    let unfinished = sqlx::query_scalar!(
        "select id from builds where project_id = $1 and result is null and check_run_id is null",
        project
    );
    match unfinished.fetch_optional(&mut *db).await? {
        Some(id) => queue::conclude(db, id, BuildStatus::Cancelled { replaced }).await,
        None => Ok(()),
    }
}

/// Lists a project's builds, the newest first
#[utoipa::path(get, path = "/projects/{project}/builds", responses((status = 200, body = [Build])))]
async fn list_builds(
    State(app): State<App>,
    caller: Caller,
    Path(project): Path<Uuid>,
) -> Result<Json<Vec<Build>>> {
    let mut db = app.db.acquire().await?;
    projects::find(&mut *db, &caller, project).await?;
    Ok(Json(newest(&mut db, project, limits::BUILDS).await?))
}

/// Says how far a build is
#[utoipa::path(get, path = "/builds/{build}", responses((status = 200, body = Build)))]
async fn get_build(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Build>> {
    authorize(&app.db, &caller, id).await?;
    Ok(Json(load(&app.db, id).await?))
}

/// Cancels a build. One that has finished stays as it is
#[utoipa::path(post, path = "/builds/{build}/cancel", responses((status = 200, body = Build)))]
async fn cancel_build(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Build>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    authorize(&mut *tx, &caller, id).await?;
    queue::conclude(&mut tx, id, BuildStatus::Cancelled { replaced: false }).await?;
    let build = load(&mut *tx, id).await?;
    tx.commit().await?;
    Ok(Json(build))
}

#[derive(Clone, Copy, Default, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Elf,
    Hex,
    Bin,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Download {
    /// Only HEX and BIN have the loaded tasks where the board looks for them.
    #[serde(default)]
    #[param(inline)]
    format: Format,
}

/// Downloads a build's firmware
///
/// If it calls a gateway, each HEX or BIN file has an identity and a key of its own, and is for one board.
#[utoipa::path(get, path = "/builds/{build}/firmware", params(Download),
    responses((status = 200, content_type = "application/octet-stream")))]
async fn download_firmware(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    download: Result<Query<Download>, QueryRejection>,
) -> Result<impl IntoResponse> {
    let format =
        download.map_err(|_| Error::invalid("The format is one of: elf, hex, bin."))?.format;
    let image = async || {
        let mut tx = app.begin_in(caller.workspace).await?;
        let mut image = boards::images::read(&app, &mut tx, caller.workspace, id, id).await?;
        if image.calls_gateway() {
            if caller.role.min(caller.most) < Role::Developer {
                let message = "This file would enrol a board in the workspace, which takes a developer. Download the ELF file.";
                return Err(Error::new(ProblemCode::Forbidden, message));
            }
            let identity = Uuid::new_v4();
            image = boards::images::read(&app, &mut tx, caller.workspace, id, identity).await?;
            crate::agents::admission::enrol(
                &app,
                &mut tx,
                caller.workspace,
                identity,
                id,
                &mut image,
            )
            .await?;
        }
        Ok::<_, Error>(tx.commit().await.map(|()| image)?)
    };
    let (extension, bytes) = match format {
        Format::Elf => ("elf", firmware(&app, &caller, id).await?),
        Format::Hex => ("hex", image().await?.to_hex().into()),
        Format::Bin => ("bin", image().await?.to_bin().into()),
    };
    Ok((
        [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"firmware.{extension}\""))],
        bytes,
    ))
}

/// What a build of the caller's has made.
async fn firmware(app: &App, caller: &Caller, id: Uuid) -> Result<bytes::Bytes> {
    app.artifacts.get(&succeeded(&app.db, caller.workspace, id).await?.digest).await
}
