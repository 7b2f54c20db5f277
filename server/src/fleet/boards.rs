//! A fleet's boards, one by one.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use sqlx::PgConnection;
use tussock_api::fleet::{BoardPage, FleetBoard, Selection, Status};
use uuid::Uuid;

use super::desired::StoredSet;
use super::selection;
use super::versions::Versions;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Page, Params, Path};
use crate::words::from_word;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    group: Option<String>,
    tag: Option<String>,
    /// Part of a name, a serial number, a group or a tag.
    search: Option<String>,
    #[param(inline)]
    status: Option<Status>,
    /// That of a component which the board reports, or its start.
    hash: Option<String>,
}

/// Lists some of the fleet's boards, in order of name
#[utoipa::path(get, path = "/fleet/boards", params(Filter, Page), responses((status = 200, body = BoardPage)))]
pub async fn list_fleet_boards(
    State(app): State<App>,
    caller: Caller,
    Params(Filter { group, tag, search, status, hash }): Params<Filter>,
    Params(page): Params<Page>,
) -> Result<Json<BoardPage>> {
    let (offset, limit) = page.offset_and_limit()?;
    let wanted = Selection { boards: None, group, tags: Vec::from_iter(tag), search, status, hash };
    let mut db = app.db.acquire().await?;
    let all = selection::boards(&mut db, caller.workspace, &wanted).await?;
    let ids = Vec::from_iter(all.iter().copied().skip(offset as usize).take(limit as usize));
    Ok(Json(BoardPage {
        total: all.len() as u32,
        boards: load(&mut db, caller.workspace, &ids).await?,
    }))
}

/// Says what a board of the fleet runs, and what it should
#[utoipa::path(get, path = "/fleet/boards/{board}", responses((status = 200, body = FleetBoard)))]
pub async fn get_fleet_board(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<FleetBoard>> {
    let board = load(&mut *app.db.acquire().await?, caller.workspace, &[id]).await?.pop();
    board.map(Json).ok_or_else(|| Error::not_found("board in the fleet"))
}

async fn load(db: &mut PgConnection, workspace: Uuid, ids: &[Uuid]) -> Result<Vec<FleetBoard>> {
    let rows = sqlx::query!(
        r#"select id, name as "name!", serial, group_name, tags, board_type, state, reason, sync, sync_message,
                  settings as "settings: sqlx::types::Json<BTreeMap<String, String>>",
                  reported as "reported: StoredSet", desired as "desired: StoredSet",
                  is_online(state, heard_at) as "is_online!", epoch_ms(heard_at) as last_seen_ms, epoch_ms(faulted_at) as last_fault_ms
           from boards where id = any($2) and workspace_id = $1 and project_id is null order by lower(name), id"#,
        workspace,
        ids
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let sets = rows.iter().flat_map(|row| row.reported.iter().chain(&row.desired));
    let hashes = Vec::from_iter(sets.flat_map(|set| set.values()).map(|hash| (hash, None)));
    let versions = Versions::read(db, workspace, hashes).await?;
    let boards = rows.into_iter().map(|row| {
        Ok(FleetBoard {
            id: row.id,
            name: row.name,
            serial: row.serial,
            group: row.group_name,
            tags: row.tags,
            settings: row.settings.0,
            board_type: row.board_type,
            state: from_word(row.state)?,
            reason: row.reason,
            is_online: row.is_online,
            last_seen_ms: row.last_seen_ms,
            last_fault_ms: row.last_fault_ms,
            reported: row.reported.map(|set| versions.of(&set)).unwrap_or_default(),
            desired: row.desired.map(|set| versions.of(&set)),
            sync: from_word(row.sync)?,
            message: row.sync_message,
        })
    });
    boards.collect()
}
