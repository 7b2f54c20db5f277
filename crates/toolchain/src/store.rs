//! The folder that holds layers and the toolchains made of them.
//!
//! Everything is made under a temporary name and then renamed, so what has its name is whole.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::key::Key;
use crate::{DESCRIPTION, Description, FORMAT, Toolchain, tree};

pub(crate) const CURRENT: &str = "current";
pub(crate) const LAYERS: &str = "layers";
const UNFINISHED: &str = "unfinished";

/// Unused toolchains that stay, so that going back to an earlier version costs nothing.
const SPARE_TOOLCHAINS: usize = 3;
/// A script may have been told a toolchain's path and not yet have opened it.
const GRACE: Duration = Duration::from_secs(2 * 60 * 60);

/// Cargo recompiles whatever is older than its sources, or than their folders, whose times an engine
/// does not keep. So sources date from 2020 and compiled files from 2100.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Dated {
    Source = 1_577_836_800,
    Compiled = 4_102_444_800,
}

/// The right to change the store. Another process that wants it waits.
#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    _lock: File,
}

/// Where Tussock keeps what it has set up.
pub fn cache_folder() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = variable("TUSSOCK_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("tussock")))
        .or_else(|| Some(env::home_dir()?.join(".cache/tussock")))
        .context("There is no home folder. Set TUSSOCK_CACHE to a folder for the toolchain")?;
    Ok(std::path::absolute(cache)?)
}

pub(crate) fn default_folder() -> Result<PathBuf> {
    Ok(cache_folder()?.join("toolchains"))
}

impl Store {
    /// Locks the store in the user's cache folder, or in `TUSSOCK_CACHE`.
    pub fn lock() -> Result<Self> {
        let folder = default_folder()?;
        Self::lock_at(&folder).with_context(|| format!("cannot use {}", folder.display()))
    }

    fn lock_at(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder.join(LAYERS))?;
        let lock = File::create(folder.join("lock"))?;
        if lock.try_lock().is_err() {
            eprintln!("Waiting for another process to finish setting up the toolchain");
            lock.lock()?;
        }
        // Whatever is here was left by a process that was killed.
        remove(&folder.join(UNFINISHED))?;
        fs::create_dir(folder.join(UNFINISHED))?;
        Ok(Self { folder: folder.to_owned(), _lock: lock })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(crate) fn layer_folder(&self, name: &str) -> PathBuf {
        self.folder.join(LAYERS).join(name)
    }

    /// Returns the layer's name, after having `fill` make it if it is not there.
    pub(crate) fn layer(
        &self,
        key: Key,
        doing: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<String> {
        let name = key.name();
        if let Some(draft) = self.begin_layer(&name, doing)? {
            fill(draft.path()).with_context(|| format!("{doing} failed"))?;
            self.finish_layer(&name, draft, Dated::Source)?;
        }
        Ok(name)
    }

    pub(crate) fn begin_layer(&self, name: &str, doing: &str) -> Result<Option<TempDir>> {
        if self.layer_folder(name).exists() {
            return Ok(None);
        }
        eprintln!("{doing}");
        Ok(Some(self.draft()?))
    }

    pub(crate) fn finish_layer(&self, name: &str, draft: TempDir, dated: Dated) -> Result<()> {
        tree::seal(draft.path(), SystemTime::UNIX_EPOCH + Duration::from_secs(dated as u64))?;
        Ok(fs::rename(draft.keep(), self.layer_folder(name))?)
    }

    /// Merges layers, the lowest first, into a toolchain's folder.
    pub(crate) fn compose(&self, id: String, layers: Vec<String>) -> Result<PathBuf> {
        let folder = self.path(&Key::new("toolchain").bytes(&id).all(&layers).name());
        if !folder.exists() {
            let draft = self.draft()?;
            let description = Description { format: FORMAT, id, layers };
            fs::write(draft.path().join(DESCRIPTION), serde_json::to_vec_pretty(&description)?)?;
            tree::seal(draft.path(), SystemTime::now())?;
            for layer in &description.layers {
                tree::overlay(&self.layer_folder(layer), &draft.path().join("root"))?;
            }
            fs::rename(draft.keep(), &folder)?;
        }
        File::open(folder.join(DESCRIPTION))?.set_modified(SystemTime::now())?;
        Ok(folder)
    }

    /// Makes `toolchain` the one that [`Toolchain::find`] falls back on, and prunes stale ones.
    pub(crate) fn make_current(&self, toolchain: &Toolchain) -> Result<()> {
        let draft = self.path(UNFINISHED).join(CURRENT);
        tree::link(toolchain.folder().file_name().context("it has a name")?, &draft)?;
        fs::rename(draft, self.path(CURRENT))?;
        self.prune(SystemTime::now() - GRACE)
    }

    /// Takes a folder's name away before its contents, so that a half-removed one is never used.
    pub(crate) fn discard(&self, folder: &Path) -> Result<()> {
        Ok(fs::rename(folder, self.draft()?.path().join("discarded"))?)
    }

    fn prune(&self, used_before: SystemTime) -> Result<()> {
        let mut toolchains = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir()
                && let Ok(description) = File::open(entry.path().join(DESCRIPTION))
            {
                toolchains.push((description.metadata()?.modified()?, description, entry.path()));
            }
        }
        toolchains.sort_by_key(|(used, ..)| std::cmp::Reverse(*used));
        let mut needed = HashSet::new();
        for (rank, (used, description, folder)) in toolchains.into_iter().enumerate() {
            if rank > SPARE_TOOLCHAINS && used < used_before && description.try_lock().is_ok() {
                self.discard(&folder)?;
            } else if let Ok(Description { layers, .. }) =
                serde_json::from_reader(io::BufReader::new(description))
            {
                needed.extend(layers);
            }
        }
        for entry in fs::read_dir(self.folder.join(LAYERS))? {
            let entry = entry?;
            if !needed.contains(entry.file_name().to_string_lossy().as_ref()) {
                self.discard(&entry.path())?;
            }
        }
        Ok(())
    }

