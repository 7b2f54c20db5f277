//! Releases: sets of tasks and handlers that never change.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, Uuid};

/// `POST /releases`, which answers a [`Release`]. The same name and components again give the same one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewRelease {
    /// Such as `1.4.0`. No two in a workspace have the same.
    pub name: String,
    /// All of its loaded tasks and handlers are the release.
    pub build: Uuid,
    #[serde(default)]
    pub notes: String,
}

/// `GET /releases/{release}`, and an item of `GET /releases`, the newest first.
///
/// `POST /releases/{release}/withdraw` aborts its rollouts, so that no further board takes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Release {
    pub id: Uuid,
    pub name: String,
    pub notes: String,
    pub board_type: String,
    /// Its symbols and source are kept for as long as the release is.
    pub build: Uuid,
    pub project: Uuid,
    pub project_name: String,
    pub version: u32,
    /// In order of name.
    pub components: Vec<Component>,
    pub created_by: String,
    pub created_ms: Timestamp,
    pub withdrawn_ms: Option<Timestamp>,
}

/// A task or a handler of a release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Component {
    pub name: String,
    /// The SHA-256 of its package, as a board that runs it reports.
    pub hash: String,
    pub is_handler: bool,
    pub bytes: u32,
}
