//! Administrators, and what they do with other accounts. They have no way into anyone's workspace.

mod accounts;
mod first;
pub mod quotas;

use axum::Json;
use axum::extract::State;
use tussock_api::administration::Site;
use utoipa_axum::routes;

pub use self::first::{appoint_administrator, ensure_administrator};
use crate::app::App;
use crate::http::Routes;

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(get_site))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(accounts::list_accounts, accounts::create_account))
        .routes(routes!(accounts::set_rights))
        .routes(routes!(accounts::reset_password))
}

/// Says whether anyone may sign up
#[utoipa::path(get, path = "/site", responses((status = 200, body = Site)))]
async fn get_site(State(app): State<App>) -> Json<Site> {
    Json(Site { is_open: app.config.is_open })
}
