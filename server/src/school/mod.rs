//! What a school's IT sets up: signing in through its OpenID Connect provider, and checking its network.

mod attempt;
mod connection_check;
mod provider;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, HeaderName};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use tussock_api::account::{Account, AccountKind};
use tussock_api::school::{REFUSAL_PAGE, School, SchoolRefusal, SchoolSignIn, SchoolVisit};
use tussock_api::{BASE, ProblemCode};
use utoipa_axum::routes;

use self::attempt::Attempt;
use self::provider::{Discovery, Person, Provider};
use crate::accounts::{Throttle, sessions};
use crate::app::App;
use crate::classes;
use crate::config::SchoolProvider;
use crate::error::{Error, Result};
use crate::http::{Params, Payload, Routes};
use crate::words::{one_line, word};

const CALLBACK: &str = "/school/callback";

pub fn public_routes() -> Routes {
    Routes::new()
        .routes(routes!(begin_school_sign_in))
        .routes(routes!(finish_school_sign_in))
        .layer(Extension(Arc::<Discovery>::default()))
        .routes(routes!(get_school))
        .routes(routes!(connection_check::check_connection))
}

/// A server with a provider always has one.
fn origin(app: &App) -> &str {
    app.config.public_url.as_deref().unwrap_or_default()
}

async fn reach(app: &App, discovery: &Discovery, settings: &SchoolProvider) -> Option<Provider> {
    discovery.provider(settings, format!("{}{BASE}{CALLBACK}", origin(app))).await
}

/// Names the school's sign-in, if the server has one
#[utoipa::path(get, path = "/school", responses((status = 200, body = Option<School>)))]
async fn get_school(State(app): State<App>) -> Json<Option<School>> {
    Json(app.config.school.as_ref().map(|settings| School { name: settings.name.clone() }))
}

/// Begins a browser's sign-in through the school's provider
#[utoipa::path(post, path = "/school/sign-ins", request_body = SchoolSignIn,
    responses((status = 200, body = SchoolVisit)))]
async fn begin_school_sign_in(
    State(app): State<App>,
    Extension(discovery): Extension<Arc<Discovery>>,
    Payload(SchoolSignIn { return_to }): Payload<SchoolSignIn>,
) -> Result<Response> {
    let settings = app.config.school.as_ref().ok_or_else(|| {
        let message = "This server has no school sign-in. Use a password or a class code.";
        Error::new(ProblemCode::WrongState, message)
    })?;
    let attempt = Attempt::begin(return_to)?;
    let provider = reach(&app, &discovery, settings).await.ok_or_else(|| {
        Error::unavailable(
            "The school's sign-in service cannot be reached. Try again, or use a class code. \
             The server's log tells its administrator why.",
        )
    })?;
    let visit = SchoolVisit { url: provider.address(settings, &attempt) };
    Ok(([attempt.remember(&app)], Json(visit)).into_response())
}

/// What the provider sends the browser back with.
#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Answer {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// Signs in a browser that the provider has sent back, and leads it to a page. A guest's projects join the account
#[utoipa::path(get, path = "/school/callback", params(Answer), responses((status = 303)))]
async fn finish_school_sign_in(
    State(app): State<App>,
    Extension(discovery): Extension<Arc<Discovery>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Params(answer): Params<Answer>,
) -> Response {
    let refuse = |why| Redirect::to(&format!("{}{REFUSAL_PAGE}{}", origin(&app), word(why)));
    let attempt = answer.state.as_ref().and_then(|state| Attempt::find(&app, &headers, state));
    let (Some(attempt), Some(settings)) = (attempt, &app.config.school) else {
        return refuse(SchoolRefusal::Stale).into_response();
    };
    let entered = async {
        let unavailable = |_| SchoolRefusal::Unavailable;
        Throttle::arrivals(peer.ip()).count(&app.db).await.map_err(unavailable)?;
        let code = answer.into_code()?;
        let provider = reach(&app, &discovery, settings).await.ok_or(SchoolRefusal::Unavailable)?;
        let person = provider.redeem(settings, &attempt, code).await?;
        enter(&app, person, &headers).await.map_err(|error| match error.code() {
            ProblemCode::Forbidden => SchoolRefusal::Disabled,
            _ => SchoolRefusal::Unavailable,
        })
    };
    match entered.await {
        Ok([session]) => {
            let page = Redirect::to(&format!("{}{}", origin(&app), attempt.return_to));
            (AppendHeaders([session, attempt.forget(&app)]), page).into_response()
        }
        Err(why) => ([attempt.forget(&app)], refuse(why)).into_response(),
    }
}

impl Answer {
    fn into_code(self) -> Result<String, SchoolRefusal> {
        let Some(error) = self.error else { return self.code.ok_or(SchoolRefusal::Rejected) };
        let detail = one_line(&format!("{error} {}", self.error_description.unwrap_or_default()));
        tracing::warn!("The school's provider refused a sign-in: {detail}");
        Err(match error.as_str() {
            "access_denied" => SchoolRefusal::Denied,
            "server_error" | "temporarily_unavailable" => SchoolRefusal::Unavailable,
            _ => SchoolRefusal::Rejected,
        })
    }
}

/// Finds or makes the person's account. It is never matched with another by name or address.
async fn enter(
    app: &App,
    Person { key, name, email }: Person,
    headers: &HeaderMap,
) -> Result<[(HeaderName, String); 1]> {
    let mut tx = app.db.begin().await?;
    // Two first sign-ins at once must make one account.
    sqlx::query!("select from pg_advisory_xact_lock(hashtextextended($1, 0))", key)
        .execute(&mut *tx)
        .await?;
    let found = sqlx::query!("select id, workspace_id from accounts where school_key = $1", key);
    let (id, workspace) = match found.fetch_optional(&mut *tx).await? {
        Some(row) => (row.id, row.workspace_id),
        None => sessions::create_guest(&mut tx).await.map(|new| (new.id, new.workspace))?,
    };
    sqlx::query!("update accounts set name = $2, school_key = $3 where id = $1", id, name, key)
        .execute(&mut *tx)
        .await?;
    if let Some(email) = email {
        classes::link_by_email(&mut tx, id, &email).await?;
    }
    let account = Account {
        id,
        name: Some(name),
        workspace,
        kind: AccountKind::School,
        is_administrator: false,
    };
    sessions::enter(app, tx, &account, headers).await
}
