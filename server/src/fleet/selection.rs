//! Which boards a request means.

use sqlx::PgConnection;
use tussock_api::fleet::Selection;
use tussock_api::limits;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::words::word;

/// Room in a request for the ID of every board that a workspace can have.
pub const BODY_BYTES: usize = 1 << 20;

/// In order of name.
pub async fn boards(
    db: &mut PgConnection,
    workspace: Uuid,
    selection: &Selection,
) -> Result<Vec<Uuid>> {
    let Selection { boards, group, tags, search, status, hash } = selection;
    let mut texts = [group, search, hash].into_iter().flatten().chain(tags);
    if tags.len() > limits::TAGS
        || texts.any(|text| {
            text.chars().count() > limits::NAME_CHARACTERS || text.contains(char::is_control)
        })
    {
        return Err(Error::invalid(format!(
            "A selection has at most {} tags, and each of its texts is one line of at most {} characters.",
            limits::TAGS,
            limits::NAME_CHARACTERS
        )));
    }
    if let Some(boards) = boards {
        let unknown = sqlx::query_scalar!(
            "select unnest($2::uuid[]) except select id from fleet_boards where workspace_id = $1 limit 1",
            workspace,
            boards
        );
        if let Some(Some(id)) = unknown.fetch_optional(&mut *db).await? {
            return Err(Error::not_found(&format!("board in the fleet as {id}")));
        }
    }
    let ids = sqlx::query_scalar!(
        r#"select id as "id!" from fleet_boards
           where workspace_id = $1 and ($2::uuid[] is null or id in (select unnest($2)))
             and ($3::text is null or group_name = $3) and tags @> $4
             and ($5::text is null or strpos(fold(concat_ws(E'\n', name, serial, group_name, array_to_string(tags, E'\n'))), fold($5)) > 0)
             and case $6::text
                 when 'online' then is_online
                 when 'offline' then not is_online
                 when 'behind' then sync in ('behind', 'updating')
                 when 'failed' then sync = 'failed'
                 when 'faulting' then faulted_at > now() - interval '1 day'
                 else true end
             and ($7::text is null or exists (select from jsonb_each_text(reported) where starts_with(value, lower($7))))
           order by lower(name), id"#,
        workspace,
        boards.as_deref(),
        group.as_deref().map(str::trim),
        tags,
        search.as_deref().map(str::trim),
        status.map(word),
        hash.as_deref()
    );
    Ok(ids.fetch_all(db).await?)
}
