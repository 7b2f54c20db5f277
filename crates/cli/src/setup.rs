//! First use. An installed command unpacks its own sources, and has `scripts/first-use.sh` set up what is missing and
//! start it again.

use std::convert::Infallible;
use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::failure::Failure;
use crate::output;

const SOURCES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sources.tar"));
/// Whoever names a toolchain, as `./dev` does, has seen to everything else too.
const NAMED: &str = "TUSSOCK_TOOLCHAIN";
const DONE: &str = "TUSSOCK_IS_SET_UP";

#[derive(clap::Args)]
pub struct Arguments {
    /// Make only the layers that need no sandbox, as in the build of an image
    #[arg(long, hide = true)]
    layers: bool,
}

impl Arguments {
    pub fn needs(&self) -> Vec<Need> {
        if self.layers { vec![Need::Layers] } else { vec![Need::Toolchain, Need::Web] }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Need {
    Postgres,
    Layers,
    Toolchain,
    Web,
}

pub fn run() -> Result<(), Failure> {
    output::note("Tussock is set up.");
    Ok(())
}

/// Returns only if there is nothing to do, or if it fails.
pub fn provide(needs: &[Need]) -> Result<(), Failure> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if needs.is_empty() || is_set(NAMED) || is_set(DONE) {
        return Ok(());
    }
    let Err(error) = start_again(needs);
    Err(Failure::ours(error))
}

fn start_again(needs: &[Need]) -> Result<Infallible> {
    let cache = tussock_toolchain::cache_folder()?;
    let sources = unpack(&cache.join("sources")).with_context(|| {
        format!("Cannot write in {}. Name another folder in TUSSOCK_CACHE", cache.display())
    })?;
    let needs = Vec::from_iter(needs.iter().map(|need| format!("{need:?}").to_lowercase()));
    let mut script = Command::new("bash");
    script.arg(sources.join("scripts/first-use.sh")).arg(needs.join(" "));
    script.arg(env::current_exe()?).args(env::args_os().skip(1));
    Err(script.env("TUSSOCK_CACHE", cache).env(DONE, "1").exec())
        .context("Cannot start bash, which the set-up needs")
}

/// The folder has its name only once it is whole.
fn unpack(parent: &Path) -> Result<PathBuf> {
    let folder = parent.join(env!("SOURCES_HASH"));
    if !folder.exists() {
        std::fs::create_dir_all(parent)?;
        let draft = tempfile::tempdir_in(parent)?;
        tar::Archive::new(SOURCES).unpack(draft.path())?;
        // Another process may have been quicker.
        std::fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder)
}
