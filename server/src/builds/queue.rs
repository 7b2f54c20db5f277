//! A build's way through the queue. The order is the view `build_queue`.
//!
//! A runner holds a build on a lease, which its heartbeats renew. Nothing else records that it is
//! alive, so a runner or a server that dies just lets the lease run out.

use sqlx::{PgConnection, PgTransaction};
use tussock_api::ProblemCode;
use tussock_api::build::{BuildReport, BuildStatus, Failure, FailureKind};
use tussock_api::check::{CheckResult, Verdict};
use tussock_api::runner::{Claim, Job, LEASE_SECONDS};
use uuid::Uuid;

use super::{cache, output};
use crate::app::App;
use crate::error::{Error, Result};
use crate::hub::{self, Topic};
use crate::words::from_json;
use crate::{boards, classes, projects};

/// A build that takes this many runners with it is not tried again.
const LOST_LEASES: i32 = 5;

/// Leases the next build that needs a runner, if there is one.
pub async fn claim(app: &App, claim: &Claim) -> Result<Option<Job>> {
    loop {
        let mut tx = app.db.begin().await?;
        // The rows are locked in one step, without waiting, so the order of the locks does not matter.
        // Whoever holds a workspace is done in a moment, and the claim looks again by then.
        let next = sqlx::query!(
            "select builds.id, project_id, builds.version,
                    (select checks from check_runs where id = check_run_id)
             from build_queue
             join builds on builds.id = build_queue.id
             join projects on projects.id = project_id
             join workspaces on workspaces.id = workspace_id
             where ready and state = 'queued'
             order by position
             limit 1
             for no key update of workspaces, builds skip locked"
        );
        let Some(next) = next.fetch_optional(&mut *tx).await? else { return Ok(None) };
        // The same files may have been built while this build waited.
        if cache::answer(app, &mut tx, next.id, Some(&claim.toolchain)).await? {
            tx.commit().await?;
            continue;
        }
        let lease = Uuid::new_v4();
        sqlx::query!(
            "update builds set state = 'running', lease = $2, runner_id = $3, toolchain = $4,
                 lease_expires_at = clock_timestamp() + make_interval(secs => $5)
             where id = $1",
            next.id,
            lease,
            claim.runner,
            claim.toolchain,
            LEASE_SECONDS as f64
        )
        .execute(&mut *tx)
        .await?;
        let files =
            projects::versions::read(&mut *tx, next.project_id, next.version as u32).await?;
        announce(&mut tx, next.id).await?;
        tx.commit().await?;
        let checks = from_json(next.checks)?.unwrap_or_default();
        return Ok(Some(Job { lease, build: next.id, project: next.project_id, files, checks }));
    }
}

pub fn lease_lost() -> Error {
    let message = "The build was cancelled, has finished or was given to another runner. Drop it.";
    Error::new(ProblemCode::LeaseLost, message)
}

/// Locks the workspace and the build that `lease` holds, and names the build.
pub async fn hold(app: &App, lease: Uuid) -> Result<(PgTransaction<'static>, Uuid)> {
    let workspace = sqlx::query_scalar!(
        "select workspace_id from builds join projects on projects.id = project_id where lease = $1",
        lease
    );
    let mut tx =
        app.begin_in(workspace.fetch_optional(&app.db).await?.ok_or_else(lease_lost)?).await?;
    let build =
        sqlx::query_scalar!("select id from builds where lease = $1 for no key update", lease);
    let build = build.fetch_optional(&mut *tx).await?.ok_or_else(lease_lost)?;
    Ok((tx, build))
}

/// Finishes a build whose firmware is stored, and starts the board if that was asked for.
pub async fn succeed(
    db: &mut PgConnection,
    id: Uuid,
    report: BuildReport,
    cached: bool,
) -> Result<()> {
    let build = sqlx::query!(
        r#"select project_id, run, epoch_ms(clock_timestamp()) - epoch_ms(created_at) as "duration_ms!"
           from builds where id = $1"#,
        id
    )
    .fetch_one(&mut *db)
    .await?;
    if build.run {
        boards::runs::start(db, build.project_id, id, &report.board).await?;
    }
    let duration_ms = build.duration_ms.clamp(0, u32::MAX.into()) as u32;
    conclude(db, id, BuildStatus::Succeeded { report, cached, duration_ms }).await
}

