//! What only a real board can be asked.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::ProblemCode;
use tussock_api::agent::ToAgent;
use tussock_api::board::{Board, Flash, Hardware};
use tussock_api::probe::{Contents, Probe};
use uuid::Uuid;

use super::images;
use super::runs::{self, Real};
use crate::accounts::Caller;
use crate::agents::admission;
use crate::app::App;
use crate::deploys::{self, order::needs_probe};
use crate::error::{Error, Result};
use crate::fleet::{self, desired};
use crate::http::{Path, Payload};
use crate::hub::{self, Delivery, Recipient, Topic};

/// The built-in type with that probe's chip.
pub fn type_of(probe: &Probe) -> Option<&'static tussock_board_spec::Board> {
    tussock_board_spec::all()
        .iter()
        .find(|board| board.hardware.is_some() && Some(&board.wiring.chip) == probe.chip.as_ref())
}

fn refuse<T>(message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new(ProblemCode::WrongState, message))
}

/// A real board that is plugged in, and its agent.
async fn find_plugged(
    db: impl PgExecutor<'_>,
    caller: &Caller,
    id: Uuid,
) -> Result<(Board, Probe, Uuid)> {
    let found = super::find(db, caller, id).await?;
    match (found.board.hardware.clone(), found.agent) {
        (None, _) => refuse("This is a virtual board. Press Run to start it."),
        (Some(Hardware { holder: Some(_), probe, .. }), Some(agent)) => {
            Ok((found.board, probe, agent))
        }
        _ => refuse(
            "The board is not connected. Plug it in, and connect it in the page or start its agent.",
        ),
    }
}

/// Lists the workspace's real boards
#[utoipa::path(get, path = "/boards", responses((status = 200, body = [Board])))]
pub async fn list_boards(State(app): State<App>, caller: Caller) -> Result<Json<Vec<Board>>> {
    let ids = sqlx::query_scalar!(
        "select id from boards where workspace_id = $1 and serial is not null",
        caller.workspace
    );
    Ok(Json(super::describe(&app.db, &ids.fetch_all(&app.db).await?).await?))
}

/// Flashes a build to a real board, and then follows it
///
/// A board that has called a gateway gets the kernel and the tasks in one order, and its run goes on.
#[utoipa::path(post, path = "/boards/{board}/flash", request_body = Flash, responses((status = 204)))]
pub async fn flash_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(new): Payload<Flash>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    flash(&app, &mut tx, &caller, id, new).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A refusal has changed nothing. The workspace must be locked.
pub async fn flash(
    app: &App,
    db: &mut PgConnection,
    caller: &Caller,
    id: Uuid,
    Flash { build, replace }: Flash,
) -> Result<()> {
    // The sweep of lost agents does not take the workspace's lock.
    sqlx::query!(
        "select id from boards where id = $1 and workspace_id = $2 for no key update",
        id,
        caller.workspace
    )
    .fetch_optional(&mut *db)
    .await?;
    let (_, probe, _) = find_plugged(&mut *db, caller, id).await?;
    match (probe.is_remote, probe.can_flash) {
        (true, true) => return deploys::flash(app, db, caller, id, build).await,
        (true, false) => return Err(needs_probe("This board has no flash for a bootloader")),
        (false, _) => {}
    }
    let identity = Uuid::new_v4();
    let image = images::read(app, db, caller.workspace, build, identity).await?;
    let name = &image.board.name;
    if !probe.can_flash {
        return refuse("A serial port cannot flash. Use a probe, or download the firmware.");
    } else if image.board.hardware.is_none()
        || probe.chip.as_ref().is_some_and(|chip| *chip != image.board.wiring.chip)
    {
        return match (type_of(&probe), &probe.chip) {
            (Some(own), Some(chip)) => refuse(format!(
                "The build is for {name}, and this board has the {chip}. Set `board = \"{}\"` in Tussock.toml.",
                own.name
            )),
            (None, Some(chip)) => {
                refuse(format!("This board has the {chip}, which Tussock does not run on."))
            }
            _ => refuse(format!(
                "The build is for {name}, which exists only in the emulator. Set `board` in Tussock.toml."
            )),
        };
    } else if !replace
        && matches!(probe.contents, Contents::Foreign | Contents::Locked | Contents::Unknown)
    {
        let has = if probe.contents == Contents::Unknown { "may have" } else { "has" };
        let message = format!(
            "The board {has} firmware that is not Tussock's. Flashing erases it, and it cannot be brought back from here."
        );
        return Err(Error::new(ProblemCode::ForeignFirmware, message));
    }
    let real = Real {
        contents: &image.firmware().contents,
        identity: Some(identity),
        replaces: Some(replace),
    };
    desired::forsake(db, id, "The board was flashed.").await?;
    runs::begin(db, id, build, name, Some(real)).await?;
    fleet::audit_board(db, caller, id, "board.flash", &format!("build {build}")).await?;
    Ok(())
}

