//! Why a build made no firmware.

use tussock_api::build::{Failure, FailureKind};
use tussock_sandbox::Limit;

/// A failed build. Only [`Error::Service`] is worth trying again.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The project or the board's name is at fault. Any diagnostics were already sent as events.
    #[error("{0}")]
    Input(String),
    /// The project's build passed a limit, so the input is at fault here too.
    #[error("The build passed {}, and was stopped. {}", .0, remedy(.0))]
    Limit(Limit),
    /// The sandbox or the toolchain is at fault.
    #[error("{0}")]
    Service(String),
}

impl Error {
    /// The error as the service stores and shows it.
    pub fn to_failure(&self) -> Failure {
        let kind = match self {
            Self::Input(_) => FailureKind::Project,
            Self::Limit(_) => FailureKind::Limit,
            Self::Service(_) => FailureKind::Service,
        };
        Failure { kind, message: self.to_string() }
    }
}

impl From<tussock_sandbox::Error> for Error {
    fn from(error: tussock_sandbox::Error) -> Self {
        Self::Service(error.to_string())
    }
}

fn remedy(limit: &Limit) -> &'static str {
    match limit {
        Limit::Memory(_) => {
            "Look for a huge constant or array, or for a macro or build script that keeps growing."
        }
        Limit::Processes(_) => "Have build scripts and macros start fewer of them.",
        Limit::Disk(_) => "Have build scripts and macros write less.",
        Limit::Output(_) => "Have build scripts and macros print less.",
        Limit::Time(_) => "Look for an endless loop in a constant, a macro or a build script.",
    }
}
