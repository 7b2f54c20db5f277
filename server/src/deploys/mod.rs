//! Orders that change a running board's loaded tasks, and the kernel of one that has called a gateway.
//!
//! A request only signs and stores an order. The replica that holds the board's agent sends it, and what
//! became of it is read from the board's trace.

pub mod contents;
pub mod kernels;
pub mod keys;
pub mod order;
pub mod reports;

use axum::Json;
use axum::extract::State;
use sqlx::PgConnection;
use tussock_api::ProblemCode;
use tussock_api::board::Run;
use tussock_api::deploy::{NewDeploy, Ordered};
use tussock_api::event::{LoadedTask, Standing};
use tussock_api::probe::Probe;
use utoipa_axum::routes;
use uuid::Uuid;

use self::order::{Order, needs_flash};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::{self, desired};
use crate::http::{Path, Payload, Routes};
use crate::words::from_json;
use crate::{boards, builds};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_deploy))
        .routes(routes!(roll_back))
        .routes(routes!(keys::get_signing_key))
}

pub fn owner_routes() -> Routes {
    Routes::new().routes(routes!(keys::rotate_signing_key))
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
    let ordered = target.order(&app, &mut tx, &caller, new, Purpose::Deploy).await?;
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
    let ordered =
        target.order(&app, &mut tx, &caller, new, Purpose::RollBack(earlier.previous)).await?;
    tx.commit().await?;
    Ok(Json(ordered))
}

/// What flashing is for a board that has called a gateway: an order for a build's kernel and tasks together. The
/// workspace must be locked.
pub async fn flash(
    app: &App,
    db: &mut PgConnection,
    caller: &Caller,
    board: Uuid,
    build: Uuid,
) -> Result<()> {
    let (target, new) = (
        Target::find(db, caller, board).await?,
        NewDeploy { build: Some(build), stopped: Some(Vec::new()) },
    );
    target.order(app, db, caller, new, Purpose::Flash).await.map(drop)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It never replaces the kernel, which would restart every task.
    Deploy,
    Flash,
    /// With the deploy that the next rollback leads to.
    RollBack(Option<i64>),
}

/// A running board, whose row is locked so that no report changes it meanwhile.
struct Target {
    board: Uuid,
    /// Whose virtual board it is.
    project: Option<Uuid>,
    /// What its orders must name.
    identity: Uuid,
    /// Whether an order can replace its kernel.
    takes_kernels: bool,
    run: Run,
    /// The counters of the deploy that it runs, and of the one before that. An order of the fleet's is no deploy
    /// to go back to, since its tasks may be of several builds.
    running: Option<i64>,
    previous: Option<i64>,
    /// That of its last order, if that has a kernel and has not failed.
    last_kernel: Option<i64>,
}

impl Target {
    async fn find(db: &mut PgConnection, caller: &Caller, board: Uuid) -> Result<Self> {
        let locked = sqlx::query!(
            r#"select identity, project_id, probe,
                      (select counter from deploys where board_id = $1 and counter = running_counter and components is null) as running,
                      (select previous from deploys where board_id = $1 and counter = running_counter),
                      (select case when has_kernel and message is null then counter end from deploys
                       where board_id = $1 order by counter desc limit 1) as last_kernel
               from boards where id = $1 and workspace_id = $2 for no key update"#,
            board,
            caller.workspace
        );
        let row =
            locked.fetch_optional(&mut *db).await?.ok_or_else(|| Error::not_found("board"))?;
        let run = boards::running(db, caller, board).await?;
        let identity = row.identity.unwrap_or(run.id);
        Ok(Target {
            board,
            project: row.project_id,
            identity,
            takes_kernels: from_json(row.probe)?
                .is_some_and(|it: Probe| it.is_remote && it.can_flash),
            run,
            running: row.running,
            previous: row.previous,
            last_kernel: row.last_kernel,
        })
    }

    async fn order(
        &self,
        app: &App,
        db: &mut PgConnection,
        caller: &Caller,
        new: NewDeploy,
        purpose: Purpose,
    ) -> Result<Ordered> {
        let (build, workspace) = (new.build.unwrap_or(self.run.build), caller.workspace);
        if let Some(project) = self.project {
            let own = sqlx::query!(
                "select id from builds where id = $1 and project_id = $2",
                build,
                project
            );
            own.fetch_optional(&mut *db)
                .await?
                .ok_or_else(|| Error::not_found("build of this board's project"))?;
        }
        let made = builds::succeeded(&mut *db, workspace, build).await?;
        let tasks = contents::tasks(&app.artifacts.get(&made.digest).await?)?;
        let own = builds::succeeded(&mut *db, workspace, self.run.build).await?.report;
        let may_flash = self.takes_kernels && purpose != Purpose::Deploy;
        let kernel = if made.report.build_id == own.build_id && !tasks.is_empty() {
            None
        } else if may_flash && made.report.board != own.board {
            let (wrong, right) = (made.report.board, own.board);
            let message =
                format!("The build is for {wrong}. Set `board = \"{right}\"` in Tussock.toml.");
            return Err(Error::new(ProblemCode::WrongState, message));
        } else if may_flash {
            Some(kernels::signed(app, db, (workspace, self.identity), build).await?)
        } else if tasks.is_empty() {
            return Err(needs_flash("The project has no loaded task or handler"));
        } else {
            return Err(needs_flash(
                "More than loaded tasks and handlers has changed, such as src/, a linked task or the board's type",
            ));
        };
        let installed = self.run.installed.as_ref().ok_or_else(|| {
            let message = "The board has not reported its tasks yet. Try again in a moment.";
            Error::new(ProblemCode::WrongState, message)
        })?;
        // Another order would take the place of a kernel's, and nothing would confirm that.
        let (last, reported) = (self.last_kernel, Some(i64::from(installed.counter)));
        let is_on_trial = installed.standing == Standing::OnTrial;
        if last > reported || is_on_trial && (kernel.is_some() || last == reported) {
            let message = "The board's last update is still under way. Try again when it is done.";
            return Err(Error::new(ProblemCode::WrongState, message));
        }
        let is_of_build = |old: &LoadedTask| tasks.iter().any(|task| task.hash == old.hash);
        if new.build.is_none() && self.running.is_none() && !installed.tasks.iter().all(is_of_build)
        {
            let message = "The board's tasks are a release's. Name the build whose tasks are to replace them.";
            return Err(Error::new(ProblemCode::WrongState, message));
        }

        let stopped =
            new.stopped.unwrap_or_else(|| contents::still_stopped(&tasks, &installed.tasks));
        let names = || tasks.iter().map(|task| task.name.as_str());
        if stopped.iter().any(|name| names().all(|known| known != name)) {
            let names = names().collect::<Vec<_>>().join(", ");
            return Err(Error::invalid(format!(
                "Only a loaded task can be stopped. The build has: {names}."
            )));
        }
        let changes = contents::changes(&tasks, &stopped, &installed.tasks);
        let previous = match purpose {
            Purpose::RollBack(previous) => previous,
            _ if changes.is_empty() && kernel.is_none() => self.previous,
            _ => self.running,
        };
        let (board, identity) = (self.board, self.identity);
        desired::forsake(db, board, "The board was deployed to by hand.").await?;
        let action = if kernel.is_some() { "board.flash" } else { "board.deploy" };
        fleet::audit_board(db, caller, board, action, &format!("build {build}")).await?;
        let order = Order {
            board,
            workspace,
            identity,
            installed,
            build,
            tasks: &tasks,
            stopped,
            kernel,
            is_fleets: false,
            previous,
        };
        Ok(Ordered { counter: order.issue(app, db).await?, changes })
    }
}
