//! Signing in through a school's OpenID Connect provider.

use serde::{Deserialize, Serialize};

/// Bytes in [`SchoolSignIn::return_to`].
pub const RETURN_BYTES: usize = 500;
/// Where a browser is sent when its sign-in has failed, followed by the word of a [`SchoolRefusal`].
pub const REFUSAL_PAGE: &str = "/account?school=";

/// `GET /school`, which needs no account, and answers `null` on a server without a provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct School {
    /// What follows "Sign in with".
    pub name: String,
}

/// `POST /school/sign-ins`, which needs no account, sets a cookie and answers a [`SchoolVisit`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SchoolSignIn {
    /// The path of the page of Tussock's that the browser ends on.
    pub return_to: String,
}

/// Where the browser goes to sign in. The provider sends it back to `GET /school/callback`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SchoolVisit {
    pub url: String,
}

/// Why a browser that came back from the provider was not signed in. A link can carry no other text to the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SchoolRefusal {
    /// This browser did not begin that sign-in, or did so too long ago, or has finished it.
    Stale,
    /// The user cancelled, or the provider does not let them use Tussock.
    Denied,
    /// The provider refused the code or the client, or its answer did not pass the checks.
    Rejected,
    /// An administrator has disabled the account.
    Disabled,
    /// The provider, or the service itself, could not do its part just now.
    Unavailable,
}