/// Blinks an LED of a real board for a few seconds, whatever it runs
#[utoipa::path(post, path = "/boards/{board}/blink", responses((status = 204)))]
pub async fn blink_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    blink(&app, &mut tx, &caller, id).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The workspace must be locked.
pub async fn blink(app: &App, db: &mut PgConnection, caller: &Caller, id: Uuid) -> Result<()> {
    let (board, probe, agent) = find_plugged(&mut *db, caller, id).await?;
    let Some(board_type) = type_of(&probe) else {
        return refuse("Only a probe that knows the board's chip can blink it.");
    };
    let wiring = match board
        .run
        .filter(|run| run.own_board.is_some() && run.board_type == board_type.name)
    {
        Some(run) => images::read(app, db, caller.workspace, run.build, run.id).await?.wiring,
        None => board_type.wiring.clone(),
    };
    let Some(blink) = tussock_image::blink(board_type, &wiring) else {
        return refuse("The board's board.toml has no LED.");
    };
    hub::deliver(
        &mut *db,
        Delivery {
            to: Recipient::Agent(agent),
            order: ToAgent::Blink { serial: probe.serial, blink },
        },
    )
    .await?;
    Ok(())
}

/// Has a real board's holder close its probe, so that another can open it
#[utoipa::path(post, path = "/boards/{board}/hand-over", responses((status = 204)))]
pub async fn hand_over_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let (board, Probe { serial, .. }, agent) = find_plugged(&app.db, &caller, id).await?;
    if board.hardware.is_some_and(|hardware| hardware.progress.is_some()) {
        return refuse("The board is being flashed. Try again when that is done.");
    }
    hub::deliver(
        &app.db,
        Delivery { to: Recipient::Agent(agent), order: ToAgent::Release { serial } },
    )
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Forgets a real board that is not connected, or removes a fleet's virtual one, with its trace
///
/// One that calls a gateway can be forgotten at any time, and is then admitted no more.
#[utoipa::path(delete, path = "/boards/{board}", responses((status = 204)))]
pub async fn forget_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let found = super::find(&mut *tx, &caller, id).await?;
    match found.board.hardware {
        Some(Hardware { probe: Probe { is_remote: true, serial, .. }, .. }) => {
            admission::forget(&mut tx, caller.workspace, serial.parse().unwrap_or_default())
                .await?;
            if let Some(agent) = found.agent {
                let order = ToAgent::Release { serial };
                hub::deliver(&mut *tx, Delivery { to: Recipient::Agent(agent), order }).await?;
            }
        }
        Some(Hardware { holder: Some(holder), .. }) => {
            return refuse(format!("The board is connected to {holder}. Unplug it first."));
        }
        _ => {}
    }
    let loan = sqlx::query!(
        "select id from boards where lent_from = $1 or id = $1 and lent_from is not null",
        id
    );
    if loan.fetch_optional(&mut *tx).await?.is_some() {
        return refuse("The board is lent to a student. A teacher can take it back.");
    }
    fleet::audit_board(&mut tx, &caller, id, "board.remove", "").await?;
    let deleted = sqlx::query!("delete from boards where id = $1 and project_id is null", id);
    if deleted.execute(&mut *tx).await?.rows_affected() == 0 {
        return refuse("This virtual board goes with its project.");
    }
    hub::notify_all(&mut *tx, [Topic::Board(id), Topic::Runners]).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
