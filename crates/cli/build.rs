//! Packs the sources of the toolchain and the web app into the command, which sets those up on its first use.

use std::path::PathBuf;
use std::{env, fs, io};

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

const SOURCES: &str = ".npmrc Cargo.lock Cargo.toml crates docs/tutorial.md environment.yml flasher-agent os \
    package-lock.json package.json scripts server templates toolchain-images tsconfig.json web";
/// Cargo wants every member of the workspace to be there, though these are never built. Their sources are left empty.
const TESTS: [&str; 3] = ["tests/kernel", "tests/probe", "tests/system"];
const MADE: [&str; 5] = ["target", "node_modules", "dist", "pkg", ".sqlx"];

fn main() -> io::Result<()> {
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    env::set_current_dir("../..")?;
    let mut archive = tar::Builder::new(Vec::new());
    archive.mode(tar::HeaderMode::Deterministic);
    let manifests = TESTS.map(|package| format!("{package}/Cargo.toml"));
    for source in SOURCES.split(' ').chain(manifests.iter().map(String::as_str)) {
        for entry in WalkDir::new(source).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            let path = entry?.into_path();
            if path.is_file() {
                println!("cargo::rerun-if-changed=../../{}", path.display());
                archive.append_path(path)?;
            }
        }
    }
    for package in TESTS {
        for entry in WalkDir::new(package).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs")
                && !path.starts_with(format!("{package}/programs"))
            {
                let mut header = tar::Header::new_gnu();
                header.set_size(0);
                header.set_mode(0o644);
                archive.append_data(&mut header, path, io::empty())?;
            }
        }
    }
    let archive = archive.into_inner()?;
    println!("cargo::rustc-env=SOURCES_HASH={:.16x}", Sha256::digest(&archive));
    fs::write(output.join("sources.tar"), archive)
}

/// All of `os/` is a layer of the toolchain, whose name would change without its tests.
fn is_wanted(entry: &DirEntry) -> bool {
    let is_test =
        entry.file_name() == "tests" && entry.path().with_file_name("Cargo.toml").exists();
    !MADE.iter().any(|name| entry.file_name() == *name)
        && (!is_test || entry.path().starts_with("os"))
}
