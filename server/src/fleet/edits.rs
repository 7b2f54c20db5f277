//! Boards' names, groups, tags and settings. A rollout's targets are frozen, so only settings reach a board.

use axum::Json;
use axum::extract::State;
use tussock_api::fleet::{BoardEdit, Edited};
use tussock_api::{ProblemCode, limits};

use super::selection;
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Payload, checked_name};
use crate::hub::{self, Topic};
use crate::words::{count, one_line};
use crate::workspaces::audit;

/// Changes the names, groups, tags or settings of some boards
#[utoipa::path(patch, path = "/fleet/boards", request_body = BoardEdit, responses((status = 200, body = Edited)))]
pub async fn edit_boards(
    State(app): State<App>,
    caller: Caller,
    Payload(edit): Payload<BoardEdit, { selection::BODY_BYTES }>,
) -> Result<Json<Edited>> {
    let select = edit
        .select
        .as_ref()
        .ok_or_else(|| Error::invalid("Say which boards with `select`. `{}` is all of them."))?;
    let name = edit.name.as_deref().map(checked_name).transpose()?;
    let group = edit
        .group
        .as_deref()
        .map(|group| if group.trim().is_empty() { Ok("") } else { checked_name(group) })
        .transpose()?;
    let (added, removed) = (checked_tags(&edit.add_tags)?, checked_tags(&edit.remove_tags)?);
    check_settings(&edit)?;

    let mut tx = app.begin_in(caller.workspace).await?;
    let boards = selection::boards(&mut tx, caller.workspace, select).await?;
    if let Some(expected) = edit.expected.filter(|expected| *expected as usize != boards.len()) {
        let message = format!(
            "The selection has {} now, and not {expected}. Look at it again.",
            count(boards.len(), "board")
        );
        return Err(Error::new(ProblemCode::WrongState, message));
    } else if name.is_some() && boards.len() != 1 {
        return Err(Error::invalid(format!(
            "A name is for one board, and the selection has {}.",
            boards.len()
        )));
    }
    let most = sqlx::query!(
        r#"with edited as (
               update boards set name = coalesce($2, name), group_name = nullif(coalesce($3, group_name), ''),
                   tags = array(select unnest(tags || $4::text[]) except select unnest($5::text[]) order by 1),
                   settings = jsonb_strip_nulls(settings || $6),
                   is_due = is_due or $7, attempts = case when $7 then 0 else attempts end,
                   sync = case when $7 and sync = 'failed' then 'behind' else sync end
               where id = any($1) returning name, tags, settings)
           select max(cardinality(tags)) as tags, max((select count(*) from jsonb_object_keys(settings))) as settings,
                  min(name) as name
           from edited"#,
        &boards,
        name,
        group,
        &added,
        &removed,
        serde_json::to_value(&edit.settings)?,
        !edit.settings.is_empty()
    );
    let most = most.fetch_one(&mut *tx).await?;
    if most.tags > Some(limits::TAGS as i32) || most.settings > Some(limits::SETTINGS as i64) {
        return Err(too_many());
    }
    let subject =
        most.name.filter(|_| boards.len() == 1).unwrap_or_else(|| count(boards.len(), "board"));
    if !boards.is_empty() {
        audit::record(&mut *tx, &caller, "board.edit", &subject, &describe(&edit)).await?;
    }
    hub::notify(&mut *tx, Topic::Fleets).await?;
    tx.commit().await?;
    Ok(Json(Edited { boards: boards.len() as u32 }))
}

fn too_many() -> Error {
    let message = format!(
        "A board has at most {} tags and {} settings. Remove some.",
        limits::TAGS,
        limits::SETTINGS
    );
    Error::new(ProblemCode::Quota, message)
}

fn checked_tags(tags: &[String]) -> Result<Vec<String>> {
    if tags.len() > limits::TAGS {
        return Err(too_many());
    }
    tags.iter().map(|tag| checked_name(tag).map(str::to_owned)).collect()
}

fn check_settings(edit: &BoardEdit) -> Result<()> {
    if edit.settings.len() > 2 * limits::SETTINGS {
        return Err(too_many());
    }
    for (name, value) in &edit.settings {
        let is_allowed =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_.-".contains(&byte);
        if !(1..=limits::SETTING_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_allowed)
        {
            return Err(Error::invalid(format!(
                "`{}` cannot be a setting's name. Use 1 to {} small letters, digits, `_`, `.` or `-`.",
                one_line(name),
                limits::SETTING_NAME_BYTES
            )));
        } else if value.as_ref().is_some_and(|it| {
            it.len() > limits::SETTING_VALUE_BYTES || it.contains(char::is_control)
        }) {
            return Err(Error::invalid(format!(
                "The value of `{name}` must be one line of at most {} bytes.",
                limits::SETTING_VALUE_BYTES
            )));
        }
    }
    Ok(())
}

fn describe(edit: &BoardEdit) -> String {
    let mut parts = Vec::from_iter(edit.name.iter().map(|name| format!("name {name}")));
    parts.extend(edit.group.iter().map(|group| format!("group {group}")));
    parts.extend(edit.add_tags.iter().map(|tag| format!("tag {tag}")));
    parts.extend(edit.remove_tags.iter().map(|tag| format!("untag {tag}")));
    parts.extend(edit.settings.iter().map(|(name, value)| match value {
        Some(value) => format!("set {name} = {value}"),
        None => format!("unset {name}"),
    }));
    parts.join(", ")
}
