//! A path that is known to stay inside a project.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 255;
const MAX_DEPTH: usize = 16;

/// The relative path of a file in a project, with `/` between its parts.
///
/// Joined to any folder, on any system, it names something inside that folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ProjectPath(String);

/// Why some text is not a [`ProjectPath`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path:?} cannot name a file in a project: {reason}")]
pub struct PathError {
    path: String,
    reason: String,
}

impl ProjectPath {
    /// Checks `path`. It is never tidied, so two different paths are two different files.
    pub fn new(path: &str) -> Result<Self, PathError> {
        match objection(path) {
            None => Ok(Self(path.to_owned())),
            Some(reason) => Err(PathError { path: path.chars().take(80).collect(), reason }),
        }
    }

    /// The path as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders that hold the file, outermost first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }
}

fn objection(path: &str) -> Option<String> {
    let has_part = |wanted: &[&str]| path.split('/').any(|part| wanted.contains(&part));
    Some(if path.is_empty() {
        "it is empty. Give the file a name.".to_owned()
    } else if path.len() > MAX_BYTES {
        format!("it is longer than {MAX_BYTES} bytes. Shorten it.")
    } else if path.contains('\\') {
        "it has a backslash. Separate folders with `/`.".to_owned()
    } else if path.contains(|character: char| character.is_control() || character == ':') {
        "it has a colon or a control character. Rename it.".to_owned()
    } else if path.starts_with('/') || has_part(&[".."]) {
        "it could lead out of the project. Write it from the project's top, like `src/main.rs`."
            .to_owned()
    } else if has_part(&["", "."]) {
        "one of its parts is empty or `.`. Write it like `src/main.rs`.".to_owned()
    } else if path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
        "`.git` belongs to Git. Choose another name.".to_owned()
    } else if path.split('/').count() > MAX_DEPTH {
        format!("it has more than {MAX_DEPTH} parts. Move the file up.")
    } else {
        return None;
    })
}

impl fmt::Display for ProjectPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl FromStr for ProjectPath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        Self::new(path)
    }
}

impl TryFrom<String> for ProjectPath {
    type Error = PathError;

    fn try_from(path: String) -> Result<Self, PathError> {
        Self::new(&path)
    }
}

impl From<ProjectPath> for String {
    fn from(path: ProjectPath) -> Self {
        path.0
    }
}

impl Borrow<str> for ProjectPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}
