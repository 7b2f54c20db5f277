//! A build's logs and diagnostics, stored as the messages that its stream sends.

use sqlx::PgConnection;
use tussock_api::build::BuildUpdate;
use tussock_api::limits::BUILD_OUTPUT_BYTES;
use tussock_api::runner::{Output, OutputBatch};
use uuid::Uuid;

use crate::error::Result;
use crate::hub::{self, Topic};

/// Logs stop at this, so that a flood of them leaves room for the errors that follow.
const LOG_BYTES: usize = BUILD_OUTPUT_BYTES / 2;
/// What a row costs beyond its text.
const ROW_BYTES: usize = 64;

/// Stores what is new in `batch`, as far as it fits. The build must be locked.
pub async fn receive(db: &mut PgConnection, build: Uuid, batch: OutputBatch) -> Result<()> {
    let so_far = sqlx::query!("select output_items, output_bytes from builds where id = $1", build)
        .fetch_one(&mut *db)
        .await?;
    let items = i64::from(batch.offset) + batch.items.len() as i64;
    let repeated = (so_far.output_items - i64::from(batch.offset)).max(0) as usize;

    let mut bytes = so_far.output_bytes as usize;
    let mut bodies = Vec::new();
    for item in batch.items.into_iter().skip(repeated) {
        let (update, limit, what) = match item {
            Output::Log { line } => (BuildUpdate::Log { line }, LOG_BYTES, "log lines"),
            Output::Diagnostic(diagnostic) => {
                (BuildUpdate::Diagnostic(diagnostic), BUILD_OUTPUT_BYTES, "diagnostics")
            }
        };
        if bytes >= limit {
            continue;
        }
        let mut body = serde_json::to_string(&update)?;
        let before = bytes;
        bytes = limit.min(bytes + body.len() + ROW_BYTES);
        if bytes == limit {
            let line =
                format!("The output passed {} MiB. Further {what} are left out.", limit >> 20);
            body = serde_json::to_string(&BuildUpdate::Log { line })?;
        } else if before < LOG_BYTES && bytes >= LOG_BYTES {
            let line = format!(
                "The output passed {} MiB. Further log lines are left out.",
                LOG_BYTES >> 20
            );
            bodies.push(serde_json::to_string(&BuildUpdate::Log { line })?);
        }
        bodies.push(body);
    }
    sqlx::query!(
        "update builds set output_items = greatest(output_items, $2), output_bytes = $3 where id = $1",
        build,
        items,
        bytes as i64
    )
    .execute(&mut *db)
    .await?;
    append(db, build, &bodies).await
}

/// Voids the output of an attempt that was lost. Cursors go on, so viewers can resume.
pub async fn start_again(db: &mut PgConnection, build: Uuid) -> Result<()> {
    sqlx::query!(
        "with voided as (delete from build_output where build_id = $1)
         update builds set output_start = output_cursor + 1, output_items = 0, output_bytes = 0
         where id = $1",
        build
    )
    .execute(&mut *db)
    .await?;
    append(db, build, &[serde_json::to_string(&BuildUpdate::Retry)?]).await
}

/// Gives a cached build the warnings and logs of the one that it comes from.
pub async fn copy(db: &mut PgConnection, from: Uuid, to: Uuid) -> Result<()> {
    let bodies = sqlx::query_scalar!(
        "select body from build_output join builds on id = build_id
         where id = $1 and cursor > output_start order by cursor",
        from
    )
    .fetch_all(&mut *db)
    .await?;
    append(db, to, &bodies).await
}

async fn append(db: &mut PgConnection, build: Uuid, bodies: &[String]) -> Result<()> {
    if bodies.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "with build as (
             update builds set output_cursor = output_cursor + cardinality($2::text[]) where id = $1
             returning output_cursor - cardinality($2::text[]) as before)
         insert into build_output (build_id, cursor, body)
         select $1, before + number, body
         from build, unnest($2::text[]) with ordinality as item (body, number)",
        build,
        bodies
    )
    .execute(&mut *db)
    .await?;
    hub::notify(db, Topic::Build(build)).await
}
