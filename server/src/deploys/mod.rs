//! Orders that change a running board's loaded tasks.
//!
//! A request only signs and stores an order. The replica that holds the board's agent sends it, and what
//! became of it is read from the board's trace.

mod contents;
pub mod keys;
pub mod reports;

use axum::Json;
use axum::extract::State;
use sqlx::PgConnection;
use tussock_api::board::Run;
use tussock_api::build::BuildStatus;
use tussock_api::deploy::{NewDeploy, Ordered};
use tussock_api::{ProblemCode, limits};
use tussock_update::host::{Draft, explain};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::boards;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_deploy))
        .routes(routes!(roll_back))
        .routes(routes!(keys::get_signing_key, keys::rotate_signing_key))
}

/// Replaces the loaded tasks that differ, while the others keep running
#[utoipa::path(post, path = "/boards/{board}/deploys", request_body = NewDeploy,
    responses((status = 200, body = Ordered)))]
async fn create_deploy(
    State(app): State<App>,
    caller: Caller,
    Path(board): Path<Uuid>,
    Payload(new): Payload<NewDeploy>,
) -> Result<Json<Ordered>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let target = Target::find(&mut tx, &caller, board).await?;
    let ordered = target.order(&app, &mut tx, new, None).await?;
    tx.commit().await?;
    Ok(Json(ordered))
}

/// Orders the tasks that the board ran before its present ones
#[utoipa::path(post, path = "/boards/{board}/rollback", responses((status = 200, body = Ordered)))]
async fn roll_back(
    State(app): State<App>,
    caller: Caller,
    Path(board): Path<Uuid>,
) -> Result<Json<Ordered>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let target = Target::find(&mut tx, &caller, board).await?;
    let earlier = sqlx::query!(
        "select build_id, stopped, previous from deploys where board_id = $1 and counter = $2",
        board,
        target.previous
    );
    let earlier = earlier.fetch_optional(&mut *tx).await?.ok_or_else(|| {
        let message = "There is no earlier deploy to go back to. Deploy a build instead.";
        Error::new(ProblemCode::WrongState, message)
    })?;
    let new = NewDeploy { build: Some(earlier.build_id), stopped: Some(earlier.stopped) };
    let ordered = target.order(&app, &mut tx, new, Some(earlier.previous)).await?;
    tx.commit().await?;
    Ok(Json(ordered))
}

/// A running board, whose row is locked so that no report changes it meanwhile.
struct Target {
    board: Uuid,
    workspace: Uuid,
    /// What its orders must name.
    identity: Uuid,
    run: Run,
    /// The counters of the deploy that it runs, and of the one before that.
    running: i64,
    previous: Option<i64>,
}

impl Target {
    async fn find(db: &mut PgConnection, caller: &Caller, board: Uuid) -> Result<Self> {
        let locked = sqlx::query!(
            r#"select running_counter, identity,
                      (select previous from deploys where board_id = $1 and counter = running_counter)
               from boards where id = $1 and workspace_id = $2 for no key update"#,
            board,
            caller.workspace
        );
        let row =
            locked.fetch_optional(&mut *db).await?.ok_or_else(|| Error::not_found("board"))?;
        let run = boards::running(db, caller, board).await?;
        Ok(Target {
            board,
            workspace: caller.workspace,
            identity: row.identity.unwrap_or(run.id),
            run,
            running: row.running_counter,
            previous: row.previous,
        })
    }

    /// The digest of a build, and the build ID of its firmware.
    async fn firmware(&self, db: &mut PgConnection, build: Uuid) -> Result<(String, String)> {
        let found = sqlx::query!(
            "select firmware, result from builds join projects on projects.id = project_id join boards using (workspace_id)
             where builds.id = $1 and boards.id = $2 and coalesce(boards.project_id, projects.id) = projects.id",
            build,
            self.board
        );
        let row = found
            .fetch_optional(db)
            .await?
            .ok_or_else(|| Error::not_found("build of this board's project"))?;
        match (row.firmware, row.result.as_deref().map(serde_json::from_str).transpose()?) {
            (Some(digest), Some(BuildStatus::Succeeded { report, .. })) => {
                Ok((digest, report.build_id))
            }
            _ => Err(Error::new(
                ProblemCode::WrongState,
                "Only a build that has succeeded can be deployed.",
            )),
        }
    }

