//! Which crates a toolchain has.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub(crate) const CRATES: &str = "opt/tussock/crates";
pub(crate) const VENDOR: &str = "opt/tussock/vendor";

/// The crates that a project can depend on, besides `tussock`.
#[derive(Clone, Debug)]
pub struct OfflineCrates {
    /// Those that were chosen for projects.
    pub offered: Vec<OfferedCrate>,
    /// For some boards, the line of `[dependencies]` for a HAL that is compiled ahead.
    pub hals: BTreeMap<String, String>,
    /// The name and version of those, and of all that they and the kernel use.
    pub vendored: Vec<(String, String)>,
}

/// A crate that was chosen for projects, and is compiled ahead.
#[derive(Clone, Debug)]
pub struct OfferedCrate {
    /// Its name in the registry.
    pub name: String,
    /// A line for `[dependencies]` that is known to work.
    pub declaration: String,
}

impl OfflineCrates {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        let manifest: toml::Table =
            toml::from_slice(&fs::read(root.join(CRATES).join("Cargo.toml"))?)?;
        let dependencies = manifest.get("dependencies").and_then(toml::Value::as_table);
        let offered = dependencies.context("no crates are listed")?.iter().map(|(key, value)| {
            let name = value.get("package").and_then(toml::Value::as_str).unwrap_or(key);
            OfferedCrate { name: name.to_owned(), declaration: format!("{key} = {value}") }
        });
        let mut vendored = Vec::new();
        for entry in fs::read_dir(root.join(VENDOR))? {
            let folder = entry?.file_name().to_string_lossy().into_owned();
            // A name has no dot, so the version starts after the last hyphen before the first one.
            let split = folder.find('.').and_then(|dot| folder[..dot].rfind('-'));
            let split = split.with_context(|| format!("{folder} has no version"))?;
            vendored.push((folder[..split].to_owned(), folder[split + 1..].to_owned()));
        }
        vendored.sort();
        let hals = manifest
            .get("package")
            .and_then(|package| package.get("metadata")?.get("hals"))
            .cloned();
        Ok(Self {
            offered: offered.collect(),
            hals: hals.map(toml::Value::try_into).transpose()?.unwrap_or_default(),
            vendored,
        })
    }
}
