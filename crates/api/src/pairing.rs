//! Agents on users' computers.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, Uuid};

/// `POST /pairing-codes`. It works once, and takes the place of the workspace's last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PairingCode {
    /// Such as `K7QM-4XTD`.
    pub code: String,
    pub valid_seconds: u32,
}

/// `POST /pairings`, which needs no account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewPairing {
    /// Case, spaces and hyphens do not matter.
    pub code: String,
    /// What people know the agent by, such as its computer's name.
    pub name: String,
}

/// The answer to that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Paired {
    /// It opens `GET /agents/connect`, and no other route.
    pub secret: String,
    /// The name of the account or organisation whose boards it now serves. A guest has none.
    pub workspace_name: Option<String>,
}

/// An item of `GET /pairings`. `DELETE /pairings/{pairing}` revokes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Pairing {
    pub id: Uuid,
    pub name: String,
    pub created_ms: Timestamp,
    pub is_online: bool,
}
