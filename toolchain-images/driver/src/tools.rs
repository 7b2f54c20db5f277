//! The pinned rustc, and the LLVM tools that ship with it.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

/// The only Rust that the driver accepts: it depends on unstable flags and on the text that LLVM prints.
pub const RUST_VERSION: &str = "1.96.0";

/// How the wrapper tells the linker stage where the LLVM tools are.
pub const FOLDER_VARIABLE: &str = "TUSSOCK_LLVM_TOOLS";

/// Runs a command to its end and gives its standard output. Its messages are the error if it fails.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    if !output.status.success() {
        bail!("{program} failed ({})\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Refuses any compiler but the pinned one.
pub fn check_version(rustc: &OsStr) -> Result<()> {
    check_banner(&run(Command::new(rustc).arg("--version"))?)
}

fn check_banner(banner: &str) -> Result<()> {
    ensure!(
        banner.split(' ').nth(1) == Some(RUST_VERSION),
        "the driver works only with Rust {RUST_VERSION}, and this is {}. Use Tussock's toolchain.",
        banner.trim()
    );
    Ok(())
}

/// The folder that holds that compiler's `rust-lld`, `llc`, `opt` and `llvm-dis`.
pub fn folder(rustc: &OsStr) -> Result<PathBuf> {
    let sysroot = run(Command::new(rustc).args(["--print", "sysroot"]))?;
    fs::read_dir(PathBuf::from(sysroot.trim_end()).join("lib/rustlib"))?
        .filter_map(|entry| Some(entry.ok()?.path().join("bin")))
        .find(|folder| folder.join("llc").exists())
        .context("this Rust has no LLVM tools. Use Tussock's toolchain.")
}

/// A command for one of the LLVM tools.
pub fn llvm(tool: &str) -> Result<Command> {
    let folder =
        env::var_os(FOLDER_VARIABLE).context("tussock-ld runs only under tussock-rustc")?;
    Ok(Command::new(PathBuf::from(folder).join(tool)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_other_compiler_is_refused_by_name() {
        assert!(check_banner("rustc 1.96.0 (abc 2026-05-25)\n").is_ok());
        for other in ["rustc 1.95.0 (abc)", "rustc 1.96.0-nightly (abc)", "rustc 1.96.1 (abc)"] {
            let message = check_banner(other).unwrap_err().to_string();
            assert!(message.contains(other) && message.contains(RUST_VERSION));
        }
    }
}
