//! The `RUSTC_WRAPPER` of Tussock's toolchain.

use std::env;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let rustc = env::args_os().nth(1).context("usage: tussock-rustc RUSTC ARGUMENTS…")?;
    let mut command = tussock_driver::wrapper::command(rustc, env::args().skip(2).collect())?;
    Err(command.exec()).context("cannot start rustc")
}
