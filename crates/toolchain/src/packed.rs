//! Layers as files, which a release carries. They take most of the time of a set-up, and are the same on any machine.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::assemble::run;
use crate::base::names;
use crate::store::Dated;
use crate::{Inputs, Store, Toolchain};

const ENDING: &str = ".tar.zst";
/// The kinds of layer whose names owe nothing to the machine.
const SOURCES: [&str; 3] = ["crates-", "sysroot-", "bpf-"];
const COMPILED: &str = "compiled-";
/// A layer has several builds of one crate, which only a long window finds alike.
const COMPRESSOR: &str = "--use-compress-program=zstd --long --threads=0";

/// Makes `folder` hold those layers of `toolchain`, and nothing else. It needs `zstd` on `PATH`.
pub fn pack(toolchain: &Toolchain, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut stale = names(folder)?;
    for layer in toolchain.image().layers {
        if !SOURCES.iter().chain([&COMPILED]).any(|kind| layer.key.starts_with(kind)) {
            continue;
        }
        let name = layer.key + ENDING;
        stale.retain(|other| *other != name);
        if !folder.join(&name).exists() {
            let draft = folder.join(format!("{name}.new"));
            run(Command::new("tar")
                .args(["--create", COMPRESSOR, "--sort=name", "--owner=0", "--group=0", "--file"])
                .arg(&draft)
                .arg("--directory")
                .arg(&layer.folder)
                .arg("."))?;
            fs::rename(draft, folder.join(name))?;
        }
    }
    for name in stale.iter().filter(|name| name.contains(ENDING)) {
        fs::remove_file(folder.join(name)).ok();
    }
    Ok(())
}

/// Adds what the store lacks. A layer that is for another compiler is never asked for, and is pruned.
pub(crate) fn unpack(store: &Store, inputs: &Inputs, folder: &Path) -> Result<()> {
    for file in names(folder)? {
        let Some(name) = file.strip_suffix(ENDING) else { continue };
        let Some(draft) = store.begin_layer(name, &format!("Unpacking {name}"))? else { continue };
        let path = folder.join(&file);
        run(Command::new("tar")
            .args(["--extract", COMPRESSOR, "--no-same-owner", "--touch", "--file"])
            .arg(&path)
            .arg("--directory")
            .arg(draft.path())
            .env("PATH", inputs.path()?))
        .with_context(|| {
            format!(
                "Cannot unpack {}. If the disk has room, fetch the release again",
                path.display()
            )
        })?;
        let dated = if name.starts_with(COMPILED) { Dated::Compiled } else { Dated::Source };
        store.finish_layer(name, draft, dated)?;
    }
    Ok(())
}
