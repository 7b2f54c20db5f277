//! What depends on who runs the sandbox, tested by running these tests again as someone else.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tussock_sandbox::Sandbox;

use crate::fixture::{self, IMAGE_VARIABLE, on_path};

const NOBODY: u32 = 65_534;

/// A copy of the tests, bubblewrap and the image that any user can reach.
fn portable_copy() -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    let folder = copy.path();
    fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
    fixture::fill_image(&folder.join("image"));
    // Bubblewrap from conda looks for its libraries in `../lib`.
    tussock_sandbox::install_libraries(folder, &on_path("bwrap")).unwrap();
    fs::create_dir(folder.join("usr/bin")).unwrap();
    fs::copy(on_path("bwrap"), folder.join("usr/bin/bwrap")).unwrap();
    fs::copy(env::current_exe().unwrap(), folder.join("tests")).unwrap();
    copy
}

/// Runs a program with no privileges, and gives whether it succeeded and all that it printed.
fn run_unprivileged(folder: &Path, command: &mut Command) -> (bool, String) {
    command.current_dir(folder).env("PATH", folder.join("usr/bin"));
    command.env(IMAGE_VARIABLE, folder.join("image")).env_remove("TMPDIR");
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    // A process that another test has just forked may still hold the copy open for writing.
    let output = loop {
        match command.output() {
            Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy => continue,
            output => break output.unwrap(),
        }
    };
    // Its summary must not be counted as one of ours.
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), printed.replace("test result:", "result:"))
}

#[test]
fn every_claim_holds_in_bubblewrap_for_a_user_without_root_or_cgroups() {
    let copy = portable_copy();
    let mut tests = Command::new(copy.path().join("tests"));
    let (passed, printed) = run_unprivileged(copy.path(), tests.arg("bubblewrap::"));
    assert!(passed && printed.contains("the_memory_limit_is_named ... ok"), "{printed}");
}

#[tokio::test]
async fn with_no_engine_and_no_namespaces_it_refuses_and_explains() {
    const NAME: &str = "users::with_no_engine_and_no_namespaces_it_refuses_and_explains";
    if env::var_os(IMAGE_VARIABLE).is_some() {
        println!("{}", Sandbox::connect(fixture::image()).await.unwrap_err());
        return;
    }
    let copy = portable_copy();
    let mut confined = Command::new(copy.path().join("usr/bin/bwrap"));
    confined.args(["--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]);
    // This hides any engine's socket.
    confined.args(["--tmpfs", "/run"]).env_remove("DOCKER_HOST").env_remove("TUSSOCK_SANDBOX");
    confined.arg(copy.path().join("tests")).args(["--exact", NAME, "--nocapture"]);
    let (passed, printed) = run_unprivileged(copy.path(), &mut confined);
    assert!(passed, "{printed}");
    for words in
        ["only in a sandbox", "No Docker engine answers", "forbids the namespaces", "sysctl"]
    {
        assert!(printed.contains(words), "{printed}");
    }
}
