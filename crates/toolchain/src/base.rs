//! The layers that are copied from the machine: Rust with a host linker, Clang, and the emulators.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use tussock_sandbox::install_libraries;

use crate::key::Key;
use crate::{Store, tree};

pub(crate) const RUST: &str = "opt/tussock/rust";
const CLANG: &str = "opt/tussock/clang";
const CLANG_VERSION: &str = "22";
const HOST: &str = "x86_64-unknown-linux-gnu";
const GCC: &str = "x86_64-conda-linux-gnu";

/// Names the compiler alone, and so is the same on every machine that has those packages.
pub(crate) fn compiler(prefix: &Path) -> Result<String> {
    let packages = names(&prefix.join("conda-meta")).context("this is not a conda environment")?;
    let own = ["rust-1", "rust-std-x86", "gcc_impl", "sysroot"];
    let packages = packages.iter().filter(|name| own.iter().any(|of| name.starts_with(of)));
    Ok(Key::new("compiler").all(packages).name())
}

pub(crate) fn rust(store: &Store, prefix: &Path, compiler: &str) -> Result<String> {
    // The C library comes from the machine, and this is its loader.
    let loader = Path::new("/lib64/ld-linux-x86-64.so.2");
    let key = Key::new("rust").bytes(compiler).installed_file(loader)?;
    store.layer(key, "Copying Rust into the toolchain", |root| {
        let copier = Copier { prefix, root };
        copier.rust()?;
        copier.linker()?;
        copier.settle_libraries()
    })
}

/// Copies from the conda environment, keeping its layout, by which its programs find their parts.
struct Copier<'a> {
    prefix: &'a Path,
    root: &'a Path,
}

impl Copier<'_> {
    fn rust(&self) -> Result<()> {
        for name in ["cargo", "rustc"] {
            self.program(&format!("bin/{name}"))?;
            self.put_on_path(name, name)?;
        }
        let host = format!("lib/rustlib/{HOST}");
        self.files(&format!("{host}/bin"), |name| !name.starts_with("wasm-"))?;
        self.files(&format!("{host}/bin/gcc-ld"), |name| name == "ld.lld")?;
        self.files(&format!("{host}/lib"), |name| {
            name.ends_with(".rlib") || name.ends_with(".rmeta")
        })?;
        // The LLVM tools have their own copy of the compiler's largest library.
        for name in names(&self.prefix.join(&host).join("lib"))? {
            if name.starts_with("libLLVM.so") {
                let at = self.root.join(RUST).join(&host).join("lib").join(&name);
                tree::link(format!("../../../{name}"), &at)?;
            }
        }
        Ok(())
    }

    /// Only what links build scripts and macros. There is no C compiler behind this `cc`.
    fn linker(&self) -> Result<()> {
        self.program(&format!("bin/{GCC}-gcc"))?;
        self.put_on_path("cc", &format!("{GCC}-gcc"))?;
        for version in names(&self.prefix.join("lib/gcc").join(GCC))? {
            self.files(&format!("lib/gcc/{GCC}/{version}"), |name| {
                name.starts_with("crt") || name.starts_with("libgcc")
            })?;
            self.files(&format!("libexec/gcc/{GCC}/{version}"), |name| {
                ["collect2", "lto-wrapper", "liblto_plugin.so"].contains(&name)
            })?;
        }
        self.files(&format!("{GCC}/sysroot/lib64"), |_| true)?;
        self.files(&format!("{GCC}/sysroot/usr/lib64"), |name| {
            name != "libc.a" && !name.starts_with("libm-")
        })?;
        for folder in ["sysroot", "sysroot/usr"] {
            tree::link("lib64", &self.root.join(RUST).join(GCC).join(folder).join("lib"))?;
        }
        Ok(())
    }

    /// Moves the environment's own libraries to where its programs look first, which makes the
    /// toolchain work outside a sandbox too.
    fn settle_libraries(&self) -> Result<()> {
        let system = self.root.join("usr/lib");
        for name in names(&system)? {
            if self.prefix.join("lib").join(&name).exists() {
                fs::rename(system.join(&name), self.root.join(RUST).join("lib").join(&name))?;
                tree::link(format!("../../{RUST}/lib/{name}"), &system.join(&name))?;
            }
        }
        Ok(())
    }

    fn program(&self, path: &str) -> Result<()> {
        tree::copy(&self.prefix.join(path), &self.root.join(RUST).join(path))?;
        Ok(install_libraries(self.root, &self.prefix.join(path))?)
    }

    fn put_on_path(&self, name: &str, program: &str) -> Result<()> {
        tree::link(format!("../rust/bin/{program}"), &self.root.join("opt/tussock/bin").join(name))
    }

    fn files(&self, folder: &str, wanted: impl Fn(&str) -> bool) -> Result<()> {
        for name in names(&self.prefix.join(folder))? {
            let source = self.prefix.join(folder).join(&name);
            if source.is_file() && wanted(&name) {
                tree::copy(&source, &self.root.join(RUST).join(folder).join(name))?;
            }
        }
        Ok(())
    }
}