    /// A rollback gives `previous`, so that the next one goes further back.
    async fn order(
        &self,
        app: &App,
        db: &mut PgConnection,
        new: NewDeploy,
        previous: Option<Option<i64>>,
    ) -> Result<Ordered> {
        let build = new.build.unwrap_or(self.run.build);
        let (digest, firmware) = self.firmware(db, build).await?;
        let tasks = contents::tasks(&app.artifacts.get(&digest).await?)?;
        let needs_flash = |cause| {
            Error::new(
                ProblemCode::NeedsFlash,
                format!("{cause}, so the board must be flashed, which restarts every task."),
            )
        };
        if tasks.is_empty() {
            return Err(needs_flash("The project has no loaded task or handler"));
        } else if firmware != self.firmware(db, self.run.build).await?.1 {
            return Err(needs_flash(
                "More than loaded tasks and handlers has changed, such as src/, a linked task or the board's type",
            ));
        }
        let installed = self.run.installed.as_ref().ok_or_else(|| {
            let message = "The board has not reported its tasks yet. Try again in a moment.";
            Error::new(ProblemCode::WrongState, message)
        })?;
        let trusted = keys::find(&mut *db, self.workspace, Some(installed.key_id)).await?;
        let trusted = trusted.ok_or_else(|| {
            needs_flash("The board trusts a key that this workspace does not have")
        })?;
        let newest = keys::newest(db, self.workspace).await?;

        let mut stopped =
            new.stopped.unwrap_or_else(|| contents::still_stopped(&tasks, &installed.tasks));
        stopped.sort();
        stopped.dedup();
        let names = || tasks.iter().map(|task| task.name.as_str());
        if stopped.iter().any(|name| names().all(|known| known != name)) {
            let names = names().collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!(
                "Only a loaded task can be stopped. The build has: {names}."
            )));
        }
        let last =
            self.run.deploy.as_ref().map_or(1, |deploy| deploy.counter).max(installed.counter);
        let counter =
            last.checked_add(1).ok_or_else(|| needs_flash("The board's counter has run out"))?;
        let packages: Vec<_> = tasks.iter().map(|task| &task.package).collect();
        let draft = Draft {
            stopped: names()
                .enumerate()
                .map(|(bit, name)| u32::from(stopped.iter().any(|it| it == name)) << bit)
                .sum(),
            next_key: (newest.about != trusted.about).then(|| newest.secret.public()),
            ..Draft::new(self.identity.into_bytes(), counter, &packages)
                .map_err(|refused| Error::invalid(explain(refused)))?
        };

        let changes = contents::changes(&tasks, &stopped, &installed.tasks);
        let mut hashes: Vec<_> = tasks.into_iter().map(|task| task.hash).collect();
        hashes.sort();
        sqlx::query!(
            "with trimmed as (
                 delete from deploys where board_id = $1 and counter <> $8 and counter in (
                     select counter from deploys where board_id = $1 order by counter desc offset $9))
             insert into deploys (board_id, counter, build_id, hashes, stopped, previous, signed_order)
             values ($1, $2, $3, $4, $5, $6, $7)",
            self.board,
            i64::from(counter),
            build,
            &hashes,
            &stopped,
            previous.unwrap_or(if changes.is_empty() { self.previous } else { Some(self.running) }),
            draft.sign(&trusted.secret),
            self.running,
            limits::DEPLOYS as i64 - 1
        )
        .execute(&mut *db)
        .await?;
        boards::runs::announce(db, self.board).await?;
        Ok(Ordered { counter, changes })
    }
}
