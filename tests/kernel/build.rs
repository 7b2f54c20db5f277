//! Compiles QEMU's plugin, which is a shared library and so cannot be a dependency.

use std::env::var_os;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=plugin");
    let library = Path::new(&var_os("OUT_DIR").expect("Cargo sets it")).join("libsupply.so");
    let status = Command::new(var_os("RUSTC").expect("Cargo sets it"))
        .args([
            "--edition=2024",
            "--crate-type=cdylib",
            "-O",
            "-Dwarnings",
            "plugin/supply.rs",
            "-o",
        ])
        .arg(&library)
        .status();
    assert!(status.is_ok_and(|status| status.success()), "the plugin does not compile");
    println!("cargo::rustc-env=SUPPLY_PLUGIN={}", library.display());
}
