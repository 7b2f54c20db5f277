//! A build's eBPF handlers. Their bytecode runs here only in the interpreter, which is safe on any bytes.

use axum::Json;
use axum::extract::State;
use tokio::task::spawn_blocking;
use tussock_api::handler::{Handler, NewReplay, Replay};
use tussock_ebpf::Built;
use tussock_update::host::Bundle;
use uuid::Uuid;

use super::firmware;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};

fn handlers(build: &[u8]) -> Vec<Built> {
    Bundle::parse(build).map_or(Vec::new(), |bundle| Built::all(&bundle))
}

/// Lists a build's handlers, with their sizes, costs and disassembly
#[utoipa::path(get, path = "/builds/{build}/handlers", responses((status = 200, body = [Handler])))]
pub async fn list_handlers(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Vec<Handler>>> {
    let build = firmware(&app, &caller, id).await?;
    Ok(Json(spawn_blocking(move || handlers(&build).iter().map(Built::describe).collect()).await?))
}

/// Runs one of a build's handlers for an input, without a board
#[utoipa::path(post, path = "/builds/{build}/replays", request_body = NewReplay, responses((status = 200, body = Replay)))]
pub async fn replay(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(new): Payload<NewReplay>,
) -> Result<Json<Replay>> {
    let build = firmware(&app, &caller, id).await?;
    let run = move || {
        let handler = handlers(&build).into_iter().find(|handler| handler.name == new.handler);
        handler.map(|handler| Json(handler.replay(&new.input)))
    };
    spawn_blocking(run).await?.ok_or_else(|| Error::invalid("The build has no handler of that name. Give a file's name in handlers/, without its ending."))
}
