//! How a command fails, and with which exit status.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use tussock_api::Uuid;
use tussock_api::build::{self, FailureKind};

use crate::output;

pub const EXIT_STATUSES: &str = "Exit status: 0 for success, 1 if the input is at fault, 2 or more if Tussock or its set-up is.";

#[derive(Debug)]
pub enum Failure {
    /// The arguments, the project or its firmware are at fault.
    Input(String),
    /// Tussock or the machine is.
    Ours(String),
    /// Whoever read standard output has had enough.
    ClosedPipe,
}

impl Failure {
    pub fn input(cause: impl Display) -> Self {
        Failure::Input(format!("{cause:#}"))
    }

    pub fn ours(cause: impl Display) -> Self {
        Failure::Ours(format!("{cause:#}"))
    }

    /// A name that more than one of those things have.
    pub fn ambiguous(things: &str, ids: impl Iterator<Item = Uuid>) -> Self {
        let ids = Vec::from_iter(ids.map(|id| id.to_string())).join(", ");
        Failure::Input(format!("That fits several {things}. Give one of their IDs: {ids}."))
    }

    pub fn of_output(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Ours(format!("Cannot write to standard output: {error}.")),
        }
    }

    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            Failure::Input(message) => (message, 1),
            Failure::Ours(message) => (message, 2),
            Failure::ClosedPipe => return ExitCode::SUCCESS,
        };
        output::note(&format!("error: {message}"));
        ExitCode::from(status)
    }
}

impl From<tussock_sim::Error> for Failure {
    fn from(error: tussock_sim::Error) -> Self {
        match error {
            tussock_sim::Error::Firmware(_) => Failure::input(error),
            tussock_sim::Error::Service(_) => Failure::ours(error),
        }
    }
}

impl From<build::Failure> for Failure {
    fn from(failure: build::Failure) -> Self {
        match failure.kind {
            FailureKind::Project | FailureKind::Limit => Failure::Input(failure.message),
            FailureKind::Service => Failure::Ours(failure.message),
        }
    }
}
