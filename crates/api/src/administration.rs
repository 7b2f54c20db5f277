//! What an administrator does with accounts. Each route takes an administrator's session.

use serde::{Deserialize, Serialize};

use crate::account::AccountKind;
use crate::{Timestamp, Uuid};

/// The most that either of the [`Quotas`] can be.
pub const MAX_QUOTA: u32 = 1_000_000_000;

/// `GET /site`, which needs no account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Site {
    /// Whether anyone may sign up, or start as a guest.
    pub is_open: bool,
}

/// What an account may use.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Quotas {
    /// For its projects' files and their history, and those of organisations whose first owner it is.
    pub storage_mib: u32,
    /// Those that the cache answers do not count.
    pub builds_per_day: u32,
}

/// `GET /administration/accounts`, which takes `search`, `offset` and `limit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AccountPage {
    pub total: u32,
    pub accounts: Vec<ManagedAccount>,
    /// Those of an account that has none of its own.
    pub quotas: Quotas,
}

/// An account, as an administrator sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ManagedAccount {
    pub id: Uuid,
    /// A guest has none.
    pub name: Option<String>,
    pub kind: AccountKind,
    pub stored_bytes: u64,
    /// The last use of a session or a token that it still has.
    pub last_seen_ms: Option<Timestamp>,
    pub rights: Rights,
}

/// `PUT /administration/accounts/{account}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Rights {
    pub is_administrator: bool,
    /// It keeps its work, but loses its sessions and tokens, and cannot sign in.
    pub is_disabled: bool,
    /// Without it, the server's quota holds.
    pub storage_mib: Option<u32>,
    pub builds_per_day: Option<u32>,
}

/// `POST /administration/accounts`, which answers an [`IssuedPassword`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: String,
}

/// `POST /administration/accounts/{account}/password` answers it too, and ends the account's sessions and tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct IssuedPassword {
    pub account: Uuid,
    pub name: String,
    /// Shown this once: the server keeps only its hash.
    pub password: String,
}
