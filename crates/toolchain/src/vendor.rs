//! The sources of the offline crates, and of the crates that the kernel uses.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::assemble::run;
use crate::key::Key;
use crate::offline::{CRATES, VENDOR};
use crate::{Inputs, Store, tree};

#[derive(Deserialize)]
struct LockFile {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    /// Absent for a package that is in the checkout.
    checksum: Option<String>,
    /// Each is a name, and then a version if the name alone is ambiguous.
    #[serde(default)]
    dependencies: Vec<String>,
}

pub(crate) fn layer(store: &Store, inputs: &Inputs) -> Result<String> {
    let offline = inputs.sources.join("toolchain-images/crates");
    let kernel = inputs.sources.join("os");
    let mut wanted = needed_by("offline-crates", &read_lock(&offline)?, &BTreeSet::new());
    wanted.extend(needed_by("tussock", &read_lock(&kernel)?, &test_only(&kernel)?));

    let key = Key::new("crates").sources(&offline)?.all(&wanted);
    store.layer(key, "Fetching the offline crates", |root| {
        tree::copy_sources(&offline, &root.join(CRATES))?;
        let mut cargo = Command::new(inputs.environment.join("bin/cargo"));
        cargo.args(["vendor", "--locked", "--versioned-dirs", "--respect-source-config"]);
        cargo.arg("--sync").arg(kernel.join("Cargo.toml")).arg(root.join(VENDOR));
        run(cargo.current_dir(&offline).env("PATH", inputs.path()?))?;
        // Cargo reads every vendored manifest at the start of every build.
        for entry in fs::read_dir(root.join(VENDOR))? {
            let entry = entry?;
            if !wanted.contains(entry.file_name().to_string_lossy().as_ref()) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    })
}

fn read_lock(folder: &Path) -> Result<Vec<Package>> {
    let path = folder.join("Cargo.lock");
    let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(toml::from_slice::<LockFile>(&text)?.package)
}

/// Pairs of a package and a dependency that only its tests have. A lock file does not tell.
fn test_only(workspace: &Path) -> Result<BTreeSet<(String, String)>> {
    let mut pairs = BTreeSet::new();
    for path in tree::sources(workspace)?.iter().filter(|path| path.ends_with("Cargo.toml")) {
        let manifest: toml::Value = toml::from_slice(&fs::read(workspace.join(path))?)?;
        let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
        let targets = manifest.get("target").and_then(toml::Value::as_table);
        let sections = || targets.into_iter().flat_map(|all| all.values()).chain([&manifest]);
        let named = |kind| {
            let tables = sections().filter_map(move |section| section.get(kind)?.as_table());
            tables.flat_map(toml::Table::keys)
        };
        for dependency in named("dev-dependencies") {
            if !named("dependencies").chain(named("build-dependencies")).any(|it| it == dependency)
            {
                pairs.extend(name.map(|name| (name.to_owned(), dependency.clone())));
            }
        }
    }
    Ok(pairs)
}

/// The registry packages that `root` leads to, each as `NAME-VERSION`.
fn needed_by(root: &str, lock: &[Package], skip: &BTreeSet<(String, String)>) -> BTreeSet<String> {
    let (mut seen, mut needed) = (BTreeSet::new(), BTreeSet::new());
    let mut queue = vec![root];
    while let Some(reference) = queue.pop() {
        let mut words = reference.split(' ');
        let (name, version) = (words.next(), words.next());
        let matches = |package: &&Package| {
            name == Some(&package.name) && version.is_none_or(|it| it == package.version)
        };
        let Some(package) = lock.iter().find(matches).filter(|_| seen.insert(reference)) else {
            continue;
        };
        if package.checksum.is_some() {
            needed.insert(format!("{}-{}", package.name, package.version));
        }
        queue.extend(package.dependencies.iter().map(String::as_str).filter(|dependency| {
            let name = dependency.split(' ').next().unwrap_or_default();
            !skip.contains(&(package.name.clone(), name.to_owned()))
        }));
    }
    needed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_the_kernels_tests_use_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let manifest = "package.name = 'tussock'\ndependencies = { defmt = '1' }\n\
                        dev-dependencies = { defmt = '1', proptest = '1' }";
        let lock = "package = [
            { name = 'tussock', version = '0.1.0', dependencies = ['defmt', 'proptest'] },
            { name = 'defmt', version = '1.0.0', checksum = '', dependencies = ['flags 1.0.0'] },
            { name = 'proptest', version = '1.0.0', checksum = '', dependencies = ['flags 2.0.0'] },
            { name = 'flags', version = '2.0.0', checksum = '' },
            { name = 'flags', version = '1.0.0', checksum = '' },
        ]";
        fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.path().join("Cargo.lock"), lock).unwrap();
        let (lock, skip) = (read_lock(folder.path()).unwrap(), test_only(folder.path()).unwrap());
        assert!(needed_by("tussock", &lock, &skip).iter().eq(["defmt-1.0.0", "flags-1.0.0"]));
    }
}
