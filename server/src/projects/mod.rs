//! Projects, and the templates that they start from.

mod conflicts;
mod saves;
pub mod versions;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::PgExecutor;
use tussock_api::board::BoardState;
use tussock_api::project::{NewProject, Project, ProjectSummary, Rename, Template};
use tussock_api::{ProblemCode, limits};
use tussock_project::{Files, templates};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, Routes, checked_name};
use crate::hub::{self, Topic};
use crate::workspaces::audit;
use crate::{boards, builds, releases};

/// A whole project in JSON, with room for its escapes.
const FILES_BODY_BYTES: usize = 3 * tussock_project::MAX_TOTAL_BYTES;

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(list_templates))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(get_project, rename_project, delete_project))
        .routes(routes!(saves::save))
        .routes(routes!(conflicts::get_conflict, conflicts::discard_conflict))
        .routes(routes!(versions::list_versions))
        .routes(routes!(versions::get_version))
}

/// The project, if it is the caller's.
pub async fn find(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<ProjectSummary> {
    let row = sqlx::query!(
        r#"select name, template, version, epoch_ms(updated_at) as "updated_ms!"
           from projects where id = $1 and workspace_id = $2"#,
        id,
        caller.workspace
    )
    .fetch_optional(db)
    .await?
    .ok_or_else(|| Error::not_found("project"))?;
    let (version, updated_ms) = (row.version as u32, row.updated_ms);
    Ok(ProjectSummary { id, name: row.name, template: row.template, version, updated_ms })
}

/// Lists the templates
#[utoipa::path(get, path = "/templates", responses((status = 200, body = [Template])))]
async fn list_templates() -> Json<Vec<Template>> {
    let describe = |template: &templates::Template| Template {
        name: template.name.clone(),
        title: template.title.clone(),
        description: template.description.clone(),
        open: template.open.clone(),
    };
    Json(templates::all().iter().map(describe).collect())
}

/// Lists the caller's projects, the last changed first
#[utoipa::path(get, path = "/projects", responses((status = 200, body = [ProjectSummary])))]
async fn list_projects(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<Vec<ProjectSummary>>> {
    let projects = sqlx::query!(
        r#"select id, name, template, version, epoch_ms(updated_at) as "updated_ms!"
           from projects where workspace_id = $1 order by updated_at desc"#,
        caller.workspace
    )
    .map(|row| ProjectSummary {
        id: row.id,
        name: row.name,
        template: row.template,
        version: row.version as u32,
        updated_ms: row.updated_ms,
    });
    Ok(Json(projects.fetch_all(&app.db).await?))
}

/// Makes a project from a template or from files
#[utoipa::path(post, path = "/projects", request_body = NewProject,
    responses((status = 200, body = Project)))]
async fn create_project(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewProject, FILES_BODY_BYTES>,
) -> Result<Json<Project>> {
    let (title, files) = match (&new.template, &new.files) {
        (Some(name), None) => {
            let template = templates::find(name).map_err(Error::invalid)?;
            (template.title.as_str(), template.files())
        }
        (None, Some(files)) => ("Untitled", Files::from_texts(files)?),
        _ => return Err(Error::invalid("A new project needs either `template` or `files`.")),
    };
    let name = checked_name(new.name.as_deref().unwrap_or(title))?;

    let mut tx = app.begin_in(caller.workspace).await?;
    let id = sqlx::query_scalar!(
        r#"with project as (
             insert into projects (workspace_id, name, template, version)
             select $1, $2, $3, 0
             where (select count(*) from projects where workspace_id = $1) < $4
             returning id)
         insert into boards (project_id, workspace_id) select id, $1 from project returning project_id as "id!""#,
        caller.workspace,
        name,
        new.template,
        limits::PROJECTS as i64
    )
    .fetch_optional(&mut *tx)
    .await?
    .ok_or_else(|| {
        let message = format!("A workspace has at most {} projects. Delete one.", limits::PROJECTS);
        Error::new(ProblemCode::Quota, message)
    })?;
    versions::add(&mut tx, id, &Files::default(), &files, None).await?;
    tx.commit().await?;
    get_project(State(app), caller, Path(id)).await
}

/// Opens a project
#[utoipa::path(get, path = "/projects/{project}", responses((status = 200, body = Project)))]
async fn get_project(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Project>> {
    let mut tx = app.db.begin_with("begin isolation level repeatable read read only").await?;
    let ProjectSummary { name, template, version, .. } = find(&mut *tx, &caller, id).await?;
    let project = Project {
        id,
        workspace: caller.workspace,
        name,
        template,
        version,
        files: versions::read(&mut *tx, id, version).await?,
        conflicts: conflicts::list(&mut tx, id).await?,
        board: sqlx::query_scalar!("select id from boards where project_id = $1", id)
            .fetch_one(&mut *tx)
            .await?,
        last_build: builds::newest(&mut tx, id, 1).await?.pop(),
    };
    tx.commit().await?;
    Ok(Json(project))
}

/// Renames a project
#[utoipa::path(patch, path = "/projects/{project}", request_body = Rename, responses((status = 204)))]
async fn rename_project(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(rename): Payload<Rename>,
) -> Result<StatusCode> {
    find(&app.db, &caller, id).await?;
    sqlx::query!("update projects set name = $2 where id = $1", id, checked_name(&rename.name)?)
        .execute(&app.db)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Deletes a project with its builds, its board and its withdrawn releases
#[utoipa::path(delete, path = "/projects/{project}", responses((status = 204)))]
async fn delete_project(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let name = find(&mut *tx, &caller, id).await?.name;
    releases::require_unused(&mut tx, id).await?;
    audit::record(&mut *tx, &caller, "project.delete", &name, "").await?;
    builds::cancel_unfinished(&mut tx, id, false).await?;
    let followed = sqlx::query_scalar!(
        r#"select run_id as "run!" from boards join builds on builds.id = build_id
           where builds.project_id = $1 and boards.project_id is null and active"#,
        id
    );
    for run in followed.fetch_all(&mut *tx).await? {
        boards::runs::change(&mut tx, run, BoardState::Stopped, Some("Its project was deleted."))
            .await?;
    }
    let board = sqlx::query_scalar!("delete from boards where project_id = $1 returning id", id)
        .fetch_one(&mut *tx)
        .await?;
    sqlx::query!("delete from projects where id = $1", id).execute(&mut *tx).await?;
    hub::notify(&mut *tx, Topic::Board(board)).await?;
    hub::notify(&mut *tx, Topic::Runners).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
