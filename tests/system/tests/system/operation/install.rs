//! The two kinds of install, with nothing of `./dev`'s in their environment.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tussock_system::{repository, terminate};

use super::unpack_release;
use super::visitor::Visitor;
use crate::project::{is_soak, messages, run};

fn our_cache() -> PathBuf {
    env::var("TUSSOCK_CACHE").unwrap().into()
}

/// A user's folder, whose `cache` shares those entries of ours.
fn home(is_shared: impl Fn(&str) -> bool) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("cache")).unwrap();
    for entry in fs::read_dir(our_cache()).unwrap().flatten() {
        if is_shared(&entry.file_name().to_string_lossy()) {
            symlink(entry.path(), folder.path().join("cache").join(entry.file_name())).unwrap();
        }
    }
    folder
}

/// As a user's shell would start it, in that folder.
fn outside(program: impl AsRef<Path>, folder: &Path) -> Command {
    let (mut command, cache) = (Command::new(program.as_ref()), our_cache());
    let kept = ["TUSSOCK_RUST_ANALYZER", "TUSSOCK_PRECOMPILE_ONLY"];
    let is_devs = |name: &str| {
        ["TUSSOCK_", "CARGO_", "RUSTC", "CC_", "AR_", "DATABASE_URL", "LD_"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    for (name, _) in env::vars()
        .filter(|(name, _)| is_devs(name) && !kept.contains(&name.as_str()) && name != "CARGO_HOME")
    {
        command.env_remove(name);
    }
    let path = env::var_os("PATH").unwrap();
    let path =
        env::join_paths(env::split_paths(&path).filter(|folder| !folder.starts_with(&cache)))
            .unwrap();
    // An engine would have to be sent most of the toolchain again.
    command.env("TUSSOCK_SANDBOX", "bubblewrap").env("PATH", path).current_dir(folder);
    command.env("TUSSOCK_CACHE", folder.join("cache"));
    command
}

/// Gives what the set-up said.
async fn does_the_main_job(tussock: &Path, folder: &Path) -> String {
    let command = |arguments: &str| run(outside(tussock, folder).args(arguments.split(' ')));
    assert_eq!(
        command("new hello --template recovery").expect(0).stderr.matches("setting up").count(),
        0
    );
    let built = command("build hello --json").expect(0).saying("tussock: setting up in");
    assert!(
        built.stdout.lines().all(|line| line.starts_with("{\"kind\""))
            && built.stdout.contains("\"built\"")
    );
    let ran = command("sim hello --for 2s --json").expect(0);
    assert!(!ran.stderr.contains("setting up"));
    assert!(messages(&ran.events()).iter().filter(|line| **line == "parser started").count() > 1);

    let mut serve = outside(tussock, folder);
    let mut server = serve
        .args(["serve", "--port", "0", "--data", "data"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let ready = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let password = command("admin admin --data data").expect(0).stdout;
    let visit = tokio::spawn(async move {
        let mut visitor = Visitor::at(ready.strip_prefix("Tussock is ready at ").unwrap());
        visitor.does(&[&format!("sign-in {}", password.trim()), "open", "run", "deploy"]).await;
    });
    let visited = visit.await;
    assert!(terminate(&mut server).unwrap().success());
    visited.unwrap();
    built.stderr
}

/// Its cache is empty, but for conda's packages outside a soak.
#[tokio::test(flavor = "multi_thread")]
async fn the_release_archive_does_the_main_job() {
    let folder = home(|name| name.starts_with("env-") && !is_soak());
    let release = unpack_release(folder.path(), true);
    run(outside(release.join("bin/tussock-agent"), folder.path()).arg("--version")).expect(0);
    // As from a folder on `PATH`.
    symlink(release.join("bin/tussock"), folder.path().join("tussock")).unwrap();
    let said = does_the_main_job(&folder.path().join("tussock"), folder.path()).await;
    let compiled = Vec::from_iter(said.lines().filter(|line| line.starts_with("Compiling")));
    assert_eq!(compiled, ["Compiling the twins"]);
    // After `cargo install`, the command compiles from those.
    let sources = fs::read_dir(folder.path().join("cache/sources")).unwrap().next();
    run(Command::new("cargo")
        .args(["tree", "--locked", "--package", "tussock-builder"])
        .current_dir(sources.unwrap().unwrap().path()))
    .expect(0);
}

/// It installs what is committed, with the machine's own Cargo, and unoptimised only to be quicker. It makes only the
/// layers that our toolchain lacks.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "for `./dev soak`"]
async fn cargo_install_does_the_main_job() {
    let folder = home(|name| name != "sources");
    let url = format!("file://{}", repository().canonicalize().unwrap().display());
    let mut cargo = outside("cargo", folder.path());
    cargo.args([
        "install",
        "--git",
        &url,
        "tussock-cli",
        "--root",
        ".",
        "--debug",
        "--config",
        "profile.dev.opt-level=0",
    ]);
    run(&mut cargo).expect(0);
    does_the_main_job(&folder.path().join("bin/tussock"), folder.path()).await;
}
