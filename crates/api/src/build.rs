//! Builds, and what they say.

use serde::{Deserialize, Serialize};

use crate::language::QuickFix;
use crate::{Timestamp, Uuid};

/// `POST /projects/{project}/builds`, which answers a [`Build`]: a finished one on a cache hit.
///
/// It replaces the project's unfinished build, unless that is of the same files, in which case that
/// one is the answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NewBuild {
    /// By default, the newest version.
    pub version: Option<u32>,
    /// Whether the server starts the project's board with the firmware once it is built.
    pub run: bool,
}

/// `GET /builds/{build}`, and an item of `GET /projects/{project}/builds`, the newest first.
///
/// - `POST /builds/{build}/cancel` answers this too.
/// - `GET /builds/{build}/firmware` is the ELF file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Build {
    pub id: Uuid,
    pub project: Uuid,
    /// The version of the project that is built, to which diagnostics and backtraces refer.
    pub version: u32,
    pub run: bool,
    pub status: BuildStatus,
    pub created_ms: Timestamp,
}

/// How far a build is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum BuildStatus {
    /// It waits for a runner. `position` is 1 for the next to start. `runners` is 0 if none is online.
    Queued {
        position: u32,
        runners: u32,
    },
    Running,
    /// `duration_ms` is from the request to the stored firmware.
    Succeeded {
        report: BuildReport,
        cached: bool,
        duration_ms: u32,
    },
    Failed {
        failure: Failure,
    },
    /// It was cancelled, or `replaced` by a newer build of its project.
    Cancelled {
        replaced: bool,
    },
}

impl BuildStatus {
    /// Whether the status will never change again.
    pub fn is_finished(&self) -> bool {
        !matches!(self, Self::Queued { .. } | Self::Running)
    }
}

/// What a firmware takes of its board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct BuildReport {
    /// The name of the board type.
    pub board: String,
    /// That type as the project's own `board.toml` changes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_board: Option<Box<crate::board::BoardType>>,
    pub flash_bytes: u32,
    pub flash_capacity: u32,
    /// Statics and stacks. The heap is what is left.
    pub ram_bytes: u32,
    pub ram_capacity: u32,
    /// The GNU build ID, in lower-case hexadecimal.
    pub build_id: String,
    /// Whether it comes with a bootloader, and so can replace a kernel, or be replaced, over the air.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_bootloader: bool,
    /// Its loaded tasks and handlers, which the totals include.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskSize>,
}

/// What a loaded task or a handler takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TaskSize {
    pub name: String,
    pub flash_bytes: u32,
    pub ram_bytes: u32,
}

/// Why a build made no firmware.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause and the remedy, in a sentence or two.
    pub message: String,
}

/// Whose fault a failure is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// The project's files. The diagnostics say where.
    Project,
    /// The build passed a limit of the sandbox, which the message names.
    Limit,
    /// The service.
    Service,
}

/// An error or a warning about a place in the project.
///
/// Lines and columns count from 1, in characters, and the end is the first position past the place.
/// One about a whole file starts and ends at line 1, column 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Diagnostic {
    pub level: Severity,
    /// Relative to the project.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    pub message: String,
    /// Such as `E0502` or `unused_variables`.
    pub code: Option<String>,
    /// The whole explanation as rustc prints it, without colours.
    pub rendered: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<QuickFix>,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A message of the stream `GET /builds/{build}/events`.
///
/// An unfinished `status` comes first, and whenever it changes. The finished one comes after all of
/// the output, and the client then closes the stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum BuildUpdate {
    Status {
        status: BuildStatus,
    },
    /// A line of the build's log.
    Log {
        line: String,
    },
    Diagnostic(Diagnostic),
    /// The runner was lost and the build starts again. Its logs and diagnostics so far are void.
    Retry,
}
