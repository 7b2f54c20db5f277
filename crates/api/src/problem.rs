//! The body of every refusal.

use serde::{Deserialize, Serialize};

use crate::Uuid;

/// Why a request was refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    pub code: ProblemCode,
    /// The cause and the remedy, for people.
    pub message: String,
    /// With [`ProblemCode::StaleSave`], the conflict that now keeps the refused text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Uuid>,
}

/// The kind of a refusal, for programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ProblemCode {
    /// The request is malformed.
    Invalid,
    /// There is no session or token, or it has expired.
    SignedOut,
    /// The name or the password is wrong.
    WrongPassword,
    /// The caller is known but may not do this.
    Forbidden,
    /// There is no such thing, or it is someone else's.
    NotFound,
    /// The project has changed since the version that the save was made from.
    StaleSave,
    /// Another account or release has that name.
    NameTaken,
    /// The thing is not in a state that allows this, such as a board that is not running.
    WrongState,
    /// The change cannot be made while the board runs.
    NeedsFlash,
    /// Flashing would erase firmware that is not Tussock's, and was not told that it may.
    ForeignFirmware,
    /// A runner's build was cancelled or given to another runner.
    LeaseLost,
    /// A limit on a size was passed.
    TooLarge,
    /// A limit on a count was reached.
    Quota,
    /// A limit on a rate was passed. `Retry-After` gives the seconds to wait.
    Throttled,
    /// The fault is the service's. The request may be sent again.
    Unavailable,
}

impl ProblemCode {
    /// The HTTP status that goes with this code.
    pub fn status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::SignedOut | Self::WrongPassword => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::StaleSave
            | Self::ForeignFirmware
            | Self::NameTaken
            | Self::WrongState
            | Self::NeedsFlash
            | Self::Quota => 409,
            Self::LeaseLost => 410,
            Self::TooLarge => 413,
            Self::Throttled => 429,
            Self::Unavailable => 503,
        }
    }
}
