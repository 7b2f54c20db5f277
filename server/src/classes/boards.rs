//! A class's view of its workspace's real boards, and what a teacher does to all of them.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use sqlx::PgConnection;
use tussock_api::board::Flash;
use tussock_api::class::{BoardAction, BoardOutcome, SeatBoard, Seating};
use uuid::Uuid;

use super::{assignments, checked_seat, loans, refuse, students};
use crate::accounts::Caller;
use crate::app::{App, lock_workspace};
use crate::boards::{self, real, runs};
use crate::error::{Error, Result};
use crate::http::{Path, Payload};
use crate::workspaces::audit;
use crate::{builds, fleet};

/// A real board, and where it is now.
struct Place {
    id: Uuid,
    seat: Option<String>,
    /// Its row there, which is a loan's or else its own.
    present: Uuid,
    workspace: Uuid,
    is_connected: bool,
    student: Option<String>,
    class: Option<String>,
    class_id: Option<Uuid>,
}

impl Place {
    fn require_connected(&self) -> Result<()> {
        self.is_connected
            .then_some(())
            .ok_or_else(|| refuse("The board could not be reached. Plug it in."))
    }
}

fn refusal(done: Result<()>) -> Option<String> {
    done.err().map(|error| error.message().to_owned())
}

/// Seat 2 comes before seat 10.
async fn places(db: &mut PgConnection, workspace: Uuid) -> Result<Vec<Place>> {
    let places = sqlx::query_as!(
        Place,
        r#"select own.id, own.seat, coalesce(lent.id, own.id) as "present!", coalesce(lent.workspace_id, $1) as "workspace!",
                  exists (select from agents where id = coalesce(lent.agent_id, own.agent_id) and connection is not null) as "is_connected!",
                  students.name as "student?", classes.name as "class?", classes.id as "class_id?"
           from boards as own left join boards as lent on lent.lent_from = own.id
           left join students on desk_id = lent.workspace_id left join classes on classes.id = class_id
           where own.workspace_id = $1 and own.serial is not null
           order by fold(substring(own.seat from '^\D*')), length(own.seat), own.seat, own.serial"#,
        workspace
    );
    Ok(places.fetch_all(db).await?)
}

async fn find(db: &mut PgConnection, workspace: Uuid, board: Uuid) -> Result<Place> {
    places(db, workspace)
        .await?
        .into_iter()
        .find(|it| it.id == board)
        .ok_or_else(|| Error::not_found("board"))
}

