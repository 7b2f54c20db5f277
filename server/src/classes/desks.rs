//! A class as its students see it.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use sqlx::PgConnection;
use tussock_api::assignment::{Brief, Classwork, Enrolment, HelpRequest};
use tussock_api::limits;
use tussock_api::project::Project;
use tussock_api::workspace::Role;
use tussock_project::Files;
use uuid::Uuid;

use super::students::{self, Enrolled};
use super::{assignments, checked_text, checks, fixes};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::projects;

/// What a student sees of a `Check`. Every student polls, so its scenario is passed over and not copied.
#[derive(Deserialize)]
struct CheckName {
    name: String,
}

/// It also notes that the student is there.
async fn describe(db: &mut PgConnection, enrolled: Enrolled) -> Result<Enrolment> {
    let Enrolled { student, class, class_name, desk, .. } = enrolled;
    let place = sqlx::query!(
        r#"with seen as (
             update students set seen_at = now() where id in (
                 select id from students where id = $1 and coalesce(seen_at < now() - interval '5 seconds', true)
                 for no key update skip locked))
         select (select id from boards where workspace_id = $2 and lent_from is not null) as board,
                coalesce(workspaces.name, accounts.name) as "teacher!"
         from classes join workspaces on workspaces.id = workspace_id left join accounts using (workspace_id)
         where classes.id = $3"#,
        student.id,
        desk,
        class
    );
    let place = place.fetch_optional(&mut *db).await?.ok_or_else(|| Error::not_found("class"))?;
    let rows = sqlx::query!(
        r#"select id, name, instructions, epoch_ms(due_at) as due_ms, checks, project_id as "project?"
           from assignments left join work on assignment_id = id and student_id = $2
           where class_id = $1 and is_published order by created_at desc"#,
        class,
        student.id
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let mut runs =
        checks::latest(db, &Vec::from_iter(rows.iter().filter_map(|it| it.project))).await?;
    let briefs = rows.into_iter().map(|row| {
        let checks: Vec<CheckName> = serde_json::from_str(&row.checks)?;
        Ok(Brief {
            id: row.id,
            name: row.name,
            instructions: row.instructions,
            due_ms: row.due_ms,
            checks: checks.into_iter().map(|check| check.name).collect(),
            project: row.project,
            last_checks: row.project.and_then(|project| runs.remove(&(row.id, project))),
        })
    });
    let assignments = briefs.collect::<Result<_>>()?;
    Ok(Enrolment {
        id: student.id,
        class: class_name,
        workspace: desk,
        teacher: place.teacher,
        seat: student.seat,
        board: place.board,
        help: student.help,
        assignments,
    })
}

/// Lists the classes that the caller is a student of, with their assignments
#[utoipa::path(get, path = "/enrolments", responses((status = 200, body = [Enrolment])))]
pub async fn list_enrolments(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<Vec<Enrolment>>> {
    let mut db = app.db.acquire().await?;
    let ids = sqlx::query_scalar!(
        "select id from students where (member_id = $1 or desk_id = $2) and desk_id = coalesce($3, desk_id)",
        caller.account,
        caller.workspace,
        caller.scope
    );
    let (ids, mut enrolments) = (ids.fetch_all(&mut *db).await?, Vec::new());
    for enrolled in students::load(&mut *db, None, &ids, None).await? {
        enrolments.push(describe(&mut db, enrolled).await?);
    }
    Ok(Json(enrolments))
}

/// Opens the student's copy of an assignment, which is made from the starter the first time
#[utoipa::path(post, path = "/enrolments/{enrolment}/work/{assignment}", responses((status = 200, body = Project)))]
pub async fn start_work(
    State(app): State<App>,
    caller: Caller,
    Path((student, assignment)): Path<(Uuid, Uuid)>,
) -> Result<Json<Project>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let found = sqlx::query!(
        r#"select assignments.name, project_id as "project?"
           from students join assignments using (class_id)
           left join work on (assignment_id, student_id) = (assignments.id, students.id)
           where students.id = $1 and assignments.id = $2 and is_published"#,
        student,
        assignment
    );
    let found =
        found.fetch_optional(&mut *tx).await?.ok_or_else(|| Error::not_found("assignment"))?;
    let project = match found.project {
        Some(project) => project,
        None => {
            let files = Files::from_texts(assignments::starter(&mut tx, assignment).await?)?;
            let project =
                projects::create(&mut tx, caller.workspace, &found.name, None, &files).await?;
            sqlx::query!(
                "insert into work (project_id, assignment_id, student_id) values ($1, $2, $3)",
                project,
                assignment,
                student
            )
            .execute(&mut *tx)
            .await?;
            project
        }
    };
    tx.commit().await?;
    Ok(Json(projects::open(&app, caller.workspace, project).await?))
}

/// Asks the teacher for help
#[utoipa::path(put, path = "/enrolments/{enrolment}/help", request_body = HelpRequest, responses((status = 204)))]
pub async fn ask_for_help(
    State(app): State<App>,
    _: Caller,
    Path(student): Path<Uuid>,
    Payload(request): Payload<HelpRequest>,
) -> Result<StatusCode> {
    let text = checked_text(&request.text, "A request for help", limits::MESSAGE_CHARACTERS)?;
    students::set_help(&app.db, student, Some(text)).await
}

/// Withdraws a request for help
#[utoipa::path(delete, path = "/enrolments/{enrolment}/help", responses((status = 204)))]
pub async fn withdraw_help(
    State(app): State<App>,
    _: Caller,
    Path(student): Path<Uuid>,
) -> Result<StatusCode> {
    students::set_help(&app.db, student, None).await
}

/// Says what a project has to do with a class
#[utoipa::path(get, path = "/projects/{project}/classwork", responses((status = 200, body = Classwork)))]
pub async fn get_classwork(
    State(app): State<App>,
    caller: Caller,
    Path(project): Path<Uuid>,
) -> Result<Json<Classwork>> {
    let mut db = app.db.acquire().await?;
    let Some(enrolled) = students::at_desk(&mut *db, caller.workspace).await? else {
        let copied = fixes::student_of(&mut db, project).await?;
        return Ok(Json(copied.map_or(Classwork::None, |it| Classwork::FixCopy {
            class: it.class,
            student: it.student,
        })));
    };
    let found = sqlx::query!(
        r#"select (select assignment_id from work where project_id = $1) as assignment,
                  array(select id from conflicts where project_id = $1 and sender is not null order by created_at) as "fixes!""#,
        project
    );
    let found = found.fetch_one(&mut *db).await?;
    let assignment = found.assignment;
    Ok(Json(match caller.role {
        Role::Viewer => {
            Classwork::Students { class: enrolled.class, assignment, student: enrolled.student }
        }
        _ => Classwork::Own {
            enrolment: Box::new(describe(&mut db, enrolled).await?),
            assignment,
            fixes: found.fixes,
        },
    }))
}
