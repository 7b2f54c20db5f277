//! Builds `core`, `alloc` and `compiler_builtins` through the wrapper, once for each target.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{tools, wrapper};

/// Everything that decides how a library is compiled. The toolchain keeps what it has compiled for as
/// long as this stays the same, so a change to the linker stage compiles nothing again.
pub const RECIPE: &str =
    concat!(include_str!("wrapper.rs"), include_str!("sysroot.rs"), include_str!("tools.rs"));

const MANIFEST: &str = r#"
[package]
name = "sysroot"
edition = "2024"

[lib]
path = "lib.rs"

[workspace]
"#;

/// Puts the libraries for `target` where `rustc --sysroot out` looks for them.
pub fn build(target: &str, out: &Path) -> Result<()> {
    tools::check_version("rustc".as_ref())?;
    let out = &std::path::absolute(out)?;
    if target == wrapper::CORTEX_M0 {
        describe_cortex_m0(out)?;
    }
    let work = tempfile::tempdir()?;
    fs::write(work.path().join("Cargo.toml"), MANIFEST)?;
    fs::write(work.path().join("lib.rs"), "#![no_std]\n")?;

    // The linker stage and debuggers know the standard library by this prefix, wherever it was built.
    let installed = tools::run(Command::new("rustc").args(["--print", "sysroot"]))?;
    let remap = format!("--remap-path-prefix={}/lib/rustlib/src/rust=/rust", installed.trim_end());
    let hide_work = format!("--remap-path-prefix={}=/rust", work.path().display());

    tools::run(
        Command::new("cargo")
            .current_dir(work.path())
            .args(["build", "--release", "--target", target, "--target-dir", "target"])
            .args(["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem"])
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTC_WRAPPER", env::current_exe()?.with_file_name("tussock-rustc"))
            .env("CARGO_ENCODED_RUSTFLAGS", format!("{remap}\x1f{hide_work}"))
            .env(wrapper::SYSROOT_VARIABLE, out)
            .env(wrapper::BUILDING_SYSROOT_VARIABLE, "1"),
    )?;

    let libraries = out.join("lib/rustlib").join(target).join("lib");
    if libraries.exists() {
        fs::remove_dir_all(&libraries)?;
    }
    fs::create_dir_all(&libraries)?;
    for entry in fs::read_dir(work.path().join("target").join(target).join("release/deps"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if (name.ends_with(".rlib") || name.ends_with(".rmeta")) && !name.starts_with("libsysroot")
        {
            fs::copy(entry.path(), libraries.join(&name))
                .with_context(|| format!("cannot write to {}", libraries.display()))?;
        }
    }
    Ok(())
}

/// rustc's own target has no compare-and-swap, and so no `Arc`. With this change LLVM calls the
/// kernel's `__sync_*` functions for it.
fn describe_cortex_m0(out: &Path) -> Result<()> {
    let flags = ["-Zunstable-options", "--print=target-spec-json", "--target", wrapper::CORTEX_M0];
    let description = tools::run(Command::new("rustc").env("RUSTC_BOOTSTRAP", "1").args(flags))?;
    let (without, with) = (r#""atomic-cas": false"#, r#""atomic-cas": true"#);
    ensure!(
        description.contains(without),
        "rustc describes {} without {without}",
        wrapper::CORTEX_M0
    );
    let path = wrapper::specification(out);
    fs::create_dir_all(path.parent().unwrap_or(out))?;
    Ok(fs::write(path, description.replace(without, with))?)
}