/// The compiler of tasks in C, with only the headers that need no C library. It links with Rust's lld.
pub(crate) fn clang(store: &Store, prefix: &Path, rust: &str) -> Result<String> {
    let program = prefix.join(format!("bin/clang-{CLANG_VERSION}"));
    let key = Key::new("clang").bytes(rust).installed_file(&program)?;
    store.layer(key, "Copying Clang into the toolchain", |root| {
        let (own, system) = (root.join(CLANG), root.join("usr/lib"));
        tree::copy(&program, &own.join("bin/clang"))?;
        tree::link("../clang/bin/clang", &root.join("opt/tussock/bin/clang"))?;
        tree::link(format!("../../rust/lib/rustlib/{HOST}/bin/rust-lld"), &own.join("bin/ld.lld"))?;
        let headers = format!("lib/clang/{CLANG_VERSION}/include");
        for name in names(&prefix.join(&headers))? {
            if ["std", "__std", "float.h", "__float", "limits.h", "iso646.h"]
                .iter()
                .any(|of| name.starts_with(of))
            {
                tree::copy(&prefix.join(&headers).join(&name), &own.join(&headers).join(&name))?;
            }
        }
        install_libraries(root, &program)?;
        for name in
            names(&system)?.into_iter().filter(|name| prefix.join("lib").join(name).exists())
        {
            fs::rename(system.join(&name), own.join("lib").join(&name))?;
        }
        remove_shared(store, root, rust)
    })
}

/// Takes out of a layer what a lower one has.
pub(crate) fn remove_shared(store: &Store, root: &Path, lower: &str) -> Result<()> {
    for file in tree::sources(root)?.into_iter().chain([PathBuf::from("usr/lib64")]) {
        if store.layer_folder(lower).join(&file).exists() {
            fs::remove_file(root.join(file))?;
        }
    }
    Ok(())
}

pub(crate) fn emulators(store: &Store, rust: &str) -> Result<String> {
    let boards = tussock_board_spec::all().iter();
    let mut wanted: Vec<_> = boards.filter_map(|it| Some(&it.emulator.as_ref()?.program)).collect();
    wanted.sort();
    wanted.dedup();
    let mut key = Key::new("emulators").bytes(rust);
    for name in &wanted {
        key = key.bytes(name).installed_file(&find_program(name)?)?;
    }
    store.layer(key, "Copying the emulators into the toolchain", |root| {
        for name in wanted {
            let program = find_program(name)?;
            tree::copy(&program, &root.join("opt/tussock/bin").join(name))?;
            install_libraries(root, &program)?;
        }
        remove_shared(store, root, rust)
    })
}

fn find_program(name: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
    found.with_context(|| format!("{name} is not on PATH. Install QEMU"))
}

pub(crate) fn names(folder: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()));
    let mut names = Vec::new();
    for entry in entries? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}
