//! A whole installation in one zip file: a description, `pg_dump`'s archive, and the firmware that builds refer to.

mod restoring;
mod saving;

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

pub use self::restoring::restore;
pub use self::saving::back_up;

const FORMAT: u32 = 1;
const DESCRIPTION: &str = "tussock-backup.json";
const DATABASE: &str = "database.dump";
const FIRMWARE: &str = "firmware/";

/// What a backup holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub projects: u64,
    pub firmware_files: u64,
    /// Those that builds refer to, but that the store had lost.
    pub lost_files: u64,
    /// Without it, restoring takes the installation's `TUSSOCK_SECRET_KEY`.
    pub has_secret_key: bool,
}

#[derive(Serialize, Deserialize)]
struct Description {
    format: u32,
    /// Tussock's, for people.
    version: String,
    /// The last that the database had.
    migration: i64,
    /// As the database has it, in hexadecimal. With it, a wrong secret key is found before anything changes.
    sealed_key: Option<String>,
    secret_key: Option<String>,
    contents: Contents,
}

/// Runs one of Postgres's clients, whose complaint is the error if it fails.
async fn run(command: &mut Command) -> Result<()> {
    let name = command.as_std().get_program().to_string_lossy().into_owned();
    let child =
        command.stderr(Stdio::piped()).spawn().with_context(|| format!("Cannot run {name}"))?;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
