//! Builds a project into firmware in a sandbox.
//!
//! The command line and the service both call [`Builder::build`]. Out here a project is only parsed
//! and staged. Cargo runs in the sandbox under a worker, and nothing that comes back is trusted.

mod assertion;
mod bootloader;
mod builder;
mod cache;
mod cargo_manifest;
mod clang;
mod compile;
mod diagnostic;
mod editor;
mod error;
mod explain;
mod fixes;
mod handler;
mod package;
mod precompile;
mod protocol;
mod remedy;
mod report;
mod rustc_json;
mod session;
mod spares;
mod stacks;
mod staging;
mod steps;
mod transcript;
mod unit;
#[doc(hidden)]
pub mod worker;

pub use builder::{Builder, LIMITS};
pub use editor::{Checker, Outline, Survey};
pub use error::Error;
pub use package::app_name;
pub use precompile::complete_toolchain;
pub use protocol::PROJECT;
pub use stacks::StackUse;
pub use staging::stage;
use tussock_api::build::{BuildReport, Diagnostic};
use tussock_board_spec::Board;

/// What a build says while it runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A line of the log, without control characters. Diagnostics are not repeated here.
    Log(String),
    /// An error or a warning about one of the project's files.
    Diagnostic(Diagnostic),
}

/// What a build makes.
#[derive(Clone)]
pub struct Firmware {
    /// The image with its debug information, and behind that any loaded tasks: a `Bundle`.
    pub elf: Vec<u8>,
    /// The board that it is for.
    pub board: &'static Board,
    /// What it takes of that board.
    pub report: BuildReport,
    /// What each task and handler needs of its stack.
    pub stacks: Vec<StackUse>,
}

impl std::fmt::Debug for Firmware {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Firmware").field("report", &self.report).finish_non_exhaustive()
    }
}
