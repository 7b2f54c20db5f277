//! A board's history, stored as the messages that its stream sends, so a viewer costs no decoding.
//!
//! Each lane is trimmed by itself, so a busy timeline does not push out logs and faults.

use sqlx::{PgConnection, PgPool};
use tussock_api::event::{Detail, Event};
use tussock_api::limits::{TRACE_BACKLOG_BYTES, TRACE_DAYS, TRACE_KEPT_BYTES};
use tussock_api::power::Routine;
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
    /// Summaries, which the next ones replace, the timeline, and what a harvester causes in every cycle.
    Samples,
}

impl Lane {
    pub fn of(event: &Event, routine: &mut Routine) -> Self {
        let is_summary = matches!(
            event.detail,
            Detail::Latency { .. }
                | Detail::Usage { .. }
                | Detail::Heap { .. }
                | Detail::Handler { .. }
        );
        if routine.includes(event) || is_summary || event.detail.is_timeline() {
            Lane::Samples
        } else {
            Lane::Story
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
pub fn pack(events: &[(Lane, &Event)], with_samples: bool) -> Vec<Update> {
    let is_boot = |event: &Event| matches!(event.detail, Detail::Boot { .. });
    let mut ordered: Vec<(Lane, &Event)> = Vec::new();
    for stretch in events.chunk_by(|_, (_, next)| !is_boot(next)) {
        let (lane, first) = stretch[0];
        let leading = if is_boot(first) { lane } else { Lane::Story };
        ordered.extend(stretch.iter().filter(|(lane, _)| *lane == leading));
        ordered.extend(stretch.iter().filter(|(lane, _)| *lane != leading));
    }
    ordered.retain(|(lane, _)| with_samples || *lane == Lane::Story);
    let mut updates = Vec::new();
    for alike in ordered.chunk_by(|(lane, _), (next, _)| lane == next) {
        let (lane, mut events) = (alike[0].0, alike.iter().peekable());
        while events.peek().is_some() {
            let mut body = br#"{"kind":"events","events":["#.to_vec();
            while let Some((_, event)) = events.next_if(|_| body.len() < MESSAGE_BYTES) {
                serde_json::to_writer(&mut body, event).expect("an event is plain data");
                body.push(b',');
            }
            body.pop();
            body.extend(b"]}");
            updates.push(Update { lane, body: String::from_utf8(body).expect("JSON is UTF-8") });
        }
    }
    updates
}

/// Each board's row stays locked until the transaction ends, so cursors become visible in order.
pub async fn append(db: &mut PgConnection, updates: &[(Uuid, &Update)]) -> Result<()> {
    if updates.is_empty() {
        return Ok(());
    }
    let mut boards = Vec::from_iter(updates.iter().map(|(board, _)| *board));
    let (lanes, bodies): (Vec<_>, Vec<_>) =
        updates.iter().map(|(_, update)| (update.lane.name(), update.body.as_str())).unzip();
    sqlx::query!(
        "with item as (select * from unnest($1::uuid[], $2::text[], $3::text[]) with ordinality as item (board, lane, body, number)),
              size as (select board, count(*) as items, sum(octet_length(body) + $4) as bytes from item group by board),
              grown as (
                  update boards set cursor = cursor + items, fresh_bytes = (fresh_bytes + bytes) % $5,
                      appended_at = case when fresh_bytes + bytes >= $5 then now() else appended_at end
                  from size where id = board returning id, cursor - items as before)
         insert into board_updates (board_id, cursor, lane, body)
         select id, before + row_number() over (partition by id order by number), lane, body
         from grown join item on board = id",
        &boards,
        &lanes as _,
        &bodies as _,
        ROW_BYTES,
        MESSAGE_BYTES as i64
    )
    .execute(&mut *db)
    .await?;
    boards.dedup();
    hub::notify_all(db, boards.into_iter().map(Topic::Board)).await
}

/// Drops what is past the size that each lane keeps, or of an earlier run, once viewers have had
/// their time to read it. What is past the backlog goes at once. A board is looked at only after
/// a message's worth has been added, or a new run has begun.
pub async fn trim(app: &App) -> Result<()> {
    let grace = app.config.trace_grace.as_secs_f64();
    let boards = sqlx::query!(
        r#"select id, run_cursor, appended_at < now() - make_interval(secs => $1) as "quiet!"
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
                "update boards set appended_at = null where id = $1 and appended_at < now() - make_interval(secs => $2)", board.id, grace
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
