//! A running board's buttons, pins and console.

use axum::extract::State;
use axum::http::StatusCode;
use tussock_api::agent::Input;
use tussock_api::board::{Board, BoardState, BoardType, ButtonInput, ConsoleInput, Signal};
use tussock_api::{ProblemCode, limits};
use uuid::Uuid;

use super::{find, running_on, running_virtually, send};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};

/// Presses or releases a button
#[utoipa::path(post, path = "/boards/{board}/button", request_body = ButtonInput,
    responses((status = 204)))]
pub async fn press_button(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(ButtonInput { name, pressed }): Payload<ButtonInput>,
) -> Result<StatusCode> {
    let (run, BoardType { buttons, .. }) = running_virtually(&app.db, &caller, id).await?;
    if !buttons.contains(&name) {
        let message = format!("The board has no such button. It has: {}.", buttons.join(", "));
        return Err(Error::invalid(message));
    }
    send(&app, run, Input::Button { name, pressed }).await
}

/// Starts a square wave on a pin, in place of the last
#[utoipa::path(post, path = "/boards/{board}/signal", request_body = Signal, responses((status = 204)))]
pub async fn start_signal(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(signal): Payload<Signal>,
) -> Result<StatusCode> {
    let (run, BoardType { buttons, pins, .. }) = running_virtually(&app.db, &caller, id).await?;
    signal.check(&[buttons, pins].concat()).map_err(Error::invalid)?;
    send(&app, run, Input::Signal(Some(signal))).await
}

/// Ends the square wave, if there is one
#[utoipa::path(delete, path = "/boards/{board}/signal", responses((status = 204)))]
pub async fn end_signal(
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
pub async fn send_to_console(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(ConsoleInput { text }): Payload<ConsoleInput>,
) -> Result<StatusCode> {
    let (run, probe) = running_on(&app.db, &caller, id).await?;
    if probe.is_some_and(|probe| probe.can_flash || probe.is_remote) {
        let message = "A probe or a gateway does not carry the console's input. Type into the board's serial port.";
        return Err(Error::new(ProblemCode::WrongState, message));
    }
    let limit = limits::CONSOLE_INPUT_BYTES;
    if text.len() > limit {
        let message = format!("The console takes {limit} bytes at a time. Send the text in parts.");
        return Err(Error::new(ProblemCode::TooLarge, message));
    }
    send(&app, run, Input::Console(text.into_bytes())).await
}
