//! Releases: a build's tasks and handlers under a name. Nothing changes one but its withdrawal.

use axum::Json;
use axum::extract::State;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::release::{Component, NewRelease, Release};
use tussock_api::{ProblemCode, limits};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::packages;
use crate::http::{Path, Payload, Routes, checked_name};
use crate::workspaces::audit;
use crate::{builds, rollouts};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_releases, create_release))
        .routes(routes!(get_release))
        .routes(routes!(withdraw_release))
}

pub async fn find(db: impl PgExecutor<'_>, workspace: Uuid, id: Uuid) -> Result<Release> {
    load(db, workspace, Some(id), None).await?.pop().ok_or_else(|| Error::not_found("release"))
}

async fn load(
    db: impl PgExecutor<'_>,
    workspace: Uuid,
    id: Option<Uuid>,
    name: Option<&str>,
) -> Result<Vec<Release>> {
    let rows = sqlx::query!(
        r#"select releases.id, releases.name, notes, board_type, build_id, project_id, projects.name as project_name,
                  builds.version, created_by, epoch_ms(releases.created_at) as "created_ms!", epoch_ms(withdrawn_at) as withdrawn_ms,
                  (select jsonb_agg(jsonb_build_object('name', packages.name, 'hash', hash, 'is_handler', is_handler,
                                                       'bytes', octet_length(bytes)) order by packages.name)
                   from packages where packages.build_id = builds.id) as "components!: sqlx::types::Json<Vec<Component>>"
           from releases join builds on builds.id = build_id join projects on projects.id = project_id
           where releases.workspace_id = $1 and releases.id = coalesce($2, releases.id) and releases.name = coalesce($3, releases.name)
           order by releases.created_at desc"#,
        workspace,
        id,
        name
    );
    let releases = rows.map(|row| Release {
        id: row.id,
        name: row.name,
        notes: row.notes,
        board_type: row.board_type,
        build: row.build_id,
        project: row.project_id,
        project_name: row.project_name,
        version: row.version as u32,
        components: row.components.0,
        created_by: row.created_by,
        created_ms: row.created_ms,
        withdrawn_ms: row.withdrawn_ms,
    });
    Ok(releases.fetch_all(db).await?)
}

