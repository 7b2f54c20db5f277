//! A project's files, version by version. A version stores only the files that it changed.

use axum::Json;
use axum::extract::State;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::project::{self, Version, VersionSummary};
use tussock_api::{ProblemCode, limits};
use tussock_project::{Files, FilesError};
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::Path;

impl From<FilesError> for Error {
    fn from(error: FilesError) -> Self {
        match error {
            FilesError::FileTooLarge(_)
            | FilesError::ProjectTooLarge(_)
            | FilesError::TooManyFiles(_) => Error::new(ProblemCode::TooLarge, error),
            _ => Error::invalid(error),
        }
    }
}

/// The files of a version that is known to be kept.
pub async fn read(db: impl PgExecutor<'_>, project: Uuid, version: u32) -> Result<project::Files> {
    let rows = sqlx::query!(
        "select path, content from files
         where project_id = $1 and since <= $2 and (until is null or until > $2)",
        project,
        version as i32
    )
    .fetch_all(db)
    .await?;
    let text = |content| String::from_utf8(content).map_err(Error::internal);
    rows.into_iter().map(|row| Ok((row.path, text(row.content)?))).collect()
}

/// The hash of a version's files.
pub async fn digest(db: impl PgExecutor<'_>, project: Uuid, version: u32) -> Result<String> {
    sqlx::query_scalar!(
        "select digest from versions where project_id = $1 and number = $2",
        project,
        version as i32
    )
    .fetch_optional(db)
    .await?
    .ok_or_else(|| {
        let message = format!("The project has no version {version}, or no longer keeps it.");
        Error::new(ProblemCode::NotFound, message)
    })
}

/// Makes `new` the version after the newest, which is `old`. The workspace must be locked.
pub async fn add(
    db: &mut PgConnection,
    project: Uuid,
    old: &Files,
    new: &Files,
    save_digest: Option<&[u8]>,
) -> Result<u32> {
    let differing = |these: &Files, those: &Files| -> (Vec<String>, Vec<Vec<u8>>) {
        let files =
            these.iter().filter(|(path, content)| those.get(path.as_str()) != Some(content));
        files.map(|(path, content)| (path.to_string(), content.to_vec())).unzip()
    };
    let (ended, _) = differing(old, new);
    let (paths, contents) = differing(new, old);
    let saved_bytes: usize = contents.iter().map(Vec::len).sum();

    let version = sqlx::query_scalar!(
        "with project as (
             update projects set version = version + 1, updated_at = now() where id = $1
             returning version),
         ended as (
             update files set until = version from project
             where project_id = $1 and until is null and path = any($2)),
         begun as (
             insert into files (project_id, path, since, content)
             select $1, path, version, content
             from project, unnest($3::text[], $4::bytea[]) as file (path, content))
         insert into versions (project_id, number, digest, save_digest, saved_bytes)
         select $1, version, $5, $6, $7 from project
         returning number",
        project,
        &ended,
        &paths,
        &contents,
        new.hash(),
        save_digest,
        saved_bytes as i32
    )
    .fetch_one(&mut *db)
    .await?;
    trim(db, project).await?;
    Ok(version as u32)
}

async fn trim(db: &mut PgConnection, project: Uuid) -> Result<()> {
    let dropped = sqlx::query!(
        "delete from versions
         where project_id = $1
           and number not in (select version from builds where project_id = $1)
           and number in (
               select number
               from (select number, count(*) over newer as count, sum(saved_bytes) over newer as bytes
                     from versions where project_id = $1
                     window newer as (order by number desc)) as history
               where count > $2 or bytes > $3)",
        project,
        limits::VERSIONS as i64,
        limits::HISTORY_BYTES as i64
    )
    .execute(&mut *db)
    .await?;
    if dropped.rows_affected() > 0 {
        sqlx::query!(
            "delete from files
             where project_id = $1 and until is not null and not exists (
                 select from versions where project_id = $1 and number >= since and number < until)",
            project
        )
        .execute(db)
        .await?;
    }
    Ok(())
}

/// Lists the versions that a project keeps, the newest first
#[utoipa::path(get, path = "/projects/{project}/versions",
    responses((status = 200, body = [VersionSummary])))]
pub async fn list_versions(
    State(app): State<App>,
    caller: Caller,
    Path(project): Path<Uuid>,
) -> Result<Json<Vec<VersionSummary>>> {
    super::find(&app.db, &caller, project).await?;
    let versions = sqlx::query!(
        r#"select number, epoch_ms(created_at) as "created_ms!"
           from versions where project_id = $1 order by number desc"#,
        project
    )
    .map(|row| VersionSummary { version: row.number as u32, created_ms: row.created_ms });
    Ok(Json(versions.fetch_all(&app.db).await?))
}

/// Reads a version's files
#[utoipa::path(get, path = "/projects/{project}/versions/{version}",
    responses((status = 200, body = Version)))]
pub async fn get_version(
    State(app): State<App>,
    caller: Caller,
    Path((project, version)): Path<(Uuid, u32)>,
) -> Result<Json<Version>> {
    super::find(&app.db, &caller, project).await?;
    let files = read(&app.db, project, version).await?;
    // A version that is still kept now was whole when it was read.
    digest(&app.db, project, version).await?;
    Ok(Json(Version { version, files }))
}
