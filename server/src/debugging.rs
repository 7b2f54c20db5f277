//! Debugging a virtual board.
//!
//! Breakpoints are state, which the session of the board's runner passes on. A command is carried as an
//! input is. Only the board's sandbox reads debug information: what it says is stored here as it comes.

use std::collections::{HashMap, HashSet};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::PgConnection;
use tussock_api::ProblemCode;
use tussock_api::agent::ToAgent;
use tussock_api::board::BoardUpdate;
use tussock_api::debug::{
    BREAKPOINTS, Breakpoints, DebugAction, DebugCommand, DebugOrder, DebugState, Debugger,
};
use tussock_project::ProjectPath;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::boards;
use crate::boards::updates::{self, Lane, Update};
use crate::error::{Error, Result};
use crate::http::{Path, Payload, Routes};
use crate::hub::{self, Delivery, Recipient, Topic};
use crate::words::from_json;

const NOT_A_PROJECTS: &str =
    "Only a project's virtual board can be debugged. Choose that, and press Run.";
const A_TWIN: &str = "A real board's twin cannot be debugged. In Tussock.toml, choose a board whose \
                      name starts with `virtual-`, or `microbit-v1`.";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_debugger, command_debugger)).routes(routes!(set_breakpoints))
}

async fn load(db: &mut PgConnection, caller: &Caller, id: Uuid) -> Result<Debugger> {
    let row = sqlx::query!(
        r#"select project_id is not null as "is_projects!", case when active then board_type end as board_type,
                  breakpoints as "breakpoints?",
                  case when active and debugging.run_id = boards.run_id then debugging.state end as state
           from boards left join debugging on board_id = id where id = $1 and workspace_id = $2"#,
        id,
        caller.workspace
    );
    let row = row.fetch_optional(db).await?.ok_or_else(|| Error::not_found("board"))?;
    let board = row.board_type.as_deref().and_then(tussock_board_spec::find);
    let is_twin = board.is_some_and(|board| board.emulator.is_none());
    let refusal = if row.is_projects { is_twin.then_some(A_TWIN) } else { Some(NOT_A_PROJECTS) };
    Ok(Debugger {
        breakpoints: from_json(row.breakpoints)?.unwrap_or_default(),
        refusal: refusal.map(str::to_owned),
        state: from_json(row.state)?,
    })
}

/// Gives a board's breakpoints, and its tasks, stacks and variables if it has halted
#[utoipa::path(get, path = "/boards/{board}/debugger", responses((status = 200, body = Debugger)))]
async fn get_debugger(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Debugger>> {
    Ok(Json(load(&mut *app.db.acquire().await?, &caller, id).await?))
}

/// Sets the breakpoints of a project's virtual board, for this run and later ones
#[utoipa::path(put, path = "/boards/{board}/breakpoints", request_body = Breakpoints,
    responses((status = 204)))]
async fn set_breakpoints(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(Breakpoints { mut breakpoints }): Payload<Breakpoints>,
) -> Result<StatusCode> {
    let mut tx = app.db.begin().await?;
    // A twin's next run may be on a board that can be debugged.
    if load(&mut tx, &caller, id).await?.refusal.as_deref() == Some(NOT_A_PROJECTS) {
        return Err(Error::new(ProblemCode::WrongState, NOT_A_PROJECTS));
    }
    breakpoints.sort();
    breakpoints.dedup();
    if breakpoints.len() > BREAKPOINTS {
        let message = format!("A board takes {BREAKPOINTS} breakpoints. Remove some.");
        return Err(Error::new(ProblemCode::TooLarge, message));
    }
    for breakpoint in &breakpoints {
        ProjectPath::new(&breakpoint.file).map_err(Error::invalid)?;
        if breakpoint.line == 0 {
            return Err(Error::invalid("A breakpoint has the line 0. Count lines from 1."));
        }
    }
    attach(&mut tx, id, Some(serde_json::to_string(&breakpoints)?)).await?;
    announce(&mut tx, id).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Pauses, continues or steps a project's virtual board
#[utoipa::path(post, path = "/boards/{board}/debugger", request_body = DebugCommand,
    responses((status = 204)))]