/// Lists the real boards of the class's workspace, by seat
#[utoipa::path(get, path = "/classes/{class}/boards", responses((status = 200, body = [SeatBoard])))]
pub async fn list_seat_boards(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<Vec<SeatBoard>>> {
    let mut tx = app.db.begin_with("begin isolation level repeatable read read only").await?;
    let places = places(&mut tx, caller.workspace).await?;
    let all =
        boards::describe(&mut *tx, &Vec::from_iter(places.iter().map(|it| it.present))).await?;
    tx.commit().await?;
    let mut all: HashMap<_, _> = all.into_iter().map(|board| (board.id, board)).collect();
    let describe = |Place { id, seat, present, student, class, .. }| {
        Some(SeatBoard { id, seat, student, class, board: all.remove(&present)? })
    };
    Ok(Json(places.into_iter().filter_map(describe).collect()))
}

/// Labels a board with a seat, for all the workspace's classes
#[utoipa::path(put, path = "/classes/{class}/boards/{board}", request_body = Seating, responses((status = 204)))]
pub async fn seat_board(
    State(app): State<App>,
    caller: Caller,
    Path((class, board)): Path<(Uuid, Uuid)>,
    Payload(seating): Payload<Seating>,
) -> Result<StatusCode> {
    let seat = checked_seat(&seating.seat)?;
    let (mut tx, _) = super::begin(&app, &caller, class).await?;
    find(&mut tx, caller.workspace, board).await?;
    sqlx::query!(
        "update boards set seat = case when id = $1 then $3 end
         where id = $1 or workspace_id = $2 and fold(seat) = fold($3)",
        board,
        caller.workspace,
        seat
    )
    .execute(&mut *tx)
    .await?;
    loans::settle(&mut tx, caller.workspace).await?;
    fleet::audit_board(&mut tx, &caller, board, "board.seat", seat.unwrap_or_default()).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Blinks a board, whoever has it
#[utoipa::path(post, path = "/classes/{class}/boards/{board}/blink", responses((status = 204)))]
pub async fn blink_seat_board(
    State(app): State<App>,
    caller: Caller,
    Path((class, board)): Path<(Uuid, Uuid)>,
) -> Result<StatusCode> {
    let (mut tx, _) = super::begin(&app, &caller, class).await?;
    let place = find(&mut tx, caller.workspace, board).await?;
    lock_workspace(&mut tx, place.workspace).await?;
    real::blink(&app, &mut tx, &caller.at_desk(place.workspace), place.present).await?;
    tx.commit().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Hands out, takes back, flashes or restarts every board, and says what became of each
#[utoipa::path(post, path = "/classes/{class}/board-actions", request_body = BoardAction,
    responses((status = 200, body = [BoardOutcome])))]
pub async fn act_on_boards(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
    Payload(action): Payload<BoardAction>,
) -> Result<Json<Vec<BoardOutcome>>> {
    let (mut tx, class) = super::begin(&app, &caller, id).await?;
    let (name, mut places) = match action {
        BoardAction::HandOut => {
            seat_the_rest(&mut tx, caller.workspace, id).await?;
            ("boards.hand-out", lend_to(&mut tx, caller.workspace, Some(id)).await?)
        }
        BoardAction::TakeBack => {
            ("boards.take-back", lend_to(&mut tx, caller.workspace, None).await?)
        }
        BoardAction::Reset { build } => {
            builds::succeeded(&mut *tx, caller.workspace, build).await?;
            ("boards.reset", lend_to(&mut tx, caller.workspace, None).await?)
        }
        BoardAction::FlashWork { assignment } => {
            if assignments::find(&mut tx, assignment).await?.class != id {
                return Err(Error::not_found("assignment"));
            }
            ("boards.flash-work", places(&mut tx, caller.workspace).await?)
        }
        BoardAction::Restart => ("boards.restart", places(&mut tx, caller.workspace).await?),
    };
    audit::record(&mut *tx, &caller, name, &class.name, "").await?;
    tx.commit().await?;

    // Each board has a transaction of its own, so that no student's save waits for all of them.
    let mut outcomes = Vec::new();
    if let BoardAction::FlashWork { assignment } = action {
        for enrolled in students::of_class(&app.db, id).await? {
            let place = places.iter().find(|it| it.workspace == enrolled.desk);
            let done = flash_work(&app, &caller.at_desk(enrolled.desk), assignment, place).await;
            let (seat, student) = (enrolled.student.seat, Some(enrolled.student.name));
            outcomes.push(BoardOutcome {
                board: place.map(|it| it.id),
                seat,
                student,
                refusal: refusal(done),
            });
        }
        return Ok(Json(outcomes));
    }
    places.retain(|place| action != BoardAction::Restart || place.class_id == Some(id));
    for place in places {
        let refusal =
            refusal(act_on(&app, &caller.at_desk(place.workspace), &action, &place).await);
        outcomes.push(BoardOutcome {
            board: Some(place.id),
            seat: place.seat,
            student: place.student,
            refusal,
        });
    }
    Ok(Json(outcomes))
}

async fn act_on(app: &App, caller: &Caller, action: &BoardAction, place: &Place) -> Result<()> {
    place.require_connected()?;
    let mut tx = app.begin_in(caller.workspace).await?;
    match *action {
        BoardAction::Reset { build } => {
            real::flash(app, &mut tx, caller, place.present, Flash { build, replace: true }).await?
        }
        BoardAction::Restart => boards::reset(&mut tx, caller, place.present).await?,
        _ => {}
    }
    Ok(tx.commit().await?)
}

/// Gives the boards that have a seat.
async fn lend_to(
    db: &mut PgConnection,
    workspace: Uuid,
    class: Option<Uuid>,
) -> Result<Vec<Place>> {
    sqlx::query!(
        "update classes set has_boards = false where workspace_id = $1 and has_boards",
        workspace
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!("update classes set has_boards = true where id = $1", class)
        .execute(&mut *db)
        .await?;
    loans::settle(db, workspace).await?;
    Ok(places(db, workspace).await?.into_iter().filter(|it| it.seat.is_some()).collect())
}

async fn seat_the_rest(db: &mut PgConnection, workspace: Uuid, class: Uuid) -> Result<()> {
    let all = students::of_class(&mut *db, class).await?;
    let taken =
        Vec::from_iter(all.iter().filter_map(|it| Some(it.student.seat.as_ref()?.to_lowercase())));
    let seats = places(db, workspace).await?.into_iter().filter_map(|it| it.seat);
    let free = seats.filter(|seat| !taken.contains(&seat.to_lowercase()));
    let (ids, seats): (Vec<_>, Vec<_>) =
        all.iter().filter(|it| it.student.seat.is_none()).map(|it| it.student.id).zip(free).unzip();
    sqlx::query!(
        "update students set seat = new.seat from unnest($1::uuid[], $2::text[]) as new (id, seat) where students.id = new.id",
        &ids,
        &seats
    )
    .execute(db)
    .await?;
    Ok(())
}

/// For the student at whose desk `caller` is.
async fn flash_work(
    app: &App,
    caller: &Caller,
    assignment: Uuid,
    place: Option<&Place>,
) -> Result<()> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let build = sqlx::query_scalar!(
        "select builds.id from work join students on students.id = student_id join builds using (project_id)
         where assignment_id = $1 and desk_id = $2 and state = 'succeeded' order by created_at desc limit 1",
        assignment,
        caller.workspace
    );
    let build = build
        .fetch_optional(&mut *tx)
        .await?
        .ok_or_else(|| refuse("None of the student's builds has succeeded yet."))?;
    if let Some(place) = place {
        place.require_connected()?;
        real::flash(app, &mut tx, caller, place.present, Flash { build, replace: false }).await?;
    } else {
        let made = builds::succeeded(&mut *tx, caller.workspace, build).await?;
        runs::start(&mut tx, made.project, build, &made.report.board).await?;
    }
    Ok(tx.commit().await?)
}
