//! Sign-in cards and join codes. Neither needs an e-mail address.

use std::net::SocketAddr;

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use sqlx::{PgConnection, PgTransaction};
use tussock_api::ProblemCode;
use tussock_api::account::{Account, AccountKind};
use tussock_api::class::{Admission, Card, Cards, ClassCode};
use uuid::Uuid;

use super::students::{self, Enrolled};
use crate::accounts::{Caller, Throttle, code, sessions};
use crate::app::App;
use crate::error::{Error, Result};
use crate::http::{Path, Payload, checked_name};
use crate::workspaces::audit;

/// A card's code is longer than a join code, so the two are never mistaken.
pub fn new_code() -> String {
    code::generate::<12>()
}

fn card(Enrolled { student, code, .. }: Enrolled) -> Card {
    Card { student: student.id, name: student.name, seat: student.seat, code }
}

async fn cards(db: &mut PgConnection, class: Uuid) -> Result<Cards> {
    let join_code = sqlx::query_scalar!("select join_code from classes where id = $1", class);
    let join_code =
        join_code.fetch_optional(&mut *db).await?.ok_or_else(|| Error::not_found("class"))?;
    Ok(Cards {
        join_code,
        cards: students::of_class(db, class).await?.into_iter().map(card).collect(),
    })
}

/// Gives the class's join code and each student's card
#[utoipa::path(get, path = "/classes/{class}/cards", responses((status = 200, body = Cards)))]
pub async fn get_cards(
    State(app): State<App>,
    _: Caller,
    Path(class): Path<Uuid>,
) -> Result<Json<Cards>> {
    Ok(Json(cards(&mut *app.db.acquire().await?, class).await?))
}

/// Replaces a student's code, and ends whatever the old one had let in
#[utoipa::path(post, path = "/students/{student}/card", responses((status = 200, body = Card)))]
pub async fn renew_card(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Card>> {
    let mut tx = app.begin_in(caller.workspace).await?;
    let enrolled = Enrolled { code: new_code(), ..students::find(&mut *tx, id).await? };
    sqlx::query!(
        "with card as (update students set code = $3 where id = $2) delete from credentials where account_id = $1",
        enrolled.account,
        id,
        enrolled.code
    )
    .execute(&mut *tx)
    .await?;
    students::unlink(&mut tx, id).await?;
    audit::record(&mut *tx, &caller, "student.card", &enrolled.class_name, "").await?;
    tx.commit().await?;
    Ok(Json(card(enrolled)))
}

async fn set_join_code(
    app: &App,
    caller: &Caller,
    id: Uuid,
    code: Option<String>,
) -> Result<Cards> {
    let (mut tx, class) = super::begin(app, caller, id).await?;
    sqlx::query!("update classes set join_code = $2 where id = $1", id, code)
        .execute(&mut *tx)
        .await?;
    audit::record(
        &mut *tx,
        caller,
        if code.is_some() { "class.open" } else { "class.close" },
        &class.name,
        "",
    )
    .await?;
    let cards = cards(&mut tx, id).await?;
    tx.commit().await?;
    Ok(cards)
}

/// Makes a join code, in place of any other
#[utoipa::path(post, path = "/classes/{class}/join-code", responses((status = 200, body = Cards)))]
pub async fn open_class(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<Json<Cards>> {
    Ok(Json(set_join_code(&app, &caller, id, Some(code::generate::<8>())).await?))
}

/// Ends the join code. Cards still work
#[utoipa::path(delete, path = "/classes/{class}/join-code", responses((status = 204)))]
pub async fn close_class(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    set_join_code(&app, &caller, id, None).await.map(|_| StatusCode::NO_CONTENT)
}

fn wrong_code() -> Error {
    let message = "No card or class has that code. Check it, or ask your teacher for a new one.";
    Error::new(ProblemCode::WrongPassword, message)
}

/// Signs a student in by their card's code, or lets a new one join by the class's
#[utoipa::path(post, path = "/class-sessions", request_body = ClassCode, responses((status = 200, body = Admission)))]
pub async fn enter_code(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Payload(entered): Payload<ClassCode>,
) -> Result<Response> {
    let code = code::tidy(&entered.code);
    let found = sqlx::query!(
        r#"select workspace_id as "workspace!", false as "is_card!" from classes where join_code = $1
           union all select workspace_id, true from students join classes on classes.id = class_id where code = $1"#,
        code
    );
    let found = found.fetch_optional(&app.db).await?;
    // A card's code is too long to guess at any rate, so one student's tries never keep a school's cards out.
    if !found.as_ref().is_some_and(|it| it.is_card) {
        Throttle::class_codes(peer.ip()).count(&app.db).await?;
    }
    let workspace = found.ok_or_else(wrong_code)?.workspace;
    let present = Caller::of_session(&app, &headers).await?;
    let member =
        present.filter(|it| matches!(it.kind, AccountKind::Password | AccountKind::School));

    let mut tx = app.begin_in(workspace).await?;
    let holder = sqlx::query_scalar!("select id from students where code = $1", code);
    if let Some(student) = holder.fetch_optional(&mut *tx).await? {
        let enrolled = students::find(&mut *tx, student).await?;
        return sign_in(&app, tx, &headers, enrolled, false).await;
    }
    let class = sqlx::query!("select id, name from classes where join_code = $1", code);
    let class = class.fetch_optional(&mut *tx).await?.ok_or_else(wrong_code)?;
    let all = students::of_class(&mut *tx, class.id).await?;
    let member = member.map(|it| it.account);
    if member.is_some() && all.iter().any(|it| it.member == member) {
        return Ok(Json(Admission::Admitted { class: class.name, new_code: None }).into_response());
    }
    let Some(name) = &entered.name else {
        return Ok(Json(Admission::NeedsName { class: class.name }).into_response());
    };
    let name = checked_name(name)?.to_owned();
    if all.iter().any(|it| it.student.name.to_lowercase() == name.to_lowercase()) {
        let message = "The class has a student of that name. If that is you, ask your teacher for your card. \
                       If not, add to your name.";
        return Err(Error::new(ProblemCode::NameTaken, message));
    }
    let id =
        students::add(&mut tx, class.id, &tussock_roster::Student { name, id: None, email: None })
            .await?;
    if member.is_none() {
        let enrolled = students::find(&mut *tx, id).await?;
        return sign_in(&app, tx, &headers, enrolled, true).await;
    }
    sqlx::query!("update students set member_id = $2 where id = $1", id, member)
        .execute(&mut *tx)
        .await?;
    tx.commit().await?;
    Ok(Json(Admission::Admitted { class: class.name, new_code: None }).into_response())
}

async fn sign_in(
    app: &App,
    tx: PgTransaction<'_>,
    headers: &HeaderMap,
    enrolled: Enrolled,
    is_new: bool,
) -> Result<Response> {
    let Enrolled { student, class_name, desk, account, code, .. } = enrolled;
    let account = Account {
        id: account,
        name: Some(student.name),
        workspace: desk,
        kind: AccountKind::Card,
        is_administrator: false,
    };
    let cookie = sessions::enter(app, tx, &account, headers).await?;
    Ok((cookie, Json(Admission::Admitted { class: class_name, new_code: is_new.then_some(code) }))
        .into_response())
}
