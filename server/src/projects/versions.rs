//! A project's files, version by version. A version stores only the files that it changed.

use axum::Json;
use axum::extract::State;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::ProblemCode;
use tussock_api::project::{self, LISTED_PATHS, Restore, Saved, Version, VersionSummary};
use tussock_project::{Files, FilesError, ProjectPath};
use uuid::Uuid;

use super::thinning;
use crate::accounts::Caller;
use crate::administration::quotas;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};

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

/// What made a version.
#[derive(Default)]
pub struct Origin<'a> {
    pub save_digest: Option<&'a [u8]>,
    pub note: Option<String>,
}

/// Makes `new` the version after the newest, which is `old`. The workspace must be locked.
pub async fn add(
    db: &mut PgConnection,
    project: Uuid,
    old: &Files,
    new: &Files,
    origin: Origin<'_>,
) -> Result<u32> {
    let differing = |these: &Files, those: &Files| -> (Vec<String>, Vec<Vec<u8>>) {
        let files =
            these.iter().filter(|(path, content)| those.get(path.as_str()) != Some(content));
        files.map(|(path, content)| (path.to_string(), content.to_vec())).unzip()
    };
    let (ended, _) = differing(old, new);
    let (paths, contents) = differing(new, old);
    let saved_bytes: usize = contents.iter().map(Vec::len).sum();
    let replaces_work = origin.note.is_some() || ended.iter().any(|path| new.get(path).is_none());

    let version = sqlx::query_scalar!(
        "with project as (
             update projects set version = version + 1, updated_at = now() where id = $1
             returning version),
         ended as (
             update files set until = version from project
             where project_id = $1 and until is null and path = any($2)),
         marked as (
             update versions set is_landmark = true from project
             where $9 and project_id = $1 and number = version - 1),
         begun as (
             insert into files (project_id, path, since, content)
             select $1, path, version, content
             from project, unnest($3::text[], $4::bytea[]) as file (path, content))
         insert into versions (project_id, number, digest, save_digest, saved_bytes, note)
         select $1, version, $5, $6, $7, $8 from project
         returning number",
        project,
        &ended,
        &paths,
        &contents,
        new.hash(),
        origin.save_digest,
        saved_bytes as i32,
        origin.note,
        replaces_work
    )
    .fetch_one(&mut *db)
    .await?;
    thinning::thin(db, project).await?;
    Ok(version as u32)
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
    // A change whose own version was thinned away shows in the next one that is kept.
    let versions = sqlx::query!(
        r#"select number, note, epoch_ms(created_at) as "created_ms!", count(path) as "changed!",
                  (array_remove(array_agg(path order by path), null))[:$2] as "paths!"
           from versions left join (
               select distinct path, (select min(number) from versions where project_id = $1 and number >= edge) as number
               from files, unnest(array[since, until]) as edge
               where project_id = $1 and edge is not null) as changes using (number)
           where project_id = $1 group by project_id, number order by number desc"#,
        project,
        LISTED_PATHS as i32
    )
    .map(|row| VersionSummary {
        version: row.number as u32,
        created_ms: row.created_ms,
        changed: row.changed as u32,
        paths: row.paths,
        note: row.note,
    });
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

/// Brings back a version's files, or one of them, as a new version
#[utoipa::path(post, path = "/projects/{project}/versions/{version}/restore", request_body = Restore,
    responses((status = 200, body = Saved)))]
pub async fn restore_version(
    State(app): State<App>,
    caller: Caller,
    Path((project, version)): Path<(Uuid, u32)>,
    Payload(restore): Payload<Restore>,
) -> Result<Json<Saved>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let newest = super::find(&mut *tx, &caller, project).await?.version;
    digest(&mut *tx, project, version).await?;
    let then = Files::from_texts(read(&mut *tx, project, version).await?)?;
    let old = Files::from_texts(read(&mut *tx, project, newest).await?)?;
    let (new, note) = match restore.path {
        None => (then, format!("Restored version {version}")),
        Some(path) => {
            let path = ProjectPath::new(&path).map_err(Error::invalid)?;
            let text = then.get(path.as_str()).ok_or_else(|| {
                Error::invalid(format!("Version {version} has no {path}. Choose one that has."))
            })?;
            let (mut new, note) = (old.clone(), format!("Restored {path} from version {version}"));
            new.insert(path, text)?;
            (new, note)
        }
    };
    if new == old {
        return Ok(Json(Saved { version: newest }));
    }
    quotas::check_storage(&app, &mut tx, caller.workspace).await?;
    let origin = Origin { save_digest: None, note: Some(note) };
    let version = add(&mut tx, project, &old, &new, origin).await?;
    tx.commit().await?;
    Ok(Json(Saved { version }))
}
