//! How Cargo is pointed at the toolchain, inside a sandbox or outside.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Toolchain;
use crate::offline::{CRATES, VENDOR};

/// The variables and arguments that make plain Cargo use the driver, the kernel and the offline
/// crates.
#[derive(Clone, Debug)]
pub struct CargoSetting {
    root: PathBuf,
}

impl CargoSetting {
    /// For a Cargo that runs in a sandbox, where the toolchain is the root.
    pub fn in_sandbox() -> Self {
        Self { root: PathBuf::from("/") }
    }

    /// The whole environment but for Cargo's home and target folders.
    pub fn variables(&self) -> Vec<(String, String)> {
        let paths = [
            ("PATH", "opt/tussock/bin"),
            ("RUSTC_WRAPPER", "opt/tussock/bin/tussock-rustc"),
            ("TUSSOCK_SYSROOT", "opt/tussock/sysroot"),
        ];
        paths.map(|(name, path)| (name.to_owned(), self.path(path))).into()
    }

    /// Cargo takes these on either side of its subcommand, but any `--config` behind it displaces all that are before it.
    pub fn arguments(&self) -> Vec<String> {
        let quoted = |path| toml::Value::from(self.path(path));
        let settings = [
            "net.offline=true".to_owned(),
            "env.DEFMT_LOG='trace'".to_owned(),
            "source.crates-io.replace-with='tussock'".to_owned(),
            format!("source.tussock.directory={}", quoted(VENDOR)),
            format!("patch.crates-io.tussock.path={}", quoted("opt/tussock/os/tussock")),
        ];
        settings.map(|setting| format!("--config={setting}")).into()
    }

    /// The folder of the crate that keeps the precompiled macros usable. See its `lib.rs`.
    pub fn unifying_crate(&self) -> String {
        self.path(Path::new(CRATES).join("unify"))
    }

    /// Cargo, with a subcommand and its arguments, and none of the caller's environment or Cargo settings.
    pub fn command(&self, arguments: &[String]) -> Command {
        let mut cargo = Command::new(self.path("opt/tussock/bin/cargo"));
        cargo.env_clear().envs(self.variables()).args(arguments).args(self.arguments());
        cargo.env("CARGO_HOME", self.root.with_file_name("cargo-home"));
        cargo
    }

    fn path(&self, path: impl AsRef<Path>) -> String {
        self.root.join(path).to_string_lossy().into_owned()
    }
}

impl Toolchain {
    /// For a Cargo that runs outside any sandbox, and so only on code that is trusted.
    pub fn cargo(&self) -> CargoSetting {
        CargoSetting { root: self.root() }
    }
}