    fn draft(&self) -> io::Result<TempDir> {
        TempDir::new_in(self.path(UNFINISHED))
    }
}

fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    fn layer_with(store: &Store, file: &str, text: &str) -> String {
        let key = Key::new("test").bytes(file).bytes(text);
        store.layer(key, "Testing", |root| Ok(fs::write(root.join(file), text)?)).unwrap()
    }

    #[test]
    fn many_who_set_up_at_once_make_a_layer_once() {
        let folder = tempfile::tempdir().unwrap();
        let made = AtomicU32::new(0);
        let set_up = || {
            let store = Store::lock_at(folder.path()).unwrap();
            let name = store.layer(Key::new("test"), "Testing", |root| {
                made.fetch_add(1, Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(50));
                Ok(fs::write(root.join("file"), "whole")?)
            });
            assert!(store.layer_folder(&name.unwrap()).join("file").exists());
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(set_up))));
        assert_eq!(made.into_inner(), 1);
    }

    #[test]
    fn a_layer_that_failed_is_made_afresh() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::lock_at(folder.path()).unwrap();
        let failure = store.layer(Key::new("test"), "Testing", |root| {
            fs::write(root.join("half"), "")?;
            anyhow::bail!("the disk is full")
        });
        assert_eq!(format!("{:#}", failure.unwrap_err()), "Testing failed: the disk is full");
        let name = store.layer(Key::new("test"), "Testing", |_| Ok(())).unwrap();
        assert_eq!(fs::read_dir(store.layer_folder(&name)).unwrap().count(), 0);
    }

    #[test]
    fn a_higher_layer_wins_and_leaves_the_lower_one_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::lock_at(folder.path()).unwrap();
        let layers = vec![layer_with(&store, "file", "low"), layer_with(&store, "file", "high")];
        let toolchain = store.compose("id".to_owned(), layers.clone()).unwrap();
        assert_eq!(fs::read(toolchain.join("root/file")).unwrap(), b"high");
        assert_eq!(fs::read(store.layer_folder(&layers[0]).join("file")).unwrap(), b"low");
    }

    #[test]
    fn pruning_keeps_what_is_recent_or_in_use_and_only_their_layers() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::lock_at(folder.path()).unwrap();
        let shared = layer_with(&store, "base", "");
        let day = |number: u64| SystemTime::UNIX_EPOCH + Duration::from_secs(number * 86_400);
        let versions = [0, 1, 2, 3, 4, 5, 6].map(|number: u64| {
            let own = layer_with(&store, "worker", &number.to_string());
            let folder = store.compose(own.clone(), vec![shared.clone(), own.clone()]).unwrap();
            let description = File::open(folder.join(DESCRIPTION)).unwrap();
            description.set_modified(day(number)).unwrap();
            (folder, store.layer_folder(&own), description)
        });
        versions[0].2.lock_shared().unwrap();
        store.prune(day(2)).unwrap();
        for (number, (toolchain, layer, _)) in versions.iter().enumerate() {
            assert_eq!((toolchain.exists(), layer.exists()), (number != 1, number != 1));
        }
        assert!(store.layer_folder(&shared).exists());
    }
}
