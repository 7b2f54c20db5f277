//! Sets up the toolchain. Progress goes to standard error, and the toolchain's path to standard output.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Parser};
use tussock_toolchain::{Inputs, Store, Toolchain};

/// Sets up Tussock's toolchain in the cache folder, redoing only what has changed.
#[derive(Parser)]
enum Action {
    /// Assemble, then complete.
    Install(Places),
    /// Make the parts that need no sandbox. This may use the network.
    Assemble(Places),
    /// Compile the kernel and the offline crates in a sandbox, and send an engine the result. This needs only the
    /// cache folder.
    Complete,
    /// Write the layers that a release carries to a folder.
    Pack { folder: PathBuf },
}

#[derive(Args)]
struct Places {
    /// A conda environment made from environment.yml.
    #[arg(long)]
    environment: PathBuf,
    /// The folder that holds os/ and toolchain-images/.
    #[arg(long)]
    sources: PathBuf,
    /// A folder that `pack` has filled.
    #[arg(long)]
    packed: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Action::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            // Status 1 would tell the caller of `./dev tussock` that its input is at fault.
            ExitCode::from(2)
        }
    }
}

async fn run(action: Action) -> Result<()> {
    let store = Store::lock()?;
    if let Action::Pack { folder } = action {
        return tussock_toolchain::pack(&Toolchain::find()?, &folder);
    }
    if let Action::Install(places) | Action::Assemble(places) = &action {
        let inputs = Inputs {
            environment: std::path::absolute(&places.environment)?,
            sources: std::path::absolute(&places.sources)?,
            programs: std::env::current_exe()?.parent().context("it is in a folder")?.to_owned(),
            packed: places.packed.clone(),
        };
        tussock_toolchain::assemble(&store, &inputs)?;
    }
    if !matches!(action, Action::Assemble(_)) {
        let toolchain = tussock_builder::complete_toolchain(&store).await?;
        if matches!(action, Action::Complete) {
            tussock_sandbox::Sandbox::connect(toolchain.image()).await?;
        }
        println!("{}", toolchain.folder().display());
    }
    Ok(())
}
