//! `tussock cargo`: the toolchain's own Cargo, on a project as the builder would stage it.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{fs, path};

use tussock_project::Files;
use tussock_toolchain::Toolchain;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The board, in place of the one in Tussock.toml
    #[arg(long)]
    board: Option<String>,
    /// More arguments for `cargo build`, such as --verbose or --timings
    #[arg(last = true)]
    more: Vec<String>,
}

pub fn run(Arguments { dir, board, more }: Arguments) -> Result<(), Failure> {
    let files = Files::read_folder(&dir).map_err(Failure::input)?;
    let toolchain = Toolchain::find().map_err(Failure::ours)?;
    let target = path::absolute(dir.join("target/cargo")).map_err(Failure::ours)?;
    let staged = target.join("staged");
    // A file that has left the project, such as a build script, must leave the copy too.
    if let Err(error) = fs::remove_dir_all(&staged)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(Failure::Ours(format!("Cannot clear {}: {error}.", staged.display())));
    }
    let mut cargo = tussock_builder::stage(&files, board.as_deref(), &toolchain, &staged)
        .map_err(|error| Failure::from(error.to_failure()))?;
    let status = cargo.arg("--target-dir").arg(&target).args(more).status();
    let status = status.map_err(|error| Failure::Ours(format!("Cannot start Cargo: {error}.")))?;
    if !status.success() {
        return Err(Failure::input("Cargo could not build the project. Its reasons are above."));
    }
    output::note(&format!("Cargo's output is in {}", target.display()));
    Ok(())
}
