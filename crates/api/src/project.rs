//! Templates, projects and saves.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::{Timestamp, Uuid};

/// The text of each file, by its path in the project. That of a `.tab` file is its bytes in Base64.
pub type Files = BTreeMap<String, String>;

/// The new text of each file that changed. `None` deletes the file.
pub type Changes = BTreeMap<String, Option<String>>;

/// An item of `GET /templates`, in the gallery's order. It needs no account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Template {
    pub name: String,
    pub title: String,
    pub description: String,
    /// The file that the editor shows first.
    pub open: String,
}

/// `POST /projects`, which answers a [`Project`]. Give either `template` or `files`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NewProject {
    /// By default, the template's title.
    pub name: Option<String>,
    pub template: Option<String>,
    pub files: Option<BTreeMap<String, String>>,
}

/// An item of `GET /projects`, the last changed first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ProjectSummary {
    pub id: Uuid,
    pub name: String,
    /// The template that it was made from.
    pub template: Option<String>,
    /// The newest version. The first is 1.
    pub version: u32,
    pub updated_ms: Timestamp,
}

/// `GET /projects/{project}`. `DELETE` removes it with its builds and its board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Project {
    pub id: Uuid,
    pub workspace: Uuid,
    pub name: String,
    pub template: Option<String>,
    /// The version that `files` is.
    pub version: u32,
    pub files: BTreeMap<String, String>,
    /// Refused saves that are not resolved yet, the oldest first.
    pub conflicts: Vec<ConflictSummary>,
    /// The project's virtual board, which exists from the start.
    pub board: Uuid,
    pub last_build: Option<Build>,
}

/// `PATCH /projects/{project}`, which answers 204.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rename {
    pub name: String,
}

/// `POST /projects/{project}/saves`, which answers [`Saved`].
///
/// If the project is past `base_version`, the answer is 409 `stale-save`: the project is unchanged,
/// and the server keeps `changes` as a [`Conflict`].
///
/// Sending the same save again is safe, and gets the same answer. So a client that heard no answer
/// repeats its save unchanged before it sends anything typed since.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub base_version: u32,
    pub changes: BTreeMap<String, Option<String>>,
    /// Conflicts that this save settles. They are dropped if it is accepted.
    #[serde(default)]
    pub resolves: Vec<Uuid>,
}

/// A save that is on disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Saved {
    /// The version that holds it, and the base of the next save.
    pub version: u32,
}

/// A refused save, without its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ConflictSummary {
    pub id: Uuid,
    pub paths: Vec<String>,
    pub created_ms: Timestamp,
}

/// `GET /projects/{project}/conflicts/{conflict}`: a refused save. `DELETE` discards it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Conflict {
    pub id: Uuid,
    pub base_version: u32,
    pub changes: BTreeMap<String, Option<String>>,
    pub created_ms: Timestamp,
}

/// An item of `GET /projects/{project}/versions`, the newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct VersionSummary {
    pub version: u32,
    pub created_ms: Timestamp,
}

/// `GET /projects/{project}/versions/{version}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Version {
    pub version: u32,
    pub files: BTreeMap<String, String>,
}
