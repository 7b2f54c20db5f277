//! A class's students. The audit log outlasts a class, so it is told none of their names.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::{PgConnection, PgExecutor};
use tussock_api::class::{Help, Student, StudentEdit};
use tussock_api::limits;
use uuid::Uuid;

use super::{cards, checked_seat, full, loans};
use crate::accounts::Caller;
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, checked_name};
use crate::hub::{self, Topic};
use crate::projects;
use crate::workspaces::audit;

/// A student, with what only the server needs.
pub struct Enrolled {
    pub student: Student,
    pub class: Uuid,
    pub class_name: String,
    pub desk: Uuid,
    /// The account that the card signs in to, and any other of the student's.
    pub account: Uuid,
    pub member: Option<Uuid>,
    pub code: String,
}

/// In the roster's order.
pub async fn load(
    db: impl PgExecutor<'_>,
    class: Option<Uuid>,
    ids: &[Uuid],
    desk: Option<Uuid>,
) -> Result<Vec<Enrolled>> {
    let students = sqlx::query!(
        r#"select students.id, class_id, classes.name as class_name, desk_id, accounts.id as account, member_id, code,
                  (select name from accounts where id = member_id) as member_name,
                  students.name, school_id, email, seat, epoch_ms(seen_at) as seen_ms, help, epoch_ms(help_at) as help_ms
           from students join classes on classes.id = class_id join accounts on accounts.workspace_id = desk_id
           where class_id = $1 or students.id = any($2) or desk_id = $3 order by number"#,
        class,
        ids,
        desk
    )
    .map(|row| Enrolled {
        student: Student {
            id: row.id,
            name: row.name,
            school_id: row.school_id,
            email: row.email,
            seat: row.seat,
            account: row.member_name,
            last_seen_ms: row.seen_ms,
            help: row.help.zip(row.help_ms).map(|(text, since_ms)| Help { text, since_ms }),
        },
        class: row.class_id,
        class_name: row.class_name,
        desk: row.desk_id,
        account: row.account,
        member: row.member_id,
        code: row.code,
    });
    Ok(students.fetch_all(db).await?)
}

pub async fn of_class(db: impl PgExecutor<'_>, class: Uuid) -> Result<Vec<Enrolled>> {
    load(db, Some(class), &[], None).await
}

pub async fn at_desk(db: impl PgExecutor<'_>, workspace: Uuid) -> Result<Option<Enrolled>> {
    Ok(load(db, None, &[], Some(workspace)).await?.pop())
}

pub async fn find(db: impl PgExecutor<'_>, id: Uuid) -> Result<Enrolled> {
    load(db, None, &[id], None).await?.pop().ok_or_else(|| Error::not_found("student"))
}

/// Gives a new student a desk and a card. The class's workspace must be locked.
pub async fn add(
    db: &mut PgConnection,
    class: Uuid,
    student: &tussock_roster::Student,
) -> Result<Uuid> {
    let id = sqlx::query_scalar!(
        r#"with desk as (
               insert into workspaces (name)
               select null where (select count(*) from students where class_id = $1) < $6 returning id),
           account as (insert into accounts (workspace_id, name) select id, $2 from desk)
           insert into students (class_id, desk_id, name, school_id, email, code)
           select $1, id, $2, $3, $4, $5 from desk returning id"#,
        class,
        student.name,
        student.id,
        student.email,
        cards::new_code(),
        limits::STUDENTS as i64
    );
    id.fetch_optional(db).await?.ok_or_else(too_many)
}

pub fn too_many() -> Error {
    full("A class", limits::STUDENTS, "students")
}

