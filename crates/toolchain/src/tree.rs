//! Copying and merging folders.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// The files under `folder`, relative to it and in order, without build output and hidden files.
pub(crate) fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || (name != "target" && !name.starts_with('.'))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(wanted) {
        let entry = entry?;
        if entry.path().is_file() {
            files.push(entry.path().strip_prefix(folder)?.to_owned());
        }
    }
    Ok(files)
}

pub(crate) fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    sources(from)?.iter().try_for_each(|path| copy(&from.join(path), &to.join(path)))
}

/// Copies one file, through any symbolic link, and makes the folders that lead to it.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}

/// Puts a symbolic link in place of whatever file is at `at`.
pub(crate) fn link(target: impl AsRef<Path>, at: &Path) -> Result<()> {
    make_parent(at)?;
    fs::remove_file(at).ok();
    Ok(symlink(target, at)?)
}

fn make_parent(path: &Path) -> Result<()> {
    Ok(fs::create_dir_all(path.parent().context("the path has no folder")?)?)
}

/// Lets any user read the files, and gives them all one time, since Cargo compares times.
pub(crate) fn seal(folder: &Path, time: SystemTime) -> Result<()> {
    for entry in WalkDir::new(folder).contents_first(true) {
        let entry = entry?;
        if !entry.path_is_symlink() {
            let runs = entry.metadata()?.permissions().mode() & 0o100 != 0;
            let file = File::open(entry.path())?;
            file.set_permissions(Permissions::from_mode(if runs { 0o755 } else { 0o644 }))?;
            file.set_modified(time)?;
        }
    }
    Ok(())
}

/// Lays `layer` over `root` with hard links, which take no room and next to no time.
pub(crate) fn overlay(layer: &Path, root: &Path) -> Result<()> {
    for entry in WalkDir::new(layer) {
        let entry = entry?;
        let destination = root.join(entry.path().strip_prefix(layer)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(&destination)?;
            fs::set_permissions(&destination, Permissions::from_mode(0o755))?;
        } else {
            fs::remove_file(&destination).ok();
            fs::hard_link(entry.path(), &destination)
                .with_context(|| format!("cannot link {}", destination.display()))?;
        }
    }
    Ok(())
}
