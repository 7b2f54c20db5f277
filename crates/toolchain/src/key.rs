//! Names that change when their inputs do.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::{FORMAT, tree};

/// Collects the inputs of a layer.
pub(crate) struct Key {
    kind: String,
    hasher: Sha256,
}

impl Key {
    pub fn new(kind: &str) -> Self {
        Self { kind: kind.to_owned(), hasher: Sha256::new_with_prefix(FORMAT.to_le_bytes()) }
    }

    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.hasher.update((bytes.as_ref().len() as u64).to_le_bytes());
        self.hasher.update(bytes);
        self
    }

    pub fn all(self, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        parts.into_iter().fold(self, Self::bytes)
    }

    pub fn file(self, path: &Path) -> Result<Self> {
        Ok(self.bytes(fs::read(path).with_context(|| format!("cannot read {}", path.display()))?))
    }

    /// For a system's large files, which are replaced and never edited.
    pub fn installed_file(self, path: &Path) -> Result<Self> {
        let file = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(self.bytes(file.size().to_le_bytes()).bytes(file.mtime().to_le_bytes()))
    }

    pub fn sources(self, folder: &Path) -> Result<Self> {
        tree::sources(folder)?.iter().try_fold(self, |key, path| {
            key.bytes(path.as_os_str().as_encoded_bytes()).file(&folder.join(path))
        })
    }

    /// Such as `kernel-0123456789abcdef`.
    pub fn name(self) -> String {
        format!("{}-{}", self.kind, hex::encode(&self.hasher.finalize()[..8]))
    }
}
