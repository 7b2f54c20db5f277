//! Each project's virtual board and each workspace's real ones, as their owner sees them.
//!
//! A board's row says what should run. Agents are told by whichever replica holds their connection.

mod export;
mod history;
pub mod images;
mod inputs;
pub mod panel;
mod power;
pub mod real;
pub mod runs;
mod stream;
pub mod sweep;
pub mod updates;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::ProblemCode;
use tussock_api::agent::{Input, ToAgent};
use tussock_api::board::{Board, BoardState, BoardType, Hardware, Run};
use tussock_api::build::BuildStatus;
use tussock_api::deploy::Deploy;
use tussock_api::probe::Probe;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::deploys;
use crate::error::{Error, Result};
use crate::http::{Path, Routes};
use crate::hub::{self, Delivery, Recipient};
use crate::words::{from_json, from_word};

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(list_board_types))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(real::list_boards))
        .routes(routes!(get_board, real::forget_board))
        .routes(routes!(real::flash_board))
        .routes(routes!(real::blink_board))
        .routes(routes!(real::hand_over_board))
        .routes(routes!(stop_board))
        .routes(routes!(reset_board))
        .routes(routes!(power::switch_power))
        .routes(routes!(power::connect_harvester, power::remove_harvester))
        .routes(routes!(inputs::press_button))
        .routes(routes!(panel::set_sensor))
        .routes(routes!(inputs::start_signal, inputs::end_signal))
        .routes(routes!(inputs::send_to_console))
        .routes(routes!(stream::follow_board))
        .routes(routes!(history::get_history))
        .routes(routes!(history::export_history))
}

/// A board, and where its stream stood at that moment.
struct Snapshot {
    board: Board,
    workspace: Uuid,
    agent: Option<Uuid>,
    cursor: i64,
    run_cursor: i64,
}

async fn load(db: impl PgExecutor<'_>, id: Uuid) -> Result<Snapshot> {
    load_all(db, &[id]).await?.pop().ok_or_else(|| Error::not_found("board"))
}

