//! Each project's virtual board, as its owner sees it.
//!
//! A board's row says what should run. Agents are told by whichever replica holds their connection.

pub mod runs;
mod stream;
pub mod sweep;
pub mod updates;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::PgExecutor;
use tussock_api::agent::Input;
use tussock_api::board::{
    Board, BoardState, BoardType, ButtonInput, ConsoleInput, Led, Run, Signal,
};
use tussock_api::deploy::Deploy;
use tussock_api::{ProblemCode, limits};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::accounts::Caller;
use crate::app::App;
use crate::deploys;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, Routes};
use crate::hub::{self, Delivery};

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(list_board_types))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_board))
        .routes(routes!(stop_board))
        .routes(routes!(reset_board))
        .routes(routes!(press_button))
        .routes(routes!(start_signal, end_signal))
        .routes(routes!(send_to_console))
        .routes(routes!(stream::follow_board))
}

/// A board, and where its stream stood at that moment.
struct Snapshot {
    board: Board,
    workspace: Uuid,
    cursor: i64,
    run_cursor: i64,
}

async fn load(db: impl PgExecutor<'_>, id: Uuid) -> Result<Snapshot> {
    let row = sqlx::query!(
        r#"select boards.project_id, workspace_id, boards.state, reason, run_id, boards.build_id, board_type,
                  builds.version as "version?", cursor, run_cursor, installed,
                  last.counter as "counter?", last.build_id as "deployed?",
                  last.version as "deployed_version?", last.message as "message?",
                  (select builds.version from deploys as running
                   join deploys as earlier on (earlier.board_id, earlier.counter) = ($1, running.previous)
                   join builds on builds.id = earlier.build_id
                   where running.board_id = $1 and running.counter = running_counter) as rollback_version
           from boards
           join projects on projects.id = boards.project_id
           left join builds on builds.id = boards.build_id
           left join (select counter, build_id, version, message
                      from deploys join builds on builds.id = build_id
                      where board_id = $1 and counter > 1 order by counter desc limit 1) as last on true
           where boards.id = $1"#,
        id
    )
    .fetch_optional(db)
    .await?
    .ok_or_else(|| Error::not_found("board"))?;
    let installed = row.installed.as_deref().map(serde_json::from_str).transpose()?;
    let deploy = row.counter.zip(row.deployed).zip(row.deployed_version).map(
        |((counter, build), version)| {
            let state =
                deploys::reports::state(counter as u32, row.message.is_some(), installed.as_ref());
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
    let run = match (row.run_id, row.board_type, row.build_id, row.version) {
        (Some(id), Some(board_type), Some(build), Some(version)) => Some(Run {
            id,
            board_type,
            build,
            version: version as u32,
            installed,
            deploy,
            rollback_version,
        }),
        _ => None,
    };
    let state = serde_json::from_value(row.state.into())?;
    let board = Board { id, project: row.project_id, state, reason: row.reason, run };
    Ok(Snapshot {
        board,
        workspace: row.workspace_id,
        cursor: row.cursor,
        run_cursor: row.run_cursor,
    })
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
    let describe = |board: &tussock_board_spec::Board| BoardType {
        name: board.name.clone(),
        title: board.title.clone(),
        chip: board.chip.clone(),
        tested: board.tested.clone(),
        cores: board.cores,
        isolates: board.loader.protection != tussock_board_spec::Protection::None,
        flash_bytes: board.flash.size,
        ram_bytes: board.ram.size,
        leds: (board.leds.iter())
            .map(|led| Led { name: led.name.clone(), color: led.color.clone() })
            .collect(),
        buttons: board.buttons.iter().map(|button| button.name.clone()).collect(),
        pins: board.pins.iter().map(|pin| pin.name.clone()).collect(),
    };
    Json(tussock_board_spec::all().iter().map(describe).collect())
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

/// Stops a board, and keeps an unfinished build from starting it
#[utoipa::path(post, path = "/boards/{board}/stop", responses((status = 204)))]
async fn stop_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let board = find(&mut *tx, &caller, id).await?.board;
    sqlx::query!(
        "update builds set run = false where project_id = $1 and result is null",
        board.project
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
    send(&app, running(&app.db, &caller, id).await?, Input::Reset).await
}

/// Presses or releases a button
#[utoipa::path(post, path = "/boards/{board}/button", request_body = ButtonInput,
    responses((status = 204)))]
async fn press_button(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(ButtonInput { name, pressed }): Payload<ButtonInput>,
) -> Result<StatusCode> {
    let run = running(&app.db, &caller, id).await?;
    let board_type = tussock_project::find_board(&run.board_type).map_err(Error::internal)?;
    let buttons: Vec<_> = board_type.buttons.iter().map(|button| button.name.as_str()).collect();
    if !buttons.contains(&name.as_str()) {
        let message = format!("The board has no such button. It has: {}.", buttons.join(", "));
        return Err(Error::invalid(message));
    }
    send(&app, run, Input::Button { name, pressed }).await
}

/// Starts a square wave on a pin, in place of the last
#[utoipa::path(post, path = "/boards/{board}/signal", request_body = Signal, responses((status = 204)))]
async fn start_signal(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(signal): Payload<Signal>,
) -> Result<StatusCode> {
    let run = running(&app.db, &caller, id).await?;
    let board_type = tussock_project::find_board(&run.board_type).map_err(Error::internal)?;
    signal
        .check(&Vec::from_iter(board_type.inputs().map(|input| input.name.as_str())))
        .map_err(Error::invalid)?;
    send(&app, run, Input::Signal(Some(signal))).await
}

/// Ends the square wave, if there is one
#[utoipa::path(delete, path = "/boards/{board}/signal", responses((status = 204)))]
async fn end_signal(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    match find(&app.db, &caller, id).await?.board {
        Board { state: BoardState::Running, run: Some(run), .. } => {
            send(&app, run, Input::Signal(None)).await
        }
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

/// Sends text to a board's console
#[utoipa::path(post, path = "/boards/{board}/console", request_body = ConsoleInput,
    responses((status = 204)))]
async fn send_to_console(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(ConsoleInput { text }): Payload<ConsoleInput>,
) -> Result<StatusCode> {
    let run = running(&app.db, &caller, id).await?;
    let limit = limits::CONSOLE_INPUT_BYTES;
    if text.len() > limit {
        let message = format!("The console takes {limit} bytes at a time. Send the text in parts.");
        return Err(Error::new(ProblemCode::TooLarge, message));
    }
    send(&app, run, Input::Console(text.into_bytes())).await
}

pub async fn running(db: impl PgExecutor<'_>, caller: &Caller, id: Uuid) -> Result<Run> {
    let board = find(db, caller, id).await?.board;
    board.run.filter(|_| board.state == BoardState::Running).ok_or_else(|| {
        Error::new(ProblemCode::WrongState, "The board is not running. Press Run first.")
    })
}

async fn send(app: &App, run: Run, input: Input) -> Result<StatusCode> {
    hub::deliver(&app.db, Delivery { run: run.id, input }).await?;
    Ok(StatusCode::NO_CONTENT)
}
