//! The read-only file system that a sandbox sees.

use std::path::{Path, PathBuf};
use std::{fs, io, process};

use crate::WRITABLE;

/// Where [`install_init`] puts the first process.
pub(crate) const INIT: &str = "/sbin/tussock-sandbox-init";

/// A whole root file system, in the two forms that the two kinds of sandbox need.
#[derive(Clone, Debug)]
pub struct Image {
    /// The layers, merged.
    pub root: PathBuf,
    /// The layers, the lowest first. An engine is sent only those above what it already has.
    pub layers: Vec<Layer>,
}

/// A part of an [`Image`].
#[derive(Clone, Debug)]
pub struct Layer {
    /// Different for different contents.
    pub key: String,
    /// The files, by their paths from the image's root.
    pub folder: PathBuf,
}

/// Adds to `root` what every image needs: `tussock-sandbox-init`, and folders to mount on.
pub fn install_init(root: &Path, init: &Path) -> io::Result<()> {
    for folder in WRITABLE.into_iter().chain(["/proc", "/dev", "/sbin"]) {
        fs::create_dir_all(root.join(&folder[1..]))?;
    }
    fs::copy(init, root.join(&INIT[1..])).map(drop)
}

/// Copies the loader and the shared libraries of `program`, one of our own, to where they are
/// found when `root` is the root. A library that is already there stays.
pub fn install_libraries(root: &Path, program: &Path) -> io::Result<()> {
    let listing = process::Command::new("ldd").arg(program).env_remove("LD_PRELOAD").output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    for line in listing.lines().map(str::trim) {
        let found = line.rsplit_once(" (0x").map_or(line, |(found, _address)| found);
        let (source, destination) = match found.split_once(" => ") {
            Some((name, "not found")) => {
                return Err(io::Error::other(format!("{} needs {name}", program.display())));
            }
            Some((loader, source)) if loader.starts_with('/') => (source, root.join(&loader[1..])),
            Some((name, source)) => (source, root.join("usr/lib").join(name)),
            None if found.starts_with('/') => (found, root.join(&found[1..])),
            None => continue,
        };
        if !destination.exists() {
            fs::create_dir_all(destination.parent().unwrap_or(root))?;
            fs::copy(source, destination)?;
        }
    }
    // Debian's loader searches /usr/lib, and Fedora's /usr/lib64.
    let alias = root.join("usr/lib64");
    if root.join("usr/lib").exists() && !alias.exists() {
        std::os::unix::fs::symlink("lib", alias)?;
    }
    Ok(())
}
