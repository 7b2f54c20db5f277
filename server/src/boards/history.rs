//! What is kept of a board's run: a page at a time going back, or all of it as a file.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use tokio::task::spawn_blocking;
use tussock_api::board::BoardUpdate;
use tussock_api::event::Event;
use tussock_api::limits::TRACE_KEPT_BYTES;
use tussock_api::telemetry::{History, Received};
use uuid::Uuid;

use super::export;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::{Params, Path};

/// A page ends with the message that reaches either.
const PAGE_MESSAGES: i64 = 100;
const PAGE_BYTES: i64 = 128 << 10;

fn events(body: &str) -> Result<Vec<Event>> {
    Ok(match serde_json::from_str(body)? {
        BoardUpdate::Events { events } => events,
        _ => Vec::new(),
    })
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Before {
    /// From the page after it. By default, the page is the newest.
    before: Option<i64>,
}

/// Gives a page of a board's logs, faults, boots and deploys
#[utoipa::path(get, path = "/boards/{board}/history", params(Before), responses((status = 200, body = History)))]
pub async fn get_history(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Params(Before { before }): Params<Before>,
) -> Result<Json<History>> {
    let start = super::find(&app.db, &caller, id).await?.run_cursor;
    let rows = sqlx::query!(
        r#"select cursor, body, epoch_ms(created_at) as "at_ms!", earlier is not null as "has_earlier!"
           from (select cursor, body, created_at, lead(cursor) over newer as earlier,
                        sum(octet_length(body)) over newer - octet_length(body) as bytes
                 from board_updates where board_id = $1 and lane = 'story' and cursor > $2 and cursor < $3
                 window newer as (order by cursor desc) order by cursor desc limit $4) as page
           where bytes < $5 order by cursor"#,
        id,
        start,
        before.unwrap_or(i64::MAX),
        PAGE_MESSAGES,
        PAGE_BYTES
    );
    let rows = rows.fetch_all(&app.db).await?;
    let before = rows.first().filter(|row| row.has_earlier).map(|row| row.cursor);
    let mut history = History { events: Vec::new(), before };
    for row in rows {
        history.events.extend(
            events(&row.body)?.into_iter().map(|event| Received { at_ms: row.at_ms, event }),
        );
    }
    Ok(Json(history))
}

#[derive(Clone, Copy, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Perfetto,
    Csv,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Export {
    #[param(inline)]
    format: Option<Format>,
}

/// Downloads all that is kept of a board's run: by default as JSON that Perfetto opens
#[utoipa::path(get, path = "/boards/{board}/export", params(Export),
    responses((status = 200, content_type = "application/octet-stream")))]
pub async fn export_history(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Params(Export { format }): Params<Export>,
) -> Result<Response> {
    let _turn = app.meters.take_turn(caller.account).await;
    let start = super::find(&app.db, &caller, id).await?.run_cursor;
    // A flood's backlog, which is about to be trimmed, is left out.
    let rows = sqlx::query!(
        r#"select body, iso_time(created_at) as "time!"
           from (select cursor, body, created_at,
                        sum(octet_length(body)) over (partition by lane order by cursor desc) as bytes
                 from board_updates where board_id = $1 and lane <> 'status' and cursor > $2) as kept
           where bytes <= $3 order by cursor"#,
        id,
        start,
        2 * TRACE_KEPT_BYTES as i64
    );
    let rows = rows.fetch_all(&app.db).await?;
    let write = move || {
        let mut all = Vec::new();
        for row in &rows {
            all.extend(events(&row.body)?.into_iter().map(|event| (row.time.as_str(), event)));
        }
        all.sort_by_key(|(_, event)| event.t_us);
        match format.unwrap_or(Format::Perfetto) {
            Format::Perfetto => export::perfetto(all.iter().map(|(_, event)| event)),
            Format::Csv => export::csv(&all),
        }
    };
    spawn_blocking(write).await?
}
