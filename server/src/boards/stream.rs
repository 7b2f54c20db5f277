//! A board's stream. Each viewer reads stored messages at its own pace, so it holds nobody back.

use axum::extract::State;
use axum::response::Response;
use futures_util::Stream;
use tokio::time::{Instant, sleep_until};
use tussock_api::board::BoardUpdate;
use uuid::Uuid;

use super::{panel, sweep};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::Path;
use crate::http::stream::{self, Message, PAGE, Resume};
use crate::hub::{Subscription, Topic};

/// Follows a board's status and events, from run to run
#[utoipa::path(get, path = "/boards/{board}/events", params(Resume),
    responses((status = 200, body = BoardUpdate, content_type = "text/event-stream")))]
pub async fn follow_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    resume: Resume,
) -> Result<Response> {
    let now = super::find(&app.db, &caller, id).await?;
    // A cursor from the future was given out before the database was restored.
    let (viewer, opening) = match resume.after.filter(|after| *after <= now.cursor) {
        Some(cursor) => (Viewer::new(&app, id, cursor, 0), None),
        None => {
            let status = Message::new(now.run_cursor, &BoardUpdate::Status { board: now.board });
            (Viewer::new(&app, id, now.run_cursor, now.cursor), Some(status))
        }
    };
    stream::respond(app, caller, messages(viewer, opening))
}

fn messages(mut viewer: Viewer, opening: Option<Message>) -> impl Stream<Item = Result<Message>> {
    async_stream::try_stream! {
        let mut changes = viewer.app.hub.subscribe(Topic::Board(viewer.board));
        let mut panel_changes = viewer.app.hub.subscribe(Topic::Panel(viewer.board));
        let mut lacks_panel = true;
        if let Some(status) = opening {
            yield status;
        }
        let mut next_mark = Instant::now();
        loop {
            if Instant::now() >= next_mark {
                viewer.mark_watched().await?;
                next_mark = Instant::now() + sweep::watch_period(&viewer.app);
            }
            let (page, is_last) = viewer.next_page().await?;
            for message in page {
                yield message;
            }
            if is_last {
                let shown = if lacks_panel { viewer.panel().await? } else { None };
                if let Some(message) = shown {
                    yield message;
                }
                lacks_panel = wait(&mut changes, &mut panel_changes, next_mark).await;
            }
        }
    }
}

/// Says whether it is the panel that has changed.
async fn wait(board: &mut Subscription, panel: &mut Subscription, until: Instant) -> bool {
    tokio::select! {
        biased;
        () = panel.changed() => true,
        () = board.changed() => false,
        () = sleep_until(until) => false,
    }
}

struct Viewer {
    app: App,
    board: Uuid,
    cursor: i64,
    /// Stored statuses up to here are older than the one that opened the stream.
    status_cursor: i64,
    /// Whether the viewer has been told of the holes that it is among. Lanes are trimmed apart, so
    /// an old stretch of the stream has a hole between most of its messages.
    skipping: bool,
}

impl Viewer {
    fn new(app: &App, board: Uuid, cursor: i64, status_cursor: i64) -> Self {
        Viewer { app: app.clone(), board, cursor, status_cursor, skipping: false }
    }

    /// The next messages, and whether they are the last for now.
    async fn next_page(&mut self) -> Result<(Vec<Message>, bool)> {
        let rows = sqlx::query!(
            r#"select board_updates.cursor, lane = 'status' as "is_status!", body, run_cursor
               from board_updates join boards on id = board_id
               where board_id = $1 and board_updates.cursor > $2
               order by board_updates.cursor limit $3"#,
            self.board,
            self.cursor,
            PAGE
        )
        .fetch_all(&self.app.db)
        .await?;
        let is_last = rows.len() < PAGE as usize;

        let mut page = Vec::new();
        let mut has_holes = false;
        for row in rows {
            if row.cursor != self.cursor + 1 {
                has_holes = true;
                if !std::mem::replace(&mut self.skipping, true) {
                    page.push(Message::new(self.cursor, &BoardUpdate::Skipped));
                }
                if row.cursor < row.run_cursor {
                    // The hole may have held the status that says whose events these are.
                    self.cursor = row.run_cursor - 1;
                    self.skipping = false;
                    return Ok((page, false));
                }
            }
            self.cursor = row.cursor;
            if row.cursor == row.run_cursor {
                self.skipping = false;
            }
            if !(row.is_status && row.cursor <= self.status_cursor) {
                page.push(Message { cursor: row.cursor, body: row.body });
            }
        }
        self.skipping &= has_holes && !is_last;
        Ok((page, is_last))
    }

    /// It is no part of the history, and so leaves the cursor where it is.
    async fn panel(&self) -> Result<Option<Message>> {
        let body = panel::message(&self.app.db, self.board, self.cursor).await?;
        Ok(body.map(|body| Message { cursor: self.cursor, body }))
    }

    async fn mark_watched(&self) -> Result<()> {
        let marked = sqlx::query!(
            "with marked as (update boards set watched_at = now() where id = $1 and active)
             select id from boards where id = $1",
            self.board
        );
        marked
            .fetch_optional(&self.app.db)
            .await?
            .map(drop)
            .ok_or_else(|| Error::not_found("board"))
    }
}
