//! The live grid: each student with their work and their board.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use sqlx::PgConnection;
use tussock_api::assignment::{GridBoard, GridRow, LastFault, Work};
use tussock_api::build::BuildUpdate;
use tussock_api::event::{Detail, Event};
use uuid::Uuid;

use super::{assignments, checks, students};
use crate::accounts::Caller;
use crate::app::App;
use crate::builds;
use crate::error::Result;
use crate::http::Path;
use crate::words::{from_json, from_word};

/// Gives each student's work on an assignment, and what their board is doing
#[utoipa::path(get, path = "/assignments/{assignment}/grid", responses((status = 200, body = [GridRow])))]
pub async fn get_grid(
    State(app): State<App>,
    _: Caller,
    Path(assignment): Path<Uuid>,
) -> Result<Json<Vec<GridRow>>> {
    let mut tx = app.db.begin_with("begin isolation level repeatable read read only").await?;
    let class = assignments::find(&mut tx, assignment).await?.class;
    let (mut work, mut boards) =
        (work(&mut tx, assignment).await?, boards(&mut tx, class, assignment).await?);
    let rows = students::of_class(&mut *tx, class).await?.into_iter().map(|it| it.student);
    let rows = rows
        .map(|student| GridRow {
            work: work.remove(&student.id),
            board: boards.remove(&student.id),
            student,
        })
        .collect();
    tx.commit().await?;
    Ok(Json(rows))
}

/// By student.
async fn work(db: &mut PgConnection, assignment: Uuid) -> Result<HashMap<Uuid, Work>> {
    let rows = sqlx::query!(
        r#"select student_id, projects.id, projects.version, epoch_ms(updated_at) as "saved_ms!", build.id as "build?",
                  (select body from build_output
                   where build_id = build.id and cursor > build.output_start and starts_with(body, '{"kind":"diagnostic","level":"error"')
                   order by cursor limit 1) as error
           from work join projects on projects.id = project_id
           left join lateral (select id, output_start from builds where project_id = projects.id and check_run_id is null
                              order by created_at desc limit 1) as build on true
           where assignment_id = $1"#,
        assignment
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let builds =
        builds::load_all(&mut *db, &Vec::from_iter(rows.iter().filter_map(|it| it.build))).await?;
    let mut builds: HashMap<_, _> =
        builds.into_iter().map(|build| (build.project, build)).collect();
    let mut runs = checks::latest(db, &Vec::from_iter(rows.iter().map(|it| it.id))).await?;
    let all = rows.into_iter().map(|row| {
        let error = match from_json(row.error)? {
            Some(BuildUpdate::Diagnostic(diagnostic)) => Some(diagnostic),
            _ => None,
        };
        let (build, checks) = (builds.remove(&row.id), runs.remove(&(assignment, row.id)));
        Ok((
            row.student_id,
            Work {
                project: row.id,
                version: row.version as u32,
                saved_ms: row.saved_ms,
                build,
                error,
                checks,
            },
        ))
    });
    all.collect()
}

/// By student: whichever of their boards runs this work, or else the one that they were lent, or else the virtual one.
async fn boards(
    db: &mut PgConnection,
    class: Uuid,
    assignment: Uuid,
) -> Result<HashMap<Uuid, GridBoard>> {
    let rows = sqlx::query!(
        r#"select distinct on (students.id) students.id as student, boards.id, serial is null as "is_virtual!", boards.state,
                  serial is null or exists (select from agents where id = agent_id and connection is not null) as "is_connected!",
                  builds.version as "version?", last_fault, run_faults, epoch_ms(last_fault_at) as fault_ms
           from students left join work on student_id = students.id and assignment_id = $2
           join boards on workspace_id = desk_id
           left join builds on builds.id = build_id and builds.project_id = work.project_id
           where class_id = $1
             and (lent_from is not null or boards.project_id = work.project_id or active and builds.id is not null)
           order by students.id, active and builds.id is not null desc, lent_from is null, started_at desc"#,
        class,
        assignment
    );
    let all = rows.fetch_all(db).await?.into_iter().map(|row| {
        let fault = match (from_json(row.last_fault)?, row.fault_ms) {
            (
                Some(Event {
                    name, detail: Detail::Fault { cause, message, file, line, .. }, ..
                }),
                Some(at_ms),
            ) => Some(LastFault {
                component: name,
                cause,
                message,
                file,
                line,
                count: row.run_faults as u64,
                at_ms,
            }),
            _ => None,
        };
        let board = GridBoard {
            id: row.id,
            is_virtual: row.is_virtual,
            is_connected: row.is_connected,
            state: from_word(row.state)?,
            version: row.version.map(|version| version as u32),
            fault: fault.filter(|_| row.version.is_some()),
        };
        Ok((row.student, board))
    });
    all.collect()
}