async fn command_debugger(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(command): Payload<DebugCommand>,
) -> Result<StatusCode> {
    let mut tx = app.db.begin().await?;
    if let Some(refusal) = load(&mut tx, &caller, id).await?.refusal {
        return Err(Error::new(ProblemCode::WrongState, refusal));
    }
    let run = boards::running(&mut *tx, &caller, id).await?.id;
    if command.action == DebugAction::Pause {
        attach(&mut tx, id, None).await?;
    }
    let order = ToAgent::Debug { run, order: DebugOrder::Command(command) };
    hub::deliver(&mut *tx, Delivery { to: Recipient::Run(run), order }).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Makes the board's present run one that is debugged.
async fn attach(db: &mut PgConnection, board: Uuid, breakpoints: Option<String>) -> Result<()> {
    sqlx::query!(
        "insert into debugging as old (board_id, run_id, breakpoints)
         select id, run_id, coalesce($2, '[]') from boards where id = $1 for no key update
         on conflict (board_id) do update set run_id = excluded.run_id, breakpoints = coalesce($2, old.breakpoints),
             state = case when old.run_id = excluded.run_id then old.state end",
        board,
        breakpoints
    )
    .execute(&mut *db)
    .await?;
    hub::notify(db, Topic::Runners).await
}

async fn announce(db: &mut PgConnection, board: Uuid) -> Result<()> {
    let body = serde_json::to_string(&BoardUpdate::Debugger)?;
    updates::append(db, &[(board, &Update { lane: Lane::Story, body })]).await
}

/// Keeps what a runner says of a run, if that is its own.
pub async fn store(app: &App, agent: Uuid, run: Uuid, state: &DebugState) -> Result<()> {
    let mut tx = app.db.begin().await?;
    let board = sqlx::query_scalar!(
        "with board as (select id from boards where run_id = $1 and agent_id = $2 and active for no key update)
         update debugging set run_id = $1, state = $3 from board where board_id = id returning board_id",
        run,
        agent,
        serde_json::to_string(state)?
    );
    if let Some(board) = board.fetch_optional(&mut *tx).await? {
        announce(&mut tx, board).await?;
    }
    Ok(tx.commit().await?)
}

/// What a runner has been told of its runs on one connection.
#[derive(Default)]
pub struct Briefing(HashMap<Uuid, Told>);

#[derive(Default)]
struct Told {
    breakpoints: String,
    /// The digests of builds.
    symbols: HashSet<String>,
}

impl Briefing {
    /// What it has yet to be told of those of `runs` that are debugged. Others cost it nothing.
    pub async fn renew(&mut self, app: &App, runs: &[Uuid]) -> Result<Vec<ToAgent>> {
        let debugged = sqlx::query!(
            r#"select boards.run_id as "run!", breakpoints,
                      array(select firmware from deploys join builds on builds.id = deploys.build_id
                            where deploys.board_id = boards.id and firmware is not null
                              and counter in (1, running_counter, (select max(counter) from deploys where board_id = boards.id))
                            order by counter) as "digests!"
               from debugging join boards on id = board_id
               where boards.run_id = any($1) and (breakpoints <> '[]' or debugging.run_id = boards.run_id)"#,
            runs
        );
        let (mut earlier, mut orders) = (std::mem::take(&mut self.0), Vec::new());
        for row in debugged.fetch_all(&app.db).await? {
            let mut tell = |order| orders.push(ToAgent::Debug { run: row.run, order });
            let told = earlier.remove(&row.run).unwrap_or_default();
            if told.breakpoints != row.breakpoints {
                tell(DebugOrder::Breakpoints(serde_json::from_str(&row.breakpoints)?));
            }
            let mut symbols = HashSet::new();
            for digest in row.digests {
                if !symbols.insert(digest.clone()) || told.symbols.contains(&digest) {
                    continue;
                }
                // A build that is lost leaves its code without lines. A store that is away is asked again next time.
                match app.artifacts.find(&digest).await {
                    Ok(build) => {
                        build.into_iter().for_each(|it| tell(DebugOrder::Symbols(it.to_vec())))
                    }
                    Err(_) => drop(symbols.remove(&digest)),
                }
            }
            self.0.insert(row.run, Told { breakpoints: row.breakpoints, symbols });
        }
        Ok(orders)
    }
}
