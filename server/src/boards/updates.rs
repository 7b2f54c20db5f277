//! A board's history, stored as the messages that its stream sends, so a viewer costs no decoding.
//!
//! Each lane is trimmed by itself, so a busy timeline does not push out logs and faults.

use sqlx::{PgConnection, PgPool};
use tussock_api::event::{Detail, Event};
use tussock_api::limits::{TRACE_BACKLOG_BYTES, TRACE_DAYS, TRACE_KEPT_BYTES};
use uuid::Uuid;

use crate::app::App;
use crate::error::Result;
use crate::hub::{self, Topic};

/// A message is closed once it is this long.
const MESSAGE_BYTES: usize = 64 << 10;
/// What a row counts for beyond its text, which bounds the number of small rows.
const ROW_BYTES: i32 = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    /// A run's few changes of state, which are kept for as long as it is the board's last.
    Status,
    /// What happened once, such as boots, logs, faults, pins and gaps.
    Story,
    /// Summaries, which the next ones replace, and the timeline.
    Samples,
}

impl Lane {
    fn of(event: &Event) -> Self {
        match event.detail {
            Detail::Latency { .. }
            | Detail::Usage { .. }
            | Detail::Heap { .. }
            | Detail::Handler { .. }
            | Detail::Switch { .. }
            | Detail::HandlerEnter { .. }
            | Detail::HandlerExit { .. } => Lane::Samples,
            _ => Lane::Story,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Lane::Status => "status",
            Lane::Story => "story",
            Lane::Samples => "samples",
        }
    }
}

/// A `BoardUpdate` in JSON.
pub struct Update {
    pub lane: Lane,
    pub body: String,
}

/// Writes events as `BoardUpdate::Events` messages of bounded size.
///
/// A boot voids the summaries and the timeline before it, so nothing is moved across one.
pub fn pack(events: &[Event]) -> Vec<Update> {
    let mut updates = Vec::new();
    for stretch in events.chunk_by(|_, next| !matches!(next.detail, Detail::Boot { .. })) {
        for lane in [Lane::Story, Lane::Samples] {
            let mut events = stretch.iter().filter(|event| Lane::of(event) == lane).peekable();
            while events.peek().is_some() {
                let mut body = br#"{"kind":"events","events":["#.to_vec();
                while let Some(event) = events.next_if(|_| body.len() < MESSAGE_BYTES) {
                    serde_json::to_writer(&mut body, event).expect("an event is plain data");
                    body.push(b',');
                }
                body.pop();
                body.extend(b"]}");
                updates
                    .push(Update { lane, body: String::from_utf8(body).expect("JSON is UTF-8") });
            }
        }
    }
    updates
}

/// The board's row stays locked until the transaction ends, so cursors become visible in order.
pub async fn append(db: &mut PgConnection, board: Uuid, updates: Vec<Update>) -> Result<()> {
    if updates.is_empty() {
        return Ok(());
    }
    let (lanes, bodies): (Vec<_>, Vec<_>) =
        updates.into_iter().map(|update| (update.lane.name().to_owned(), update.body)).unzip();
    sqlx::query!(
        "with board as (
             update boards set cursor = cursor + cardinality($2::text[]), appended_at = now()
             where id = $1 returning cursor - cardinality($2::text[]) as before)
         insert into board_updates (board_id, cursor, lane, body)
         select $1, before + number, lane, body
         from board, unnest($2::text[], $3::text[]) with ordinality as item (lane, body, number)",
        board,
        &lanes,
        &bodies
    )
    .execute(&mut *db)
    .await?;
    hub::notify(db, Topic::Board(board)).await
}

/// Drops what is past the size that each lane keeps, or of an earlier run, once viewers have had
/// their time to read it. What is past the backlog goes at once.
pub async fn trim(app: &App) -> Result<()> {
    let grace = app.config.trace_grace.as_secs_f64();
    let boards = sqlx::query!(
        r#"select id, cursor, run_cursor, appended_at < now() - make_interval(secs => $1) as "quiet!"
           from boards where appended_at is not null"#,
        grace
    );
    for board in boards.fetch_all(&app.db).await? {
        sqlx::query!(
            "delete from board_updates where board_id = $1 and cursor in (
                 select cursor
                 from (select cursor, lane, created_at,
                              sum(octet_length(body) + $6)
                                  over (partition by lane order by cursor desc) as bytes
                       from board_updates where board_id = $1) as history
                 where bytes > $5
                    or created_at < now() - make_interval(secs => $3)
                       and (cursor < $2 or lane <> 'status' and bytes > $4))",
            board.id,
            board.run_cursor,
            grace,
            TRACE_KEPT_BYTES as i64,
            TRACE_BACKLOG_BYTES as i64,
            ROW_BYTES
        )
        .execute(&app.db)
        .await?;
        if board.quiet {
            sqlx::query!(
                "update boards set appended_at = null where id = $1 and cursor = $2",
                board.id,
                board.cursor
            )
            .execute(&app.db)
            .await?;
        }
    }
    Ok(())
}

pub async fn forget_old(db: &PgPool) -> Result<()> {
    sqlx::query!(
        "delete from board_updates where lane <> 'status' and created_at < now() - make_interval(days => $1)",
        TRACE_DAYS as i32
    )
    .execute(db)
    .await?;
    Ok(())
}
