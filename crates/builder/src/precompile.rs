//! Compiles the offline crates and the kernel ahead, just as builds will ask for them.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use tussock_board_spec::Board;
use tussock_project::{Files, MANIFEST, ProjectPath};
use tussock_sandbox::{Limits, Sandbox};
use tussock_toolchain::{CargoSetting, Precompile, Store, Toolchain};
use walkdir::WalkDir;

use crate::Error;
use crate::cargo_manifest::CARGO_TOML;
use crate::protocol::{Outcome, Reply, Request};
use crate::session::Session;
use crate::staging::{MAIN, Part, Staged, cargo_request};

/// The throwaway package that asks for them. Its own files are not kept.
const PACKAGE: &str = "throwaway";

/// Finishes what [`tussock_toolchain::assemble`] began. It needs a sandbox if anything is missing.
pub async fn complete_toolchain(store: &Store) -> Result<Toolchain> {
    tussock_toolchain::complete(store, include_str!("precompile.rs"), compile).await
}

async fn compile(
    toolchain: &Toolchain,
    what: Precompile,
    board: &'static Board,
    into: &Path,
) -> Result<()> {
    let sandbox = connect(toolchain).await?;
    let limits = Limits {
        memory_bytes: 8 << 30,
        processes: 2048,
        disk_bytes: 4 << 30,
        output_bytes: u64::MAX,
        time: Duration::from_secs(60 * 60),
        cpu_percent: 800,
    };
    let mut session = Session::start(&sandbox, limits).await?;

    // Features add up, so a crate may be compiled one way with the others and another way alone.
    let lines = |is_everywhere| -> Vec<&str> {
        let offered = toolchain.crates().offered.iter();
        let offered = offered.filter(|it| it.is_everywhere == is_everywhere);
        offered.map(|it| it.declaration.as_str()).collect()
    };
    let offered = lines(true);
    // Boards with the same processor share what is compiled, so the first of them stands for all.
    let first = tussock_board_spec::all().iter().find(|other| other.target == board.target);
    let mut choices = vec![String::new()];
    if first.is_some_and(|first| first.name == board.name) {
        choices.push(offered.join("\n"));
        choices.extend(
            offered.iter().filter(|_| what == Precompile::Crates).map(|line| (*line).to_owned()),
        );
    }
    if what == Precompile::Crates && board.name == tussock_board_spec::DEFAULT {
        choices.extend(lines(false).into_iter().map(str::to_owned));
    }
    choices.extend(toolchain.crates().hals.get(&board.name).cloned());
    let mut requests = Vec::new();
    for dependencies in choices {
        // Some crates are for one architecture, but the default board must take them all.
        let required = dependencies.is_empty() || board.name == tussock_board_spec::DEFAULT;
        let request = |feature| {
            Ok::<_, anyhow::Error>((
                kernel_request(&dependencies, feature, board, toolchain)?,
                required,
            ))
        };
        match what {
            Precompile::Crates => requests.push((crates_request(&dependencies, board), required)),
            Precompile::Kernel if dependencies.is_empty() => {
                requests.extend([request("default")?, request("handlers")?, request("loaded")?]);
                requests.extend(board.links_by_default().then(|| request("loader")).transpose()?);
                if board.name == tussock_board_spec::DEFAULT {
                    requests.extend([
                        request("handlers network-ethernet")?,
                        request("handlers network-ethernet gateway")?,
                        request("loaded network")?,
                    ]);
                }
            }
            Precompile::Kernel => requests.push(request("default")?),
        }
    }
    for (request, required) in requests {
        let mut log = String::new();
        let keep = |reply| {
            if let Reply::Stderr(line) = reply {
                log += &format!("{line}\n");
            }
            Ok(())
        };
        ensure!(session.ask(&request, keep).await? == Outcome::Succeeded || !required, "\n{log}");
    }
    let save = |reply| save(reply, into).map_err(|error| Error::Service(format!("{error:#}")));
    let outcome = session.ask(&Request::FetchCompiled, save).await?;
    ensure!(outcome == Outcome::Succeeded, "the compiled files could not be fetched");
    remove_failed_units(into)
}