/// Refuses to let a project go whose source and symbols a release or a fleet still needs.
pub async fn require_unused(db: &mut PgConnection, project: Uuid) -> Result<()> {
    let used = sqlx::query!(
        r#"select name, withdrawn_at is not null as "is_withdrawn!" from releases join builds on builds.id = build_id
           where project_id = $1 and (withdrawn_at is null or exists (
               select from boards, packages
               where boards.workspace_id = releases.workspace_id and packages.build_id = builds.id
                 and hash in (reported ->> packages.name, desired ->> packages.name)
                 and not exists (select from workspace_packages as other join builds as theirs on theirs.id = other.build_id
                                 where other.hash = packages.hash and other.workspace_id = releases.workspace_id
                                   and theirs.project_id <> $1)))
           limit 1"#,
        project
    );
    let flashed = sqlx::query_scalar!(
        r#"select name as "name!" from boards join builds on builds.id = build_id
           where builds.project_id = $1 and (desired is not null or probe::jsonb @> '{"is_remote": true}') limit 1"#,
        project
    );
    if let Some(board) = flashed.fetch_optional(&mut *db).await? {
        let message = format!(
            "The fleet's board {board} was flashed with this project, and would get no more releases. Flash or remove it first."
        );
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    let message = match used.fetch_optional(db).await? {
        None => return Ok(()),
        Some(it) if it.is_withdrawn => format!(
            "Boards still run this project's release {}. Update or remove them first.",
            it.name
        ),
        Some(it) => {
            format!("The project holds the source of the release {}. Withdraw that first.", it.name)
        }
    };
    Err(Error::new(ProblemCode::WrongState, message))
}

/// Lists the workspace's releases, the newest first
#[utoipa::path(get, path = "/releases", responses((status = 200, body = [Release])))]
async fn list_releases(State(app): State<App>, caller: Caller) -> Result<Json<Vec<Release>>> {
    Ok(Json(load(&app.db, caller.workspace, None, None).await?))
}

/// Describes a release
#[utoipa::path(get, path = "/releases/{release}", responses((status = 200, body = Release)))]
async fn get_release(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Release>> {
    Ok(Json(find(&app.db, caller.workspace, id).await?))
}

/// Makes a release of a build's loaded tasks and handlers
#[utoipa::path(post, path = "/releases", request_body = NewRelease, responses((status = 200, body = Release)))]
async fn create_release(
    State(app): State<App>,
    caller: Caller,
    Payload(new): Payload<NewRelease>,
) -> Result<Json<Release>> {
    let name = checked_name(&new.name)?;
    if new.notes.chars().count() > limits::NOTES_CHARACTERS || new.notes.contains('\0') {
        return Err(Error::invalid(format!(
            "Notes are text of at most {} characters.",
            limits::NOTES_CHARACTERS
        )));
    }
    let mut tx = app.begin_in(caller.workspace).await?;
    let report = builds::succeeded(&mut *tx, caller.workspace, new.build).await?.report;
    let tasks = packages::of_build(&app, &mut tx, new.build).await?;
    if tasks.is_empty() {
        return Err(Error::invalid(
            "The build has no loaded task or handler, and a release is made of those. Add one in tasks/ or handlers/.",
        ));
    }
    if let Some(old) = load(&mut *tx, caller.workspace, None, Some(name)).await?.pop() {
        if old.withdrawn_ms.is_none()
            && old.components.iter().map(|it| &it.hash).eq(tasks.iter().map(|it| &it.hash))
        {
            return Ok(Json(old));
        }
        let message = format!(
            "There is a release called {name} already, and a release never changes. Choose another name."
        );
        return Err(Error::new(ProblemCode::NameTaken, message));
    }
    let id = sqlx::query_scalar!(
        "with kept as (update builds set is_kept = true where id = $2)
         insert into releases (workspace_id, build_id, name, notes, board_type, created_by) select $1, $2, $3, $4, $5, $6
         where (select count(*) from releases where workspace_id = $1) < $7 returning id",
        caller.workspace,
        new.build,
        name,
        new.notes,
        report.board,
        caller.actor(),
        limits::RELEASES as i64
    );
    let id = id.fetch_optional(&mut *tx).await?.ok_or_else(|| {
        let message = format!(
            "A workspace has at most {} releases. Withdraw those of an old project, and delete it.",
            limits::RELEASES
        );
        Error::new(ProblemCode::Quota, message)
    })?;
    let release = find(&mut *tx, caller.workspace, id).await?;
    let hashes = Vec::from_iter(tasks.iter().map(|task| format!("{} {:.8}", task.name, task.hash)))
        .join(", ");
    let detail = format!("{} v{}: {hashes}", release.project_name, release.version);
    audit::record(&mut *tx, &caller, "release.create", name, &detail).await?;
    tx.commit().await?;
    Ok(Json(release))
}

/// Withdraws a release, so that no further board takes it. Those that have it keep it
#[utoipa::path(post, path = "/releases/{release}/withdraw", responses((status = 200, body = Release)))]
async fn withdraw_release(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Release>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let withdrawn = sqlx::query!(
        r#"update releases set withdrawn_at = now() where id = $1 and withdrawn_at is null
           returning name, array(select id from rollouts where release_id = $1 and undoes is null) as "rollouts!""#,
        id
    );
    if let Some(withdrawn) = withdrawn.fetch_optional(&mut *tx).await? {
        for rollout in withdrawn.rollouts {
            rollouts::call_off(&mut tx, rollout, "Its release was withdrawn.").await?;
        }
        audit::record(&mut *tx, &caller, "release.withdraw", &withdrawn.name, "").await?;
    }
    let release = find(&mut *tx, caller.workspace, id).await?;
    tx.commit().await?;
    Ok(Json(release))
}
