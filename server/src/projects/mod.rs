//! Projects, and the templates that they start from.

mod archives;
pub mod bin;
pub mod conflicts;
mod saves;
mod shares;
mod thinning;
pub mod versions;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::project::{NewFork, NewProject, Project, ProjectSummary, Rename, Template};
use tussock_api::{ProblemCode, limits};
use tussock_project::{Files, templates};
use utoipa_axum::routes;
use uuid::Uuid;

pub use self::bin::remove;
use crate::accounts::Caller;
use crate::administration::quotas;
use crate::app::App;
use crate::builds;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, Routes, checked_name};

/// A whole project in JSON, with room for its escapes.
const FILES_BODY_BYTES: usize = 3 * tussock_project::MAX_TOTAL_BYTES;

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(list_templates)).routes(routes!(shares::read_shared))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(get_project, rename_project, bin::delete_project))
        .routes(routes!(fork_project))
        .routes(routes!(saves::save))
        .routes(routes!(conflicts::get_conflict, conflicts::discard_conflict))
        .routes(routes!(versions::list_versions))
        .routes(routes!(versions::get_version))
        .routes(routes!(versions::restore_version))
        .routes(routes!(archives::import_project))
        .routes(routes!(archives::export_project))
        .routes(routes!(bin::list_bin))
        .routes(routes!(bin::purge_project))
        .routes(routes!(bin::restore_project))
}

pub fn developer_routes() -> Routes {
    Routes::new().routes(routes!(shares::get_share, shares::share_project, shares::revoke_share))
}

/// The project, if it is the caller's.
pub async fn find(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<ProjectSummary> {
    find_in(db, caller.workspace, id).await
}

async fn find_in(db: impl PgExecutor<'_>, workspace: Uuid, id: Uuid) -> Result<ProjectSummary> {
    let row = sqlx::query!(
        r#"select name, template, version, epoch_ms(updated_at) as "updated_ms!"
           from projects where id = $1 and workspace_id = $2 and deleted_at is null"#,
        id,
        workspace
    )
    .fetch_optional(db)
    .await?
    .ok_or_else(|| Error::not_found("project"))?;
    let (version, updated_ms) = (row.version as u32, row.updated_ms);
    Ok(ProjectSummary { id, name: row.name, template: row.template, version, updated_ms })
}

/// Makes a project of `files`, which are as the service keeps them. The workspace must be locked.
pub async fn create(
    db: &mut PgConnection,
    workspace: Uuid,
    name: &str,
    template: Option<&str>,
    files: &Files,
) -> Result<Uuid> {
    let id = sqlx::query_scalar!(
        "insert into projects (workspace_id, name, template, version) values ($1, $2, $3, 0) returning id",
        workspace,
        name,
        template
    );
    let id = id.fetch_one(&mut *db).await?;
    settle_in(db, workspace, id).await?;
    versions::add(db, id, &Files::default(), files, Default::default()).await?;
    Ok(id)
}

/// Gives a project that is new, or back from the bin, its board, unless it is one project too many.
async fn settle_in(db: &mut PgConnection, workspace: Uuid, id: Uuid) -> Result<()> {
    let board = sqlx::query!(
        "insert into boards (project_id, workspace_id) select $2, $1
         where (select count(*) from projects where workspace_id = $1 and deleted_at is null) <= $3",
        workspace,
        id,
        limits::PROJECTS as i64
    );
    if board.execute(db).await?.rows_affected() == 0 {
        let message = format!("A workspace has at most {} projects. Delete one.", limits::PROJECTS);
        return Err(Error::new(ProblemCode::Quota, message));
    }
    Ok(())
}

/// The project with its newest files, if it is the workspace's.
pub async fn open(app: &App, workspace: Uuid, id: Uuid) -> Result<Project> {
    let mut tx = app.db.begin_with("begin isolation level repeatable read read only").await?;
    let ProjectSummary { name, template, version, .. } = find_in(&mut *tx, workspace, id).await?;
    let project = Project {
        id,
        workspace,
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
    Ok(project)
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
           from projects where workspace_id = $1 and deleted_at is null order by updated_at desc"#,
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
    quotas::check_storage(&app, &mut tx, caller.workspace).await?;
    let id = create(&mut tx, caller.workspace, name, new.template.as_deref(), &files).await?;
    tx.commit().await?;
    Ok(Json(open(&app, caller.workspace, id).await?))
}

/// Copies a project's newest version into a new project of the same workspace
#[utoipa::path(post, path = "/projects/{project}/forks", request_body = NewFork,
    responses((status = 200, body = Project)))]
async fn fork_project(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(fork): Payload<NewFork>,
) -> Result<Json<Project>> {
    const MARK: &str = " (fork)";
    let mut tx = app.begin_in(caller.workspace).await?;
    let original = find(&mut *tx, &caller, id).await?;
    let stem = original.name.chars().take(limits::NAME_CHARACTERS - MARK.len());
    let name = fork.name.unwrap_or_else(|| stem.chain(MARK.chars()).collect());
    let files = Files::from_texts(versions::read(&mut *tx, id, original.version).await?)?;
    let template = original.template.as_deref();
    quotas::check_storage(&app, &mut tx, caller.workspace).await?;
    let id = create(&mut tx, caller.workspace, checked_name(&name)?, template, &files).await?;
    tx.commit().await?;
    Ok(Json(open(&app, caller.workspace, id).await?))
}

/// Opens a project
#[utoipa::path(get, path = "/projects/{project}", responses((status = 200, body = Project)))]
async fn get_project(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Project>> {
    Ok(Json(open(&app, caller.workspace, id).await?))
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