/// Gives a build its last status, unless it has one. The workspace must be locked.
pub async fn conclude(db: &mut PgConnection, id: Uuid, status: BuildStatus) -> Result<()> {
    if end_turn(db, id).await? == Purpose::Checks {
        let (reason, is_lost) = match status {
            BuildStatus::Failed { failure } => {
                (failure.message, failure.kind == FailureKind::Service)
            }
            _ => (
                "The runner did not run the checks. Ask the administrator to upgrade it."
                    .to_owned(),
                true,
            ),
        };
        classes::checks::conclude(db, id, &CheckResult::NotRun { reason }, is_lost).await?;
        return announce(db, id).await;
    }
    let state = if matches!(status, BuildStatus::Succeeded { .. }) { "succeeded" } else { "ended" };
    sqlx::query!(
        "update builds set state = $2, result = $3, lease = null where id = $1 and result is null",
        id,
        state,
        serde_json::to_string(&status)?
    )
    .execute(&mut *db)
    .await?;
    announce(db, id).await
}

/// Finishes a build that was made for its checks. The workspace must be locked.
pub async fn judge(db: &mut PgConnection, id: Uuid, verdicts: Vec<Verdict>) -> Result<()> {
    if end_turn(db, id).await? != Purpose::Checks {
        return Err(Error::invalid("The job had no checks."));
    }
    classes::checks::conclude(db, id, &CheckResult::Judged { verdicts }, false).await?;
    announce(db, id).await
}

/// What a build was made for.
#[derive(PartialEq)]
enum Purpose {
    Firmware,
    Checks,
}

/// An account whose turn ends goes behind those that arrived during it.
async fn end_turn(db: &mut PgConnection, id: Uuid) -> Result<Purpose> {
    let is_check = sqlx::query_scalar!(
        r#"with behind as (
             update builds set waiting_since = clock_timestamp()
             where state = 'queued'
               and (account_id, check_run_id is null)
                   = (select account_id, check_run_id is null from builds where id = $1 and state = 'running'))
           select exists (select from builds where id = $1 and check_run_id is not null) as "is_check!""#,
        id
    );
    Ok(if is_check.fetch_one(db).await? { Purpose::Checks } else { Purpose::Firmware })
}

/// Puts a held build back where it was in the queue.
pub async fn requeue(db: &mut PgConnection, id: Uuid) -> Result<()> {
    sqlx::query!(
        "update builds set state = 'queued', lease = null, firmware = null where id = $1",
        id
    )
    .execute(&mut *db)
    .await?;
    output::start_again(db, id).await?;
    announce(db, id).await
}

pub async fn expire_leases(app: &App) -> Result<()> {
    let expired = sqlx::query_scalar!(
        r#"select lease as "lease!" from builds where state = 'running' and lease_expires_at < now()"#
    );
    for lease in expired.fetch_all(&app.db).await? {
        let Ok((mut tx, id)) = hold(app, lease).await else { continue };
        let lost = sqlx::query_scalar!(
            "update builds set lost_leases = lost_leases + 1
             where id = $1 and lease_expires_at < now() returning lost_leases",
            id
        );
        match lost.fetch_optional(&mut *tx).await? {
            None => {}
            Some(LOST_LEASES..) => {
                let message = format!(
                    "The runner stopped answering during this build {LOST_LEASES} times. Try again, \
                     and tell the administrator if it goes on."
                );
                let failure = Failure { kind: FailureKind::Service, message };
                conclude(&mut tx, id, BuildStatus::Failed { failure }).await?;
            }
            Some(_) => requeue(&mut tx, id).await?,
        }
        tx.commit().await?;
    }
    Ok(())
}

async fn announce(db: &mut PgConnection, id: Uuid) -> Result<()> {
    hub::notify(&mut *db, Topic::Build(id)).await?;
    hub::notify(db, Topic::Queue).await
}
