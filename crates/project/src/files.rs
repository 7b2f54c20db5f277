//! The files of a project, in memory and within limits.

use std::collections::BTreeMap;
use std::ops::Bound;

use sha2::{Digest, Sha256};

use crate::{PathError, ProjectPath};

/// The most files that a project may have.
pub const MAX_FILES: usize = 1000;
/// The size of the largest file.
pub const MAX_FILE_BYTES: usize = 2 << 20;
/// The size of all files together.
pub const MAX_TOTAL_BYTES: usize = 16 << 20;

/// A project's files. They are always within the limits, and could all be written to one folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    contents: BTreeMap<ProjectPath, Vec<u8>>,
    total_bytes: usize,
}

/// Why a file cannot join a project.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FilesError {
    /// Its path is not allowed.
    #[error(transparent)]
    Path(#[from] PathError),
    /// It is past [`MAX_FILE_BYTES`].
    #[error("{0} is larger than the {limit} MiB that a file may be. Split it or move it out of the project.", limit = MAX_FILE_BYTES >> 20)]
    FileTooLarge(ProjectPath),
    /// The project would be past [`MAX_TOTAL_BYTES`].
    #[error("With {0}, the project is larger than its limit of {limit} MiB. Remove files that the build does not need.", limit = MAX_TOTAL_BYTES >> 20)]
    ProjectTooLarge(ProjectPath),
    /// The project would be past [`MAX_FILES`].
    #[error(
        "With {0}, the project has more than its limit of {MAX_FILES} files. Remove files that the build does not need."
    )]
    TooManyFiles(ProjectPath),
    /// One name would be both a file and a folder.
    #[error("{0} would be both a file and a folder. Rename one of them.")]
    FileAndFolder(String),
}

impl Files {
    /// Checks each path and collects the files.
    pub fn from_texts(
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, FilesError> {
        let mut all = Self::default();
        for (path, contents) in files {
            all.insert(ProjectPath::new(path.as_ref())?, contents.as_ref())?;
        }
        Ok(all)
    }

    /// Adds or replaces a file. After an error, nothing has changed.
    pub fn insert(
        &mut self,
        path: ProjectPath,
        contents: impl Into<Vec<u8>>,
    ) -> Result<(), FilesError> {
        let contents = contents.into();
        let replaced = self.contents.get(&path).map(Vec::len);
        let total_bytes = self.total_bytes - replaced.unwrap_or(0) + contents.len();
        if contents.len() > MAX_FILE_BYTES {
            return Err(FilesError::FileTooLarge(path));
        }
        if total_bytes > MAX_TOTAL_BYTES {
            return Err(FilesError::ProjectTooLarge(path));
        }
        if replaced.is_none() && self.contents.len() == MAX_FILES {
            return Err(FilesError::TooManyFiles(path));
        }
        if let Some(folder) = path.folders().find(|folder| self.contents.contains_key(*folder)) {
            return Err(FilesError::FileAndFolder(folder.to_owned()));
        }
        if self.has_folder(path.as_str()) {
            return Err(FilesError::FileAndFolder(path.into()));
        }
        self.total_bytes = total_bytes;
        self.contents.insert(path, contents);
        Ok(())
    }

    /// Takes a file out.
    pub fn remove(&mut self, path: &str) -> Option<Vec<u8>> {
        let contents = self.contents.remove(path)?;
        self.total_bytes -= contents.len();
        Some(contents)
    }

    /// A file's contents.
    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.contents.get(path).map(Vec::as_slice)
    }

    /// Every file, in the order of its path.
    pub fn iter(&self) -> impl Iterator<Item = (&ProjectPath, &[u8])> {
        self.contents.iter().map(|(path, contents)| (path, contents.as_slice()))
    }

    /// How many files there are.
    pub fn len(&self) -> usize {
        self.contents.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.contents.is_empty()
    }

    /// The SHA-256 of all paths and contents, in hexadecimal.
    pub fn hash(&self) -> String {
        let mut hasher = Sha256::new_with_prefix("tussock files 1\n");
        for part in self.iter().flat_map(|(path, contents)| [path.as_str().as_bytes(), contents]) {
            hasher.update((part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        hex::encode(hasher.finalize())
    }

    fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let from_prefix = (Bound::Included(prefix.as_str()), Bound::Unbounded);
        let next = self.contents.range::<str, _>(from_prefix).next();
        next.is_some_and(|(path, _)| path.as_str().starts_with(&prefix))
    }
}
