//! Runs an assignment's checks. A run waits in the build queue, as a build that is not among its project's.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use sqlx::PgConnection;
use tussock_api::check::{Check, CheckResult, CheckRun};
use uuid::Uuid;

use super::{assignments, refuse};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::Path;
use crate::hub::{self, Topic};
use crate::projects::{self, versions};
use crate::words::from_json;

/// What is checked, and for what.
pub struct Subject {
    pub assignment: Uuid,
    pub collection: Option<Uuid>,
    pub project: Uuid,
    pub version: u32,
}

/// Starts a run in `account`'s turn, unless those checks have judged that version before. Outside collections a
/// project keeps one run. Its workspace must be locked.
pub async fn start(
    db: &mut PgConnection,
    account: Uuid,
    subject: Subject,
    checks: &[Check],
) -> Result<()> {
    let Subject { assignment, collection, project, version } = subject;
    let text = serde_json::to_string(checks)?;
    let same = sqlx::query!(
        "select collection_id, result from check_runs
         where assignment_id = $1 and project_id = $2 and version = $3 and checks = $4",
        assignment,
        project,
        version as i32,
        text
    );
    let mut result = checks.is_empty().then(|| CheckResult::Judged { verdicts: Vec::new() });
    for earlier in same.fetch_all(&mut *db).await? {
        match from_json(earlier.result)? {
            None if collection.or(earlier.collection_id).is_none() => return Ok(()),
            judged @ Some(CheckResult::Judged { .. }) => result = judged,
            _ => {}
        }
    }
    let digest = versions::digest(&mut *db, project, version).await?;
    sqlx::query!(
        "with replaced as (
             delete from check_runs where assignment_id = $1 and project_id = $3 and collection_id is null and $2::uuid is null),
         run as (
             insert into check_runs (assignment_id, collection_id, project_id, version, checks, result)
             values ($1, $2, $3, $4, $5, $6) returning id, result)
         insert into builds (project_id, account_id, version, digest, run, check_run_id)
         select $3, $7, $4, $8, false, id from run where result is null",
        assignment,
        collection,
        project,
        version as i32,
        text,
        result.as_ref().map(serde_json::to_string).transpose()?,
        account,
        digest
    )
    .execute(&mut *db)
    .await?;
    hub::notify(db, Topic::Queue).await
}

/// Ends the run that a build was made for, with the build.
pub async fn conclude(
    db: &mut PgConnection,
    build: Uuid,
    result: &CheckResult,
    is_lost: bool,
) -> Result<()> {
    let concluded = sqlx::query!(
        "with build as (delete from builds where id = $1 and check_run_id is not null returning check_run_id)
         update check_runs set result = $2, is_lost = $3 from build where id = check_run_id",
        build,
        serde_json::to_string(result)?,
        is_lost
    );
    concluded.execute(db).await?;
    Ok(())
}

/// The last run of its assignment's present checks for each of those projects, by assignment and project.
pub async fn latest(
    db: &mut PgConnection,
    projects: &[Uuid],
) -> Result<HashMap<(Uuid, Uuid), CheckRun>> {
    let rows = sqlx::query!(
        r#"select distinct on (project_id, assignment_id)
                  id, project_id, assignment_id, version, result, epoch_ms(created_at) as "created_ms!"
           from check_runs
           where project_id = any($1) and checks = (select checks from assignments where id = assignment_id)
           order by project_id, assignment_id, created_at desc"#,
        projects
    );
    let runs = rows.fetch_all(db).await?.into_iter().map(|row| {
        let run = CheckRun {
            id: row.id,
            version: row.version as u32,
            created_ms: row.created_ms,
            result: from_json(row.result)?,
        };
        Ok(((row.assignment_id, row.project_id), run))
    });
    runs.collect()
}

/// Runs its assignment's checks on the newest version of a student's work
#[utoipa::path(post, path = "/projects/{project}/checks", responses((status = 200, body = CheckRun)))]
pub async fn check_work(
    State(app): State<App>,
    caller: Caller,
    Path(project): Path<Uuid>,
) -> Result<Json<CheckRun>> {
    let none = || {
        refuse("This project has no checks. Only a student's copy of a published assignment can.")
    };
    let mut tx = app.begin_in(caller.workspace).await?;
    let version = projects::find(&mut *tx, &caller, project).await?.version;
    let assignment =
        sqlx::query_scalar!("select assignment_id from work where project_id = $1", project);
    let assignment = assignment.fetch_optional(&mut *tx).await?.ok_or_else(none)?;
    let found = assignments::find(&mut tx, assignment).await?;
    if found.checks.is_empty() || !found.is_published {
        return Err(none());
    }
    start(
        &mut tx,
        caller.account,
        Subject { assignment, collection: None, project, version },
        &found.checks,
    )
    .await?;
    let run = latest(&mut tx, &[project]).await?.remove(&(assignment, project)).ok_or_else(none)?;
    tx.commit().await?;
    Ok(Json(run))
}
