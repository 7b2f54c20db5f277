//! A virtual board's power switch and harvester.

use axum::extract::State;
use axum::http::StatusCode;
use tussock_api::ProblemCode;
use tussock_api::agent::{Input, Power};
use tussock_api::board::{Board, BoardState, Run};
use tussock_api::fleet::PowerSwitch;
use tussock_api::power::Harvester;
use uuid::Uuid;

use super::{find, running_virtually, send};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::virtual_boards;
use crate::http::{Path, Payload};

/// Switches a virtual board's power, or erases its persistent memory
#[utoipa::path(post, path = "/boards/{board}/power", request_body = PowerSwitch, responses((status = 204)))]
pub async fn switch_power(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(PowerSwitch { power }): Payload<PowerSwitch>,
) -> Result<StatusCode> {
    if power == Power::Erase {
        let (run, _) = running_virtually(&app.db, &caller, id).await?;
        refuse_twin(
            &run,
            "A twin's persistent memory cannot be erased. It is blank after each Run.",
        )?;
    }
    if virtual_boards::switch_power(&app, &caller, id, power).await? {
        return Ok(StatusCode::NO_CONTENT);
    }
    let (run, _) = running_virtually(&app.db, &caller, id).await?;
    send(&app, run, Input::Power(power)).await
}

/// Powers a virtual board from a harvester, in place of the steady supply or the last harvester
#[utoipa::path(post, path = "/boards/{board}/harvester", request_body = Harvester, responses((status = 204)))]
pub async fn connect_harvester(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(harvester): Payload<Harvester>,
) -> Result<StatusCode> {
    let (run, _) = running_virtually(&app.db, &caller, id).await?;
    refuse_twin(&run, "A twin has no harvester. Use its power switch, or choose a virtual board.")?;
    harvester.cycle().map_err(Error::invalid)?;
    send(&app, run, Input::Harvester(Some(harvester))).await
}

/// Brings the steady supply back, if a harvester has taken its place
#[utoipa::path(delete, path = "/boards/{board}/harvester", responses((status = 204)))]
pub async fn remove_harvester(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    match find(&app.db, &caller, id).await?.board {
        Board { state: BoardState::Running, run: Some(run), hardware: None, .. } => {
            send(&app, run, Input::Harvester(None)).await
        }
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

fn refuse_twin(run: &Run, message: &str) -> Result<()> {
    let board = tussock_project::find_board(&run.board_type).map_err(Error::internal)?;
    board.emulator.as_ref().map(drop).ok_or_else(|| Error::new(ProblemCode::WrongState, message))
}
