//! The router, and what all routes have in common.

mod brief;
mod extract;
mod guard;
mod openapi;
pub mod stream;
mod web;

use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderValue, header};
use axum::{Extension, Json, Router, middleware};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use tussock_api::workspace::Role;
use tussock_api::{BASE, Health, ProblemCode};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::extract::{Page, Params, Path, Payload, checked_name, read_body};
use crate::accounts::{Audience, runner_only};
use crate::app::App;
use crate::error::{Error, Result};
use crate::{
    accounts, administration, agents, alerts, boards, builds, classes, debugging, deploys, fleet,
    language, metrics, projects, reference, releases, rollouts, school, telemetry, workspaces,
};

pub type Routes = OpenApiRouter<App>;

/// How long a request's body may pause.
const BODY_PAUSE: Duration = Duration::from_secs(30);

pub fn router(app: App) -> Router {
    let anyone = Routes::new()
        .routes(routes!(health))
        .merge(accounts::public_routes())
        .merge(administration::public_routes())
        .merge(projects::public_routes())
        .merge(agents::public_routes())
        .merge(classes::public_routes())
        .merge(language::public_routes())
        .merge(reference::public_routes())
        .merge(school::public_routes())
        .merge(boards::public_routes());
    let accounts =
        accounts::routes().merge(workspaces::account_routes()).merge(classes::account_routes());
    let members = projects::routes()
        .merge(builds::routes())
        .merge(boards::routes())
        .merge(classes::routes())
        .merge(debugging::routes())
        .merge(deploys::routes())
        .merge(agents::routes())
        .merge(fleet::routes())
        .merge(releases::routes())
        .merge(rollouts::routes())
        .merge(telemetry::routes());
    let viewers = workspaces::viewer_routes()
        .merge(rollouts::viewer_routes())
        .merge(language::viewer_routes());
    let developers = workspaces::developer_routes()
        .merge(agents::developer_routes())
        .merge(classes::developer_routes())
        .merge(projects::developer_routes());
    let owners =
        workspaces::owner_routes().merge(deploys::owner_routes()).merge(alerts::owner_routes());
    let runners = builds::runner::routes()
        .merge(agents::runner_routes())
        .merge(language::runner_routes())
        .route_layer(middleware::from_fn_with_state(app.clone(), runner_only));

    let users = open_to(Audience::Accounts, accounts)
        .merge(open_to(Audience::Administrators, administration::routes()))
        .merge(open_to(Audience::Members, members))
        .merge(open_to(Audience::AtLeast(Role::Viewer), viewers))
        .merge(open_to(Audience::AtLeast(Role::Developer), developers))
        .merge(open_to(Audience::AtLeast(Role::Owner), owners))
        .layer(middleware::from_fn(guard::finish_changes));
    let api =
        open_to(Audience::Anyone, anyone).merge(users).merge(open_to(Audience::Runners, runners));
    let api = openapi::serve(api, &app.cookie_name)
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .layer(middleware::from_fn(brief::end_early))
        .layer(middleware::from_fn_with_state(app.clone(), guard::same_origin))
        .layer(middleware::map_request_with_state(app.clone(), guard::behind_proxies))
        .layer(middleware::from_fn_with_state(app.clone(), metrics::record))
        .layer(RequestBodyTimeoutLayer::new(BODY_PAUSE))
        .layer(SetResponseHeaderLayer::overriding(
            header::CACHE_CONTROL,
            HeaderValue::from_static("no-store, no-transform"),
        ));
    Router::new()
        .nest(BASE, api)
        .fallback(web::serve)
        .layer(middleware::map_response_with_state(app.clone(), guard::protective_headers))
        .with_state(app)
}

/// What the description says of a route, and what `Caller` checks, come from this one place.
fn open_to(audience: Audience, routes: Routes) -> Routes {
    openapi::mark(routes, audience).route_layer(Extension(audience))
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
