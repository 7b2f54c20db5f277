//! Rollouts: a frozen list of boards, each with its changes, which waves add to the boards' desired sets.
//!
//! Requests only change rows. `fleet::engine` opens waves, orders boards and judges them.

mod compatibility;
mod control;
mod gates;
mod plan;
mod rollback;
pub mod soak;
mod start;
mod view;
pub mod waves;

use utoipa_axum::routes;

pub use self::control::call_off;
use crate::http::Routes;

pub fn viewer_routes() -> Routes {
    Routes::new().routes(routes!(plan::preview_rollout))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(view::list_rollouts, start::start_rollout))
        .routes(routes!(view::get_rollout))
        .routes(routes!(view::list_targets))
        .routes(routes!(control::pause_rollout))
        .routes(routes!(control::resume_rollout))
        .routes(routes!(control::abort_rollout))
        .routes(routes!(rollback::roll_back_component))
}
