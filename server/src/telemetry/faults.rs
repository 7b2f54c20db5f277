//! Faults, grouped by component, version and source line. Each board keeps the latest of each group.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use sqlx::{PgConnection, PgPool};
use tussock_api::event::{Cause, Detail, Event};
use tussock_api::limits;
use tussock_api::telemetry::{AlertKind, FaultGroup, FaultSummary, KeptFault};
use uuid::Uuid;

use crate::accounts::Caller;
use crate::alerts;
use crate::app::App;
use crate::error::{Error, Result};
use crate::fleet::{self, versions::Versions};
use crate::http::{Params, Path};
use crate::words::{from_word, one_line, word};

const GROUPS: i64 = 200;
const EXAMPLES: i32 = 10;

/// The latest of `count` faults of one group.
pub struct Fault {
    pub hash: String,
    pub is_linked: bool,
    pub count: u32,
    pub event: Event,
    pub before: Vec<Event>,
}

impl Fault {
    /// Its component, version, cause, file and line.
    pub fn group(&self) -> Option<(&str, &str, Cause, &str, u32)> {
        let Detail::Fault { cause, file, line, .. } = &self.event.detail else { return None };
        Some((
            &self.event.name,
            &self.hash,
            *cause,
            file.as_deref().unwrap_or_default(),
            line.unwrap_or(0),
        ))
    }
}

/// The board's row must be locked.
pub async fn store(db: &mut PgConnection, board: Uuid, faults: Vec<Fault>) -> Result<()> {
    for fault in &faults {
        let (Some((component, hash, cause, file, line)), Detail::Fault { message, .. }) =
            (fault.group(), &fault.event.detail)
        else {
            continue;
        };
        let [component, file, message] = [component, file, message].map(one_line);
        let row = sqlx::query!(
            r#"with board as (update boards set faulted_at = now() where id = $1 returning workspace_id, build_id, name),
                    stored as (
                        insert into faults as old (board_id, component, hash, cause, file, line, message, count, event, moments, build_id)
                        select $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, case when $11 then build_id end from board
                        on conflict (board_id, component, hash, cause, file, line) do update
                        set count = old.count + $8, last_at = now(), message = $7, event = $9, moments = $10)
               select workspace_id, name as "name!", not exists (
                   select from faults join boards on boards.id = board_id
                   where boards.workspace_id = board.workspace_id
                     and (hash, component, cause, file, line) = ($3, $2, $4, $5, $6)) as "is_new!"
               from board"#,
            board,
            component,
            hash,
            word(cause),
            file,
            i64::from(line),
            message,
            i64::from(fault.count),
            serde_json::to_string(&fault.event)?,
            serde_json::to_string(&fault.before)?,
            fault.is_linked
        );
        let row = row.fetch_one(&mut *db).await?;
        if row.is_new {
            let place = if file.is_empty() { String::new() } else { format!(" at {file}:{line}") };
            let text = format!("A new fault of {component}{place}, on {}: {message}", row.name);
            alerts::raise_once(
                db,
                row.workspace_id,
                AlertKind::NewFault,
                &format!("{:?}", fault.group()),
                &text,
            )
            .await?;
        }
    }
    if !faults.is_empty() {
        sqlx::query!(
            "delete from faults where id in (select id from faults where board_id = $1 order by last_at desc offset $2)",
            board,
            limits::FAULT_GROUPS as i64
        )
        .execute(db)
        .await?;
    }
    Ok(())
}

pub async fn forget_old(db: &PgPool) -> Result<()> {
    let days = limits::FAULT_DAYS as i32;
    sqlx::query!("delete from faults where last_at < now() - make_interval(days => $1)", days)
        .execute(db)
        .await?;
    Ok(())
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Whose {
    /// By default the whole fleet's.
    board: Option<Uuid>,
}

/// Lists the 200 most recent groups of faults
#[utoipa::path(get, path = "/fleet/faults", params(Whose), responses((status = 200, body = [FaultGroup])))]
pub async fn list_faults(
    State(app): State<App>,
    caller: Caller,
    Params(Whose { board }): Params<Whose>,
) -> Result<Json<Vec<FaultGroup>>> {
    if let Some(board) = board {
        fleet::require_board(&app.db, &caller, board).await?;
    }
    let rows = sqlx::query!(
        r#"with groups as (
               select component, hash, cause, file, line, sum(count)::bigint as faults, count(*) as boards,
                      min(first_at) as first_at, max(last_at) as last_at,
                      (array_agg(faults.id order by last_at desc))[:$4] as ids
               from faults join boards on boards.id = board_id
               where workspace_id = $1 and board_id = coalesce($2, board_id)
               group by 1, 2, 3, 4, 5 order by max(last_at) desc limit $3)
           select groups.component, groups.hash, groups.cause, groups.file, groups.line, message, build_id,
                  faults as "faults!", boards as "boards!",
                  epoch_ms(groups.first_at) as "first_ms!", epoch_ms(groups.last_at) as "last_ms!",
                  (select jsonb_agg(jsonb_build_object('id', kept.id, 'board', board_id, 'board_name', name,
                                                       'at_ms', epoch_ms(kept.last_at)) order by kept.last_at desc)
                   from faults as kept join boards as owner on owner.id = board_id where kept.id = any(ids))
                      as "latest!: sqlx::types::Json<Vec<FaultSummary>>"
           from groups join faults as latest on id = ids[1] order by groups.last_at desc"#,
        caller.workspace,
        board,
        GROUPS,
        EXAMPLES
    );
    let rows = rows.fetch_all(&app.db).await?;
    let versions =
        Versions::read(&app.db, caller.workspace, rows.iter().map(|row| (&row.hash, row.build_id)))
            .await?;
    let groups = rows.into_iter().map(|row| {
        Ok(FaultGroup {
            component: row.component,
            version: versions.get(&row.hash),
            cause: from_word(row.cause)?,
            file: Some(row.file).filter(|file| !file.is_empty()),
            line: Some(row.line as u32).filter(|line| *line > 0),
            message: row.message,
            faults: row.faults as u64,
            boards: row.boards as u32,
            first_ms: row.first_ms,
            last_ms: row.last_ms,
            latest: row.latest.0,
        })
    });
    Ok(Json(groups.collect::<Result<_>>()?))
}

/// Gives a fault, and the moments before it
#[utoipa::path(get, path = "/faults/{fault}", responses((status = 200, body = KeptFault)))]
pub async fn get_fault(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<KeptFault>> {
    let row = sqlx::query!(
        r#"select board_id, name as "name!", epoch_ms(last_at) as "at_ms!", hash, faults.build_id, event, moments
           from faults join boards on boards.id = board_id where faults.id = $1 and workspace_id = $2"#,
        id,
        caller.workspace
    );
    let row = row.fetch_optional(&app.db).await?.ok_or_else(|| Error::not_found("fault"))?;
    Ok(Json(KeptFault {
        summary: FaultSummary { id, board: row.board_id, board_name: row.name, at_ms: row.at_ms },
        version: Versions::read(&app.db, caller.workspace, [(&row.hash, row.build_id)])
            .await?
            .get(&row.hash),
        event: serde_json::from_str(&row.event)?,
        before: serde_json::from_str(&row.moments)?,
    }))
}
