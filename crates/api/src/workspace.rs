//! Organisations: workspaces that several accounts share.
//!
//! A route that names a project, a board or the like acts in that thing's workspace. Any other acts in
//! the one given as `?workspace=ID`, or else in a scoped token's, or else in the caller's own.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, Uuid};

/// What a member may do. Each may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "openapi", schema(as = MemberRole))]
pub enum Role {
    /// Reads everything but the audit log, invitations and the webhook, and previews rollouts.
    Viewer,
    /// Edits, builds, flashes, releases and rolls out.
    Developer,
    /// Manages members, the signing key and the webhook.
    Owner,
}

/// An item of `GET /workspaces`, which starts with the caller's own.
///
/// - `PATCH /workspaces/{workspace}` renames an organisation, and `DELETE` removes one that has no projects or boards.
/// - `POST /workspaces/{workspace}/leave` takes the caller out of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Workspace {
    pub id: Uuid,
    /// An account's own has none.
    pub name: Option<String>,
    /// The caller's.
    pub role: Role,
}

/// `POST /workspaces`, which makes an organisation and answers it. A guest cannot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewWorkspace {
    pub name: String,
}

/// An item of `GET /workspaces/{workspace}/members`. `DELETE …/members/{member}` removes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Member {
    /// The account's.
    pub id: Uuid,
    pub name: String,
    pub role: Role,
    pub joined_ms: Timestamp,
}

/// `PUT /workspaces/{workspace}/members/{member}`. An organisation always keeps an owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RoleChange {
    pub role: Role,
}

/// `POST /workspaces/{workspace}/invitations`, which answers an [`IssuedInvitation`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewInvitation {
    /// Whom it is meant for. It is only a reminder: whoever has the secret can join.
    pub name: String,
    pub role: Role,
}

/// An item of `GET /workspaces/{workspace}/invitations`. `DELETE …/invitations/{invitation}` revokes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Invitation {
    pub id: Uuid,
    pub name: String,
    pub role: Role,
    pub expires_ms: Timestamp,
}

/// A new invitation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct IssuedInvitation {
    pub invitation: Invitation,
    /// Shown this once, and it works once.
    pub secret: String,
}

/// `POST /memberships`, which joins an organisation and answers its [`Workspace`]. A guest cannot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewMembership {
    /// An invitation's.
    pub secret: String,
}

/// An item of `GET /audit?before=ID`, the newest first. `GET /audit.csv` has all of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    pub id: i64,
    pub at_ms: Timestamp,
    /// The account's name at the time, `a guest`, or `Tussock` for what happened by itself.
    pub actor: String,
    /// The name of the token that was used, if one was.
    pub token: Option<String>,
    /// Such as `rollout.start`.
    pub action: String,
    /// The name of what it was done to.
    pub subject: String,
    pub detail: String,
}
