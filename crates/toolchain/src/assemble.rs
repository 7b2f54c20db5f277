//! The layers that need no sandbox to make.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::key::Key;
use crate::{BOARD_WORKER, BUILD_WORKER, Store, base, bpf, language, packed, tree, twin, vendor};

/// The file in the store that passes [`Parts`] on to [`complete`](crate::complete).
pub(crate) const PARTS: &str = "parts.json";

/// What a toolchain is made from. None of it is needed afterwards.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// A conda environment made from `environment.yml`.
    pub environment: PathBuf,
    /// A folder with `os/` and `toolchain-images/crates/`: a checkout, or an unpacked release.
    pub sources: PathBuf,
    /// A folder with the driver, the workers and the sandbox's first process.
    pub programs: PathBuf,
    /// A folder with layers that were [packed](crate::pack) elsewhere, and so need not be made.
    pub packed: Option<PathBuf>,
}

impl Inputs {
    pub(crate) fn path(&self) -> Result<OsString> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders =
            [self.environment.join("bin")].into_iter().chain(env::split_paths(&inherited));
        Ok(env::join_paths(folders)?)
    }
}

/// The names of the layers that [`assemble`] made.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub rust: String,
    pub emulators: String,
    pub twin: [String; 2],
    pub clang: String,
    pub bpf: String,
    pub language: String,
    pub sysroots: Vec<String>,
    pub crates: String,
    pub driver: String,
    pub kernel: String,
    pub workers: String,
    /// The part of `workers` that can change what a build gives.
    pub build_worker: String,
}

/// Makes the layers that are missing, saying so on standard error. This may use the network.
pub fn assemble(store: &Store, inputs: &Inputs) -> Result<()> {
    let program = |name: &str| inputs.programs.join(name.rsplit('/').next().unwrap_or(name));
    inputs.packed.iter().try_for_each(|folder| packed::unpack(store, inputs, folder))?;
    let compiler = base::compiler(&inputs.environment)?;
    let rust = base::rust(store, &inputs.environment, &compiler)?;
    let emulators = base::emulators(store, &rust)?;
    let clang = base::clang(store, &inputs.environment, &rust)?;

    let twin = twin::layers(store, inputs, &rust)?;
    let bpf = bpf::layer(store, inputs, &compiler)?;
    let language = language::layer(store, inputs, [&rust, &emulators])?;
    let targets: BTreeSet<_> = tussock_board_spec::all().iter().map(|it| &it.target).collect();
    let recipe = Command::new(program("tussock-sysroot")).arg("--recipe").output()?;
    ensure!(recipe.status.success(), "tussock-sysroot gave no recipe");
    let sysroot = |target: &str| {
        let key = Key::new("sysroot").bytes(&compiler).bytes(target).bytes(&recipe.stdout);
        store.layer(key, &format!("Compiling core and alloc for {target}"), |root| {
            let mut command = Command::new(program("tussock-sysroot"));
            command.args(["--target", target, "--out"]).arg(root.join("opt/tussock/sysroot"));
            run(command.env("PATH", inputs.path()?))
        })
    };
    // Compiling `core` keeps only one processor busy.
    let mut sysroots = Vec::new();
    for pair in Vec::from_iter(targets).chunks(2) {
        let made: Result<Vec<String>> = thread::scope(|scope| {
            let jobs: Vec<_> = pair.iter().map(|target| scope.spawn(|| sysroot(target))).collect();
            jobs.into_iter().map(|job| job.join().expect("making a layer does not panic")).collect()
        });
        sysroots.extend(made?);
    }
    let crates = vendor::layer(store, inputs)?;

    let install = |root: &Path, names: &[&str]| {
        names.iter().try_for_each(|name| {
            let source = program(name);
            let name = source.file_name().context("it has a name")?;
            tree::copy(&source, &root.join("opt/tussock/bin").join(name))
        })
    };
    let key_of = |kind, names: &[&str]| {
        names.iter().try_fold(Key::new(kind), |key, name| key.file(&program(name)))
    };
    let names = ["tussock-rustc", "tussock-ld"];
    let driver = store
        .layer(key_of("driver", &names)?, "Installing the driver", |root| install(root, &names))?;

    let sources = inputs.sources.join("os");
    let kernel =
        store.layer(Key::new("kernel").sources(&sources)?, "Copying the kernel", |root| {
            tree::copy_sources(&sources, &root.join("opt/tussock/os"))
        })?;

    let build_worker = key_of("worker", &[BUILD_WORKER])?.name();
    let key = key_of("workers", &[BOARD_WORKER, "tussock-sandbox-init"])?.bytes(&build_worker);
    let workers = store.layer(key, "Installing the workers", |root| {
        install(root, &[BUILD_WORKER, BOARD_WORKER])?;
        Ok(tussock_sandbox::install_init(root, &program("tussock-sandbox-init"))?)
    })?;

    let parts = Parts {
        rust,
        emulators,
        twin,
        clang,
        bpf,
        language,
        sysroots,
        crates,
        driver,
        kernel,
        workers,
        build_worker,
    };
    Ok(fs::write(store.path(PARTS), serde_json::to_vec_pretty(&parts)?)?)
}

/// Runs a program, whose messages are the error if it fails.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    ensure!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    Ok(())
}
