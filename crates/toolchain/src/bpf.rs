//! The layer with `core` for eBPF handlers in Rust.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::assemble::run;
use crate::key::Key;
use crate::{Inputs, Store, tree};

/// Where it is, as a sandbox sees it.
pub const BPF_SYSROOT: &str = "/opt/tussock/bpf";
/// What a handler and its `core` must both be compiled with. A panic is then a trap, and formats nothing.
pub const BPF_FLAGS: [&str; 3] =
    ["--target=bpfel-unknown-none", "-Zunstable-options", "-Cpanic=immediate-abort"];
const TARGET: &str = "bpfel-unknown-none";
const MANIFEST: &str =
    "[package]\nname = 'sysroot'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n";

pub(crate) fn layer(store: &Store, inputs: &Inputs, compiler: &str) -> Result<String> {
    let flags = [&BPF_FLAGS[1..], &["-Cdebuginfo=1", "-Cembed-bitcode=yes"]].concat();
    store.layer(Key::new("bpf").bytes(compiler).all(&flags), "Compiling core for eBPF", |root| {
        let work = root.join("work");
        fs::create_dir_all(&work)?;
        fs::write(work.join("Cargo.toml"), MANIFEST)?;
        fs::write(work.join("lib.rs"), "#![no_std]\n")?;
        let hide = format!(
            "--remap-path-prefix={}/lib/rustlib/src/rust=/rust",
            inputs.environment.display()
        );
        run(Command::new("cargo")
            .current_dir(&work)
            .args([
                "build",
                "--release",
                "--target",
                TARGET,
                "--target-dir",
                "target",
                "-Zbuild-std=core",
            ])
            .env("PATH", inputs.path()?)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_ENCODED_RUSTFLAGS", [&flags[..], &[&hide]].concat().join("\x1f")))?;
        let libraries = root.join(&BPF_SYSROOT[1..]).join("lib/rustlib").join(TARGET).join("lib");
        for entry in fs::read_dir(work.join("target").join(TARGET).join("release/deps"))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("libco") && name.ends_with(".rlib") {
                tree::copy(&entry.path(), &libraries.join(name))?;
            }
        }
        Ok(fs::remove_dir_all(work)?)
    })
}
