//! An emulated board's sensors and its display.
//!
//! Only the last event of each is kept, apart from the board's history. So pictures push nothing out of that, and
//! take the same room however many there have been.

use axum::extract::State;
use axum::http::StatusCode;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::agent::Input;
use tussock_api::event::Event;
use tussock_api::panel::SensorInput;
use uuid::Uuid;

use super::{running_virtually, send};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::hub::{self, Topic};

/// Sets an emulated board's temperature or its slider
#[utoipa::path(post, path = "/boards/{board}/sensor", request_body = SensorInput, responses((status = 204)))]
pub async fn set_sensor(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(input): Payload<SensorInput>,
) -> Result<StatusCode> {
    let (run, _) = running_virtually(&app.db, &caller, id).await?;
    let board = tussock_project::find_board(&run.board_type).map_err(Error::internal)?;
    input.check(&board.name, board.sensors()).map_err(Error::invalid)?;
    send(&app, run, Input::Sensor(input)).await
}

/// Keeps events, each with its board and its run. No two of one board may have the same name.
pub async fn store(db: &mut PgConnection, events: &[(Uuid, Uuid, &Event)]) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    let (mut boards, runs): (Vec<_>, Vec<_>) = events.iter().map(|it| (it.0, it.1)).unzip();
    let names = Vec::from_iter(events.iter().map(|(.., event)| event.name.clone()));
    let bodies = events.iter().map(|(.., event)| serde_json::to_string(event));
    let bodies: Vec<_> = bodies.collect::<Result<_, _>>()?;
    sqlx::query!(
        "insert into panels (board_id, name, run_id, event)
         select * from unnest($1::uuid[], $2::text[], $3::uuid[], $4::text[])
         on conflict (board_id, name) do update set run_id = excluded.run_id, event = excluded.event",
        &boards,
        &names,
        &runs,
        &bodies
    )
    .execute(&mut *db)
    .await?;
    boards.dedup();
    hub::notify_all(db, boards.into_iter().map(Topic::Panel)).await
}

/// A `BoardUpdate` in JSON with what is kept, if the board runs and a viewer at that cursor knows of the run.
pub async fn message(db: impl PgExecutor<'_>, board: Uuid, cursor: i64) -> Result<Option<String>> {
    let events = sqlx::query_scalar!(
        "select event from panels join boards on (id, boards.run_id) = (board_id, panels.run_id)
         where board_id = $1 and active and run_cursor <= $2 order by panels.name",
        board,
        cursor
    );
    let events = events.fetch_all(db).await?.join(",");
    Ok((!events.is_empty()).then(|| format!(r#"{{"kind":"events","events":[{events}]}}"#)))
}