async fn load_all(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<Snapshot>> {
    let rows = sqlx::query!(
        r#"select boards.id, coalesce(boards.project_id, builds.project_id) as project, boards.workspace_id,
                  boards.state, reason, run_id, boards.build_id, board_type, agent_id, probe, progress,
                  (select name from agents where id = agent_id and connection is not null) as holder,
                  builds.version as "version?", builds.result as "result?", cursor, run_cursor, installed,
                  last.counter as "counter?", last.build_id as "deployed?",
                  last.version as "deployed_version?", last.message as "message?",
                  (select builds.version from deploys as running
                   join deploys as earlier on (earlier.board_id, earlier.counter) = (boards.id, running.previous)
                   join builds on builds.id = earlier.build_id
                   where running.board_id = boards.id and running.counter = running_counter) as rollback_version
           from boards
           left join builds on builds.id = boards.build_id
           left join lateral (select counter, build_id, version, message
                              from deploys join builds on builds.id = build_id
                              where board_id = boards.id and counter > 1 order by counter desc limit 1) as last on true
           where boards.id = any($1) order by serial"#,
        ids
    );
    let snapshots = rows.fetch_all(db).await?.into_iter().map(|row| {
        let installed = from_json(row.installed)?;
        let deploy = row.counter.zip(row.deployed).zip(row.deployed_version).map(
            |((counter, build), version)| {
                let state = deploys::reports::state(
                    counter as u32,
                    row.message.is_some(),
                    installed.as_ref(),
                );
                Deploy {
                    counter: counter as u32,
                    build,
                    version: version as u32,
                    state,
                    message: row.message,
                }
            },
        );
        let rollback_version = row.rollback_version.map(|version| version as u32);
        let own_board = match from_json(row.result)? {
            Some(BuildStatus::Succeeded { report, .. }) => report.own_board,
            _ => None,
        };
        let run = match (row.run_id, row.board_type, row.build_id, row.version) {
            (Some(id), Some(board_type), Some(build), Some(version)) => Some(Run {
                id,
                board_type,
                own_board,
                build,
                version: version as u32,
                installed,
                deploy,
                rollback_version,
            }),
            _ => None,
        };
        let progress = from_json(row.progress)?;
        let hardware = from_json(row.probe)?.map(|probe: Probe| {
            // A gateway does not see the chip.
            let built_for = run.as_ref().filter(|_| probe.is_remote).map(|run| &run.board_type);
            let board_type = real::type_of(&probe).map(|board| &board.name).or(built_for).cloned();
            Hardware { probe, board_type, holder: row.holder, progress }
        });
        let state = from_word(row.state)?;
        let board =
            Board { id: row.id, project: row.project, hardware, state, reason: row.reason, run };
        Ok(Snapshot {
            board,
            workspace: row.workspace_id,
            agent: row.agent_id,
            cursor: row.cursor,
            run_cursor: row.run_cursor,
        })
    });
    snapshots.collect()
}

/// Those that exist, whoever's they are.
pub async fn describe(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<Board>> {
    Ok(load_all(db, ids).await?.into_iter().map(|snapshot| snapshot.board).collect())
}

/// The board, if it is the caller's.
async fn find(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<Snapshot> {
    let snapshot = load(db, id).await?;
    (snapshot.workspace == caller.workspace)
        .then_some(snapshot)
        .ok_or_else(|| Error::not_found("board"))
}

/// Lists the types of board
#[utoipa::path(get, path = "/board-types", responses((status = 200, body = [BoardType])))]
async fn list_board_types() -> Json<Vec<BoardType>> {
    Json(
        tussock_board_spec::all()
            .iter()
            .map(|board| tussock_image::describe(board, &board.wiring))
            .collect(),
    )
}

/// Says what a board is doing
#[utoipa::path(get, path = "/boards/{board}", responses((status = 200, body = Board)))]
async fn get_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Board>> {
    Ok(Json(find(&app.db, &caller, id).await?.board))
}

/// Stops a virtual board and keeps an unfinished build from starting it, or stops following a real one
#[utoipa::path(post, path = "/boards/{board}/stop", responses((status = 204)))]
async fn stop_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let board = find(&mut *tx, &caller, id).await?.board;
    if board.hardware.as_ref().is_some_and(|hardware| hardware.probe.is_remote) {
        let message = "A board that calls a gateway is followed for as long as it does. Stop one of its tasks, or forget the board.";
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    sqlx::query!(
        "with unfollowed as (update boards set follows = false where id = $1 returning project_id)
         update builds set run = false where project_id = (select project_id from unfollowed) and result is null",
        id
    )
    .execute(&mut *tx)
    .await?;
    if let Some(run) = board.run {
        runs::change(&mut tx, run.id, BoardState::Stopped, None).await?;
    }
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Resets a running board
#[utoipa::path(post, path = "/boards/{board}/reset", responses((status = 204)))]
async fn reset_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    reset(&mut *app.db.acquire().await?, &caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn reset(db: &mut PgConnection, caller: &Caller, id: Uuid) -> Result<()> {
    let (run, probe) = running_on(&mut *db, caller, id).await?;
    if probe.is_some_and(|probe| !probe.can_flash && !probe.is_remote) {
        return Err(Error::new(
            ProblemCode::WrongState,
            "A serial port cannot reset a board. Press its own reset button.",
        ));
    }
    deliver(db, run, Input::Reset).await
}

pub async fn running(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<Run> {
    Ok(running_on(db, caller, id).await?.0)
}

/// With the probe of a real board.
async fn running_on(
    db: impl PgExecutor<'_>,
    caller: &Caller,
    id: Uuid,
) -> Result<(Run, Option<Probe>)> {
    let board = find(db, caller, id).await?.board;
    let run = board.run.filter(|_| board.state == BoardState::Running);
    let run = run.ok_or_else(|| {
        Error::new(ProblemCode::WrongState, "The board is not running. Press Run first.")
    })?;
    Ok((run, board.hardware.map(|hardware| hardware.probe)))
}

async fn running_virtually(
    db: impl PgExecutor<'_>,
    caller: &Caller,
    id: Uuid,
) -> Result<(Run, BoardType)> {
    let (run, None) = running_on(db, caller, id).await? else {
        return Err(Error::new(
            ProblemCode::WrongState,
            "Only a virtual board's inputs can be driven from here. Use the board's own.",
        ));
    };
    let board = tussock_project::find_board(&run.board_type).map_err(Error::internal)?;
    let board_type = run
        .own_board
        .clone()
        .map_or_else(|| tussock_image::describe(board, &board.wiring), |own| *own);
    Ok((run, board_type))
}

async fn send(app: &App, run: Run, input: Input) -> Result<StatusCode> {
    deliver(&app.db, run, input).await.map(|()| StatusCode::NO_CONTENT)
}

async fn deliver(db: impl PgExecutor<'_>, run: Run, input: Input) -> Result<()> {
    let order = ToAgent::Input { run: run.id, input };
    hub::deliver(db, Delivery { to: Recipient::Run(run.id), order }).await
}
