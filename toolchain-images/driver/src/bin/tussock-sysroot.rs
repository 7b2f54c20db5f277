//! Builds the standard library for a board's target.

use std::env;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--target", target, "--out", out] => {
            tussock_driver::sysroot::build(target, Path::new(out))
        }
        ["--recipe"] => Ok(io::stdout().write_all(tussock_driver::sysroot::RECIPE.as_bytes())?),
        _ => bail!("usage: tussock-sysroot --target TRIPLE --out DIR, or --recipe"),
    }
}
