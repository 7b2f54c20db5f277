//! Changing the loaded tasks of a board that keeps running.

use serde::{Deserialize, Serialize};

use crate::event::DeployStep;
use crate::{Timestamp, Uuid};

/// `POST /boards/{board}/deploys`, which answers [`Ordered`]. The board's status says how it ends.
///
/// If the build's firmware is not the one that the board runs, the answer is 409 `needs-flash` and
/// nothing changes. `POST /boards/{board}/rollback`, with no body, orders what ran before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NewDeploy {
    /// A build of the board's project. By default, the one that the board runs.
    pub build: Option<Uuid>,
    /// Tasks to keep on the board and not run. By default, those that are stopped and do not change.
    pub stopped: Option<Vec<String>>,
}

/// A deploy that is on its way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Ordered {
    pub counter: u32,
    /// The tasks that differ from those which the board last reported. The others keep running.
    pub changes: Vec<Change>,
}

/// What a deploy does to one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Change {
    pub name: String,
    /// `added`, `replaced`, `removed` or `stopped`.
    pub step: DeployStep,
}

/// One order to a board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Deploy {
    /// One more than that of the run's order before it. Flashing counts as 1.
    pub counter: u32,
    pub build: Uuid,
    /// The version of the project that it was built from.
    pub version: u32,
    pub state: DeployState,
    /// Why it failed or was rolled back.
    pub message: Option<String>,
}

/// How far a deploy is. The three in the middle are the board's own word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum DeployState {
    Sending,
    OnTrial,
    Confirmed,
    RolledBack,
    /// The board refused it or did not answer, and runs what it ran.
    Failed,
}

/// `GET /signing-key`: the key that signs the workspace's orders.
///
/// `POST /signing-key` replaces it, and needs a session. Each board takes the new key with its next order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SigningKey {
    /// What a board that trusts it reports.
    pub key_id: u32,
    pub created_ms: Timestamp,
}