pub async fn rename(db: &mut PgConnection, id: Uuid, name: &str) -> Result<()> {
    sqlx::query!(
        "with student as (update students set name = $2 where id = $1 returning desk_id)
         update accounts set name = $2 from student where workspace_id = desk_id",
        id,
        name
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Removes students with their desks, and teachers' copies of their work. `workspace`, the class's, must be locked.
pub async fn remove(db: &mut PgConnection, workspace: Uuid, ids: &[Uuid]) -> Result<()> {
    let desks = sqlx::query_scalar!(
        "select workspaces.id from students join workspaces on workspaces.id = desk_id
         where students.id = any($1) for no key update of workspaces",
        ids
    );
    let desks = desks.fetch_all(&mut *db).await?;
    sqlx::query!("update students set seat = null where id = any($1)", ids)
        .execute(&mut *db)
        .await?;
    loans::settle(db, workspace).await?;
    let copies =
        sqlx::query_scalar!("select project_id from fix_copies where student_id = any($1)", ids);
    for copy in copies.fetch_all(&mut *db).await? {
        projects::remove(db, copy).await?;
    }
    // Storing a trace locks a board and then refers to its workspace, so the boards go first.
    sqlx::query!("delete from boards where workspace_id = any($1)", &desks)
        .execute(&mut *db)
        .await?;
    sqlx::query!("delete from workspaces where id = any($1)", &desks).execute(&mut *db).await?;
    hub::notify_all(db, [Topic::Runners, Topic::Queue]).await
}

/// Takes a desk from the account that is linked to it, and from the agents that anyone has connected there.
pub async fn unlink(db: &mut PgConnection, id: Uuid) -> Result<()> {
    sqlx::query!(
        "with student as (update students set member_id = null where id = $1 returning desk_id),
              codes as (delete from pairing_codes using student where workspace_id = desk_id),
              agents as (delete from agents using student where workspace_id = desk_id and pairing_id is null)
         delete from pairings using student where workspace_id = desk_id",
        id
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Gives an account the desk of each student with that address, which the school has vouched for. An address
/// that two in a class share, such as a parent's, leads to neither.
pub async fn link_by_email(db: &mut PgConnection, account: Uuid, email: &str) -> Result<()> {
    sqlx::query!(
        "update students set member_id = $1
         where lower(email) = lower($2) and member_id is null and not exists (
             select from students as other where other.class_id = students.class_id and other.id <> students.id
               and (other.member_id = $1 or lower(other.email) = lower($2)))",
        account,
        email
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Lists a class's students
#[utoipa::path(get, path = "/classes/{class}/students", responses((status = 200, body = [Student])))]
pub async fn list_students(
    State(app): State<App>,
    _: Caller,
    Path(class): Path<Uuid>,
) -> Result<Json<Vec<Student>>> {
    Ok(Json(of_class(&app.db, class).await?.into_iter().map(|it| it.student).collect()))
}

/// Renames a student, or moves them to another seat and its board
#[utoipa::path(put, path = "/students/{student}", request_body = StudentEdit, responses((status = 204)))]
pub async fn edit_student(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(edit): Payload<StudentEdit>,
) -> Result<StatusCode> {
    let (name, seat) = (checked_name(&edit.name)?, checked_seat(&edit.seat)?);
    let mut tx = app.begin_in(caller.workspace).await?;
    let class = find(&mut *tx, id).await?.class;
    rename(&mut tx, id, name).await?;
    sqlx::query!(
        "update students set seat = case when id = $1 then $3 end
         where id = $1 or class_id = $2 and fold(seat) = fold($3)",
        id,
        class,
        seat
    )
    .execute(&mut *tx)
    .await?;
    loans::settle(&mut tx, caller.workspace).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Removes a student, with their sign-in and all of their work
#[utoipa::path(delete, path = "/students/{student}", responses((status = 204)))]
pub async fn remove_student(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let class = find(&mut *tx, id).await?.class_name;
    remove(&mut tx, caller.workspace, &[id]).await?;
    audit::record(&mut *tx, &caller, "student.remove", &class, "").await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A request that is changed keeps its place in the line.
pub async fn set_help(db: impl PgExecutor<'_>, id: Uuid, text: Option<&str>) -> Result<StatusCode> {
    sqlx::query!(
        "update students set help = $2, help_at = case when $2::text is not null then coalesce(help_at, now()) end where id = $1",
        id,
        text
    )
    .execute(db)
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Marks a student's request for help as answered
#[utoipa::path(delete, path = "/students/{student}/help", responses((status = 204)))]
pub async fn answer_help(
    State(app): State<App>,
    _: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    set_help(&app.db, id, None).await
}
