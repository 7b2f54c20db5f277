//! A teacher's fix. It is made and tried in a copy, and reaches the student as a conflict, which they settle.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::PgConnection;
use tussock_api::assignment::{NewFix, NewFixCopy};
use tussock_api::limits;
use tussock_api::project::{self, Project, Save};
use tussock_project::Files;
use uuid::Uuid;

use super::students::{self, Enrolled};
use super::{checked_text, refuse};
use crate::accounts::{Caller, secret};
use crate::app::{App, lock_workspace};
use crate::error::Result;
use crate::http::{Path, Payload};
use crate::projects::{self, conflicts, versions};
use crate::workspaces::audit;

/// Whose work a project is a copy of.
pub async fn student_of(db: &mut PgConnection, copy: Uuid) -> Result<Option<Enrolled>> {
    let student =
        sqlx::query_scalar!("select student_id from fix_copies where project_id = $1", copy);
    let student = student.fetch_optional(&mut *db).await?;
    Ok(students::load(db, None, student.as_slice(), None).await?.pop())
}

/// Copies a student's project into the class's workspace, to make a fix in
#[utoipa::path(post, path = "/students/{student}/fix-copies", request_body = NewFixCopy, responses((status = 200, body = Project)))]
pub async fn copy_work(
    State(app): State<App>,
    caller: Caller,
    Path(student): Path<Uuid>,
    Payload(new): Payload<NewFixCopy>,
) -> Result<Json<Project>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let enrolled = students::find(&mut *tx, student).await?;
    lock_workspace(&mut tx, enrolled.desk).await?;
    let original = projects::find(&mut *tx, &caller.at_desk(enrolled.desk), new.project).await?;
    // The teacher's earlier copies with nothing left to send would use up the workspace's projects.
    let spent = sqlx::query_scalar!(
        "select id from fix_copies join projects on id = project_id
         where teacher_id = $2 and workspace_id = $3 and version = sent_version
           and (original_id = $1 or updated_at < now() - interval '1 day')
           and not exists (select from assignments where projects.id in (starter_id, solution_id))
           and not exists (select from releases join builds on builds.id = build_id where builds.project_id = projects.id)",
        original.id,
        caller.account,
        caller.workspace
    );
    for copy in spent.fetch_all(&mut *tx).await? {
        projects::remove(&mut tx, copy).await?;
    }
    let files = versions::read(&mut *tx, original.id, original.version).await?;
    // Not the student's name, which would reach the audit log.
    let name = format!("Fix: {}", original.name);
    let name = String::from_iter(name.chars().take(limits::NAME_CHARACTERS));
    let copy =
        projects::create(&mut tx, caller.workspace, &name, None, &Files::from_texts(&files)?)
            .await?;
    sqlx::query!(
        "insert into fix_copies (project_id, original_id, base_version, base, student_id, teacher_id)
         values ($1, $2, $3, $4, $5, $6)",
        copy,
        original.id,
        original.version as i32,
        serde_json::to_string(&files)?,
        student,
        caller.account
    )
    .execute(&mut *tx)
    .await?;
    tx.commit().await?;
    Ok(Json(projects::open(&app, caller.workspace, copy).await?))
}

/// Sends a student what has changed in a copy of their project, in place of what was last sent of it
#[utoipa::path(post, path = "/projects/{project}/fixes", request_body = NewFix, responses((status = 204)))]
pub async fn send_fix(
    State(app): State<App>,
    caller: Caller,
    Path(copy): Path<Uuid>,
    Payload(new): Payload<NewFix>,
) -> Result<StatusCode> {
    let note = checked_text(&new.note, "The note", limits::MESSAGE_CHARACTERS)?;
    let no_copy = || {
        refuse("This project is no copy of a student's. Open their work, and fix a copy of that.")
    };
    let mut tx = app.begin_in(caller.workspace).await?;
    let version = projects::find(&mut *tx, &caller, copy).await?.version;
    let enrolled = student_of(&mut tx, copy).await?.ok_or_else(no_copy)?;
    lock_workspace(&mut tx, enrolled.desk).await?;
    let origin = sqlx::query!(
        "select id as original_id, base_version, base, conflict_id from fix_copies join projects on id = original_id
         where project_id = $1 and deleted_at is null",
        copy
    );
    let deleted = || refuse("The student has deleted the project that this is a copy of.");
    let origin = origin.fetch_optional(&mut *tx).await?.ok_or_else(deleted)?;
    let base: project::Files = serde_json::from_str(&origin.base)?;
    let fixed = versions::read(&mut *tx, copy, version).await?;
    let changed =
        base.keys().chain(fixed.keys()).filter(|path| base.get(*path) != fixed.get(*path));
    let changes: project::Changes =
        changed.map(|path| (path.clone(), fixed.get(path).cloned())).collect();
    if changes.is_empty() {
        return Err(refuse("Nothing has changed in this copy. Make the fix, and then send it."));
    }
    conflicts::discard(&mut *tx, origin.original_id, origin.conflict_id.as_slice()).await?;
    let save = Save { base_version: origin.base_version as u32, changes, resolves: Vec::new() };
    let conflict =
        conflicts::keep(&mut tx, origin.original_id, &save, &secret::random::<32>()).await?;
    sqlx::query!(
        "with sent as (update fix_copies set sent_version = $2, conflict_id = $3 where project_id = $1)
         update conflicts set sender = $4, note = $5 where id = $3",
        copy,
        version as i32,
        conflict,
        caller.actor(),
        note
    )
    .execute(&mut *tx)
    .await?;
    students::set_help(&mut *tx, enrolled.student.id, None).await?;
    audit::record(&mut *tx, &caller, "student.fix", &enrolled.class_name, "").await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}
