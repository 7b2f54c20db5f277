//! Assembles the toolchain in the user's cache folder, and finds it again.
//!
//! The toolchain is a whole root file system, made of layers that are each keyed by their inputs.
//! [`assemble`] makes those that are copied or come from trusted programs, and [`complete`] adds
//! the ones that must be compiled inside a sandbox, at the paths where builds will see them.

mod assemble;
mod base;
mod bpf;
mod cargo;
mod complete;
mod key;
mod language;
mod offline;
mod packed;
mod store;
mod tree;
mod twin;
mod vendor;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
pub use assemble::{Inputs, assemble};
pub use bpf::{BPF_FLAGS, BPF_SYSROOT};
pub use cargo::CargoSetting;
pub use complete::{Precompile, complete};
pub use language::{ANALYZER, RUST_SOURCES, RUST_SYSROOT};
pub use offline::{OfferedCrate, OfflineCrates};
pub use packed::pack;
use serde::{Deserialize, Serialize};
pub use store::{Store, cache_folder};
use tussock_sandbox::{Image, Layer};

/// The worker that runs Cargo, as a sandbox sees it.
pub const BUILD_WORKER: &str = "/opt/tussock/bin/tussock-build-worker";
/// The worker that runs an emulator, as a sandbox sees it.
pub const BOARD_WORKER: &str = "/opt/tussock/bin/tussock-board-worker";
/// A Cargo target folder with the kernel and the offline crates, as a sandbox sees it.
pub const PRECOMPILED: &str = "/opt/tussock/precompiled";

/// The version of the folder's layout and of the way that layers are made. It is in every key.
const FORMAT: u32 = 1;
const DESCRIPTION: &str = "toolchain.json";

/// A toolchain on disk. It is not pruned while this, or a clone, exists.
#[derive(Clone, Debug)]
pub struct Toolchain(Arc<Opened>);

#[derive(Debug)]
struct Opened {
    folder: PathBuf,
    description: Description,
    crates: OfflineCrates,
    _in_use: File,
}

#[derive(Debug, Serialize, Deserialize)]
struct Description {
    format: u32,
    id: String,
    layers: Vec<String>,
}

impl Toolchain {
    /// The toolchain that `TUSSOCK_TOOLCHAIN` names, or else the one that was set up last.
    pub fn find() -> Result<Self> {
        let folder = match env::var_os("TUSSOCK_TOOLCHAIN").filter(|folder| !folder.is_empty()) {
            Some(folder) => PathBuf::from(folder),
            None => store::default_folder()?.join(store::CURRENT),
        };
        Self::open(&folder).with_context(|| {
            format!("There is no toolchain at {}. Unset TUSSOCK_TOOLCHAIN, or in a checkout run `./dev setup`", folder.display())
        })
    }

    fn open(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize()?;
        let in_use = File::open(folder.join(DESCRIPTION))?;
        in_use.lock_shared()?;
        let description: Description =
            serde_json::from_slice(&fs::read(folder.join(DESCRIPTION))?)?;
        ensure!(description.format == FORMAT, "it is for another version of Tussock");
        let crates = OfflineCrates::read(&folder.join("root"))?;
        Ok(Self(Arc::new(Opened { folder, description, crates, _in_use: in_use })))
    }

    /// Changes whenever the same project could build differently.
    pub fn id(&self) -> &str {
        &self.0.description.id
    }

    /// The folder, as `TUSSOCK_TOOLCHAIN` would name it.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// What a sandbox runs.
    pub fn image(&self) -> Image {
        let layers = self.0.folder.with_file_name(store::LAYERS);
        let layer = |name: &String| Layer { key: name.clone(), folder: layers.join(name) };
        Image { root: self.root(), layers: self.0.description.layers.iter().map(layer).collect() }
    }

    /// The crates that projects can use.
    pub fn crates(&self) -> &OfflineCrates {
        &self.0.crates
    }

    /// Whether it has [`ANALYZER`].
    pub fn has_analyzer(&self) -> bool {
        self.root().join(&ANALYZER[1..]).exists()
    }

    /// The version and the description of the vendored crate that meets a requirement.
    pub fn describe_crate(&self, name: &str, requirement: &str) -> Option<(String, String)> {
        self.crates().describe(&self.root(), name, requirement)
    }

    /// The archive of a target's arithmetic and memory routines, as a sandbox sees it.
    pub fn builtins(&self, target: &str) -> Option<String> {
        let folder = format!("opt/tussock/sysroot/lib/rustlib/{target}/lib");
        let names = fs::read_dir(self.root().join(&folder))
            .ok()?
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut archives = names
            .filter(|name| name.starts_with("libcompiler_builtins") && name.ends_with(".rlib"));
        Some(format!("/{folder}/{}", archives.next()?))
    }

    /// A folder for what has been built with any toolchain of this cache. It may not be writable.
    pub fn built_folder(&self) -> PathBuf {
        self.0.folder.with_file_name("built")
    }

    fn root(&self) -> PathBuf {
        self.0.folder.join("root")
    }
}
