//! The router, and what all routes have in common.

mod extract;
mod guard;
mod openapi;
pub mod stream;
mod web;

use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderValue, header};
use axum::{Json, Router, middleware};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use tussock_api::{BASE, Health, ProblemCode};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::extract::{Path, Payload, checked_name, read_body};
use self::openapi::Audience;
use crate::accounts::runner_only;
use crate::app::App;
use crate::error::{Error, Result};
use crate::{accounts, agents, boards, builds, deploys, projects};

pub type Routes = OpenApiRouter<App>;

/// How long a request's body may pause.
const BODY_PAUSE: Duration = Duration::from_secs(30);

pub fn router(app: App) -> Router {
    let anyone = Routes::new()
        .routes(routes!(health))
        .merge(accounts::public_routes())
        .merge(projects::public_routes())
        .merge(agents::public_routes())
        .merge(boards::public_routes());
    let users = accounts::routes()
        .merge(projects::routes())
        .merge(builds::routes())
        .merge(boards::routes())
        .merge(deploys::routes())
        .merge(agents::routes())
        .layer(middleware::from_fn(guard::finish_changes));
    let runners = builds::runner::routes()
        .merge(agents::runner_routes())
        .route_layer(middleware::from_fn_with_state(app.clone(), runner_only));

    let api = openapi::mark(anyone, Audience::Anyone)
        .merge(openapi::mark(users, Audience::Users))
        .merge(openapi::mark(runners, Audience::Runners));
    let api = openapi::serve(api, &app.cookie_name)
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .layer(middleware::from_fn_with_state(app.clone(), guard::same_origin))
        .layer(RequestBodyTimeoutLayer::new(BODY_PAUSE))
        .layer(SetResponseHeaderLayer::overriding(
            header::CACHE_CONTROL,
            HeaderValue::from_static("no-store, no-transform"),
        ));
    Router::new()
        .nest(BASE, api)
        .fallback(web::serve)
        .layer(middleware::map_response(guard::protective_headers))
        .with_state(app)
}

async fn no_route() -> Error {
    let message = format!("No route has this method and path. {BASE}/openapi.json lists them.");
    Error::new(ProblemCode::NotFound, message)
}

/// Says whether the service is ready
#[utoipa::path(get, path = "/health", responses((status = 200, body = Health)))]
async fn health(State(app): State<App>) -> Result<Json<Health>> {
    let counts = sqlx::query!(
        r#"select (select count(*) from online_runners) as "runners!",
                  (select count(*) from agents
                   where workspace_id is null and connection is not null
                     and seen_at > now() - make_interval(secs => $1)
                  ) as "agents!""#,
        agents::SILENCE.as_secs_f64()
    )
    .fetch_one(&app.db)
    .await?;
    let version = env!("CARGO_PKG_VERSION").to_owned();
    Ok(Json(Health { version, runners: counts.runners as u32, agents: counts.agents as u32 }))
}
