//! A fleet in numbers.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use sqlx::PgPool;
use sqlx::types::Json as Stored;
use tussock_api::fleet::{Fleet, InField};
use uuid::Uuid;

use super::versions::Versions;
use super::virtual_boards;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::Result;

type Counts = Stored<BTreeMap<String, u32>>;
type ByName = Stored<Vec<(String, String, u32)>>;

/// Counts the fleet's boards: by state, by group, by tag and by the versions that they report
#[utoipa::path(get, path = "/fleet", responses((status = 200, body = Fleet)))]
pub async fn get_fleet(State(app): State<App>, caller: Caller) -> Result<Json<Fleet>> {
    virtual_boards::visit(&app.db, caller.workspace).await?;
    Ok(Json(read(&app.db, caller.workspace).await?))
}

pub async fn read(db: &PgPool, workspace: Uuid) -> Result<Fleet> {
    // One statement sees one moment, so the totals add up.
    let row = sqlx::query!(
        r#"with own as (select is_online, sync, group_name, tags, reported from fleet_boards where workspace_id = $1)
           select count(*) as "boards!", count(*) filter (where is_online) as "online!",
                  count(*) filter (where sync in ('behind', 'updating')) as "behind!",
                  count(*) filter (where sync = 'failed') as "failed!",
                  (select coalesce(jsonb_object_agg(group_name, count), '{}')
                   from (select group_name, count(*) from own where group_name is not null group by 1) as counts) as "groups!: Counts",
                  (select coalesce(jsonb_object_agg(tag, count), '{}')
                   from (select tag, count(*) from own, unnest(tags) as tag group by 1) as counts) as "tags!: Counts",
                  (select coalesce(jsonb_agg(jsonb_build_array(key, value, count) order by key, count desc, value), '[]')
                   from (select key, value, count(*) from own, jsonb_each_text(reported) group by 1, 2) as counts) as "versions!: ByName"
           from own"#,
        workspace
    );
    let row = row.fetch_one(db).await?;
    let known =
        Versions::read(db, workspace, row.versions.iter().map(|(_, hash, _)| (hash, None))).await?;
    let (boards, mut versions) = (row.boards as u32, Vec::new());
    for of_one in row.versions.chunk_by(|a, b| a.0 == b.0) {
        let in_field = |version, boards| InField { name: of_one[0].0.clone(), version, boards };
        versions.extend(
            of_one.iter().map(|(_, hash, boards)| in_field(Some(known.get(hash)), *boards)),
        );
        let without = boards - of_one.iter().map(|(_, _, boards)| boards).sum::<u32>();
        versions.extend((without > 0).then(|| in_field(None, without)));
    }
    Ok(Fleet {
        boards,
        online: row.online as u32,
        behind: row.behind as u32,
        failed: row.failed as u32,
        groups: row.groups.0,
        tags: row.tags.0,
        versions,
    })
}
