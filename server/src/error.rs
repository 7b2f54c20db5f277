//! Refusals. The service's own faults are logged here, and the caller is told only to try again.

use std::fmt::Display;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tussock_api::{Problem, ProblemCode};
use uuid::Uuid;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error {
    problem: Problem,
    retry_after_seconds: Option<u64>,
}

impl Error {
    pub fn new(code: ProblemCode, message: impl Display) -> Self {
        let problem = Problem { code, message: message.to_string(), conflict: None };
        Error { problem, retry_after_seconds: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ProblemCode::Invalid, message)
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(ProblemCode::Unavailable, message)
    }

    /// The one answer for what is missing and for what is someone else's.
    pub fn not_found(what: &str) -> Self {
        let message = format!("There is no such {what}, or it belongs to another account.");
        Self::new(ProblemCode::NotFound, message)
    }

    pub fn throttled(cause: impl Display, seconds: u64) -> Self {
        let message = format!("{cause} Try again in {seconds} s.");
        Error { retry_after_seconds: Some(seconds), ..Self::new(ProblemCode::Throttled, message) }
    }

    #[track_caller]
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(at = %std::panic::Location::caller(), "{cause}");
        Self::unavailable("The service could not do this just now. Try again in a moment.")
    }

    pub fn with_conflict(mut self, conflict: Uuid) -> Self {
        self.problem.conflict = Some(conflict);
        self
    }

    pub fn code(&self) -> ProblemCode {
        self.problem.code
    }

    pub fn message(&self) -> &str {
        &self.problem.message
    }
}

macro_rules! internal {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            #[track_caller]
            fn from(error: $source) -> Self {
                Self::internal(error)
            }
        }
    )*};
}

impl From<sqlx::Error> for Error {
    #[track_caller]
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::PoolClosed => Self::unavailable("The server is stopping."),
            error => Self::internal(error),
        }
    }
}

internal!(object_store::Error, serde_json::Error, tokio::task::JoinError);

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.problem.code.status()).expect("a standard status");
        let mut response = (status, Json(self.problem)).into_response();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}
