//! Guests, accounts, sessions and API tokens.

use serde::{Deserialize, Serialize};

use crate::workspace::Role;
use crate::{Timestamp, Uuid};

/// Who the caller is.
///
/// - `GET /account` answers this, or 401.
/// - `POST /guests` makes a guest and sets its cookie. A caller that has an account keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Account {
    pub id: Uuid,
    /// A guest has none.
    pub name: Option<String>,
    /// The account's own workspace, which holds its projects and boards.
    pub workspace: Uuid,
    pub kind: AccountKind,
    pub is_administrator: bool,
}

/// How an account signs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum AccountKind {
    Guest,
    Password,
    /// By a class's sign-in card. It goes with its class, and can be in no organisation.
    Card,
    /// Through the school's OpenID Connect provider.
    School,
}

/// A name and a password. Both routes answer an [`Account`] and set a new cookie.
///
/// - `POST /accounts` signs up. A guest becomes the new account.
/// - `POST /session` signs in. A guest's projects join the account.
/// - `DELETE /session`, with no body, signs out, or revokes the token that it is sent with.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Credentials {
    /// Any name, such as an e-mail address. Case does not matter.
    pub name: String,
    pub password: String,
}

/// `PUT /account/password`, which also ends the account's other sessions.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PasswordChange {
    pub current: String,
    pub new: String,
}

/// `POST /tokens`, which answers an [`IssuedToken`]. It needs a session: a token makes no tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    /// The only workspace that it reaches. By default it reaches all of the account's.
    #[serde(default)]
    pub workspace: Option<Uuid>,
    /// The most that it may do. It can never do more than its account.
    #[serde(default)]
    pub role: Option<Role>,
    /// How long it works. By default, until it is revoked.
    #[serde(default)]
    pub days: Option<u16>,
}

/// An item of `GET /tokens`. `DELETE /tokens/{token}` revokes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Token {
    pub id: Uuid,
    pub name: String,
    pub created_ms: Timestamp,
    pub last_used_ms: Option<Timestamp>,
    pub workspace: Option<Uuid>,
    pub role: Option<Role>,
    pub expires_ms: Option<Timestamp>,
}

/// A new token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct IssuedToken {
    pub token: Token,
    /// Shown this once: the server keeps only its hash.
    pub secret: String,
}