/// Cargo would try such a unit again in a build, and could not write over what is left of it here.
fn remove_failed_units(folder: &Path) -> Result<()> {
    let paths = WalkDir::new(folder).contents_first(true).into_iter();
    let paths: Vec<PathBuf> = paths.map(|entry| Ok(entry?.into_path())).collect::<Result<_>>()?;
    // A unit's folder is `.fingerprint/NAME-HASH`, and gets a JSON file once the unit has compiled.
    let units =
        paths.iter().filter(|it| it.parent().is_some_and(|up| up.ends_with(".fingerprint")));
    let is_record = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "json");
    let failed =
        units.filter(|unit| !paths.iter().filter(is_record).any(|it| it.starts_with(unit)));
    let hashes: Vec<&str> = failed.filter_map(|unit| unit.to_str()?.rsplit('-').next()).collect();
    for path in &paths {
        if hashes.iter().any(|hash| path.to_string_lossy().contains(hash)) {
            if path.is_dir() { fs::remove_dir(path)? } else { fs::remove_file(path)? }
        }
    }
    Ok(())
}

/// Bubblewrap where it works, since an engine would first have to be sent this partial toolchain.
async fn connect(toolchain: &Toolchain) -> Result<Sandbox> {
    match Sandbox::connect_to(tussock_sandbox::Kind::Bubblewrap, toolchain.image()).await {
        Ok(sandbox) => Ok(sandbox),
        Err(_) => Ok(Sandbox::connect(toolchain.image()).await?),
    }
}

fn manifest(dependencies: &str) -> String {
    format!("[package]\nname = '{PACKAGE}'\nedition = '2024'\n[dependencies]\n{dependencies}\n")
}

fn crates_request(dependencies: &str, board: &Board) -> Request {
    let unify = toml::Value::from(CargoSetting::in_sandbox().unifying_crate());
    let manifest = manifest(&format!("tussock-unify.path = {unify}\n{dependencies}"));
    // Cargo insists on reading the kernel's manifest, so an empty package stands in for it.
    let files = [
        (CARGO_TOML, manifest.as_str()),
        ("src/lib.rs", "#![no_std]"),
        ("absent/Cargo.toml", "[package]\nname = 'tussock'\nedition = '2024'"),
        ("absent/src/lib.rs", ""),
    ];
    let target = format!("--target={}", board.target);
    let arguments = [
        "--config=patch.crates-io.tussock.path='absent'",
        "build",
        "--release",
        "--keep-going",
        &target,
    ];
    let files = files.map(|(path, text)| (path.to_owned(), text.into()));
    cargo_request(files, arguments.map(str::to_owned).into(), [])
}

/// A library, so that nothing is linked and the linker stage plays no part.
fn kernel_request(
    dependencies: &str,
    features: &str,
    board: &'static Board,
    toolchain: &Toolchain,
) -> Result<Request> {
    let network = if features.contains("network-ethernet") { "network = 'ethernet'" } else { "" };
    let features = toml::Value::from(Vec::from_iter(features.split(' ')));
    let manifest = manifest(&format!(
        "tussock = {{ version = '0.1', features = {features} }}\n{dependencies}"
    ));
    let files = [
        (CARGO_TOML, manifest.as_str()),
        ("src/lib.rs", "#![no_std]"),
        (MAIN, ""),
        (MANIFEST, network),
    ];
    let staged = Staged::for_sandbox(&Files::from_texts(files)?, Some(board), toolchain.crates())?;
    let part = Part::Firmware;
    let arguments = [staged.arguments(part), vec!["--lib".to_owned()]].concat();
    Ok(cargo_request(staged.workspace(part), arguments, staged.variables(part)))
}

/// Keeps what belongs to a dependency: not the locks, the caches or the throwaway package's files.
fn save(reply: Reply, into: &Path) -> Result<()> {
    let Reply::File { path, executable, contents } = reply else { return Ok(()) };
    let of_a_unit = path.split('/').any(|part| ["deps", "build", ".fingerprint"].contains(&part));
    if of_a_unit && !path.contains(PACKAGE) {
        let path = into.join(ProjectPath::new(&path)?.as_str());
        fs::create_dir_all(path.parent().unwrap_or(into))?;
        fs::File::options().create(true).append(true).open(&path)?.write_all(&contents)?;
        fs::set_permissions(&path, Permissions::from_mode(if executable { 0o755 } else { 0o644 }))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_kept_of_a_crate_that_did_not_compile() {
        let kept = [".fingerprint/nb-a1b2c3d4e5/lib-nb.json", "deps/libnb-a1b2c3d4e5.rlib"];
        let failed = [".fingerprint/cortex-m-f6e5d4c3b2/output", "deps/cortex_m-f6e5d4c3b2.d"];
        let folder = tempfile::tempdir().unwrap();
        let files = Files::from_texts(kept.iter().chain(&failed).map(|path| (path, "")));
        files.unwrap().write_folder(folder.path()).unwrap();
        remove_failed_units(folder.path()).unwrap();
        assert!(kept.iter().all(|path| folder.path().join(path).exists()));
        assert!(!failed.iter().any(|path| folder.path().join(path).exists()));
    }
}
