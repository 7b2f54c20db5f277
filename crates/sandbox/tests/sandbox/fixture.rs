use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;
use tussock_sandbox::{Command, Exit, Image, Kind, Layer, Limits, PROGRAMS, Process, Sandbox};

pub const MIB: u64 = 1 << 20;

pub const ROOMY: Limits = Limits {
    memory_bytes: 256 * MIB,
    processes: 64,
    disk_bytes: 64 * MIB,
    output_bytes: 64 * MIB,
    time: Duration::from_secs(120),
    cpu_percent: 100,
};

/// Names the image for a copy of these tests that runs as another user.
pub const IMAGE_VARIABLE: &str = "TUSSOCK_TEST_IMAGE";

const TOOLS: [&str; 7] = ["bash", "cat", "dd", "head", "id", "sleep", "unshare"];

pub fn on_path(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file());
    found.unwrap_or_else(|| panic!("{name} is not on PATH"))
}

pub fn fill_image(root: &Path) {
    let init = Path::new(env!("CARGO_BIN_EXE_tussock-sandbox-init"));
    tussock_sandbox::install_init(root, init).unwrap();
    tussock_sandbox::install_libraries(root, init).unwrap();
    let programs = root.join(&PROGRAMS[1..]);
    fs::create_dir_all(&programs).unwrap();
    for name in TOOLS {
        fs::copy(on_path(name), programs.join(name)).unwrap();
        tussock_sandbox::install_libraries(root, &on_path(name)).unwrap();
    }
}

static IMAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(root) = env::var_os(IMAGE_VARIABLE) {
        return root.into();
    }
    let init = fs::read(env!("CARGO_BIN_EXE_tussock-sandbox-init")).unwrap();
    let key = hex::encode(Sha256::new_with_prefix(init).chain_update(TOOLS.concat()).finalize());
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("sandbox-{}", &key[..16]));
    if !root.exists() {
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fill_image(&draft.path().join("root"));
        fs::rename(draft.path().join("root"), &root).unwrap();
    }
    root
});

pub fn image() -> Image {
    let key = IMAGE.file_name().unwrap().to_string_lossy().into_owned();
    Image { root: IMAGE.clone(), layers: vec![Layer { key, folder: IMAGE.clone() }] }
}

pub async fn connect(kind: Kind) -> Sandbox {
    Sandbox::connect_to(kind, image()).await.unwrap_or_else(|error| panic!("{error}"))
}

pub async fn start(sandbox: &Sandbox, script: &str, limits: Limits) -> Process {
    let command = Command { args: vec!["-c".into(), script.into()], ..Command::new("bash") };
    sandbox.spawn(command, limits).await.unwrap()
}

/// Runs a shell script to its end, and gives what it printed.
pub async fn run(sandbox: &Sandbox, script: &str, limits: Limits) -> (String, Exit) {
    let mut process = start(sandbox, script, limits).await;
    let mut output = Vec::new();
    process.stdout.read_to_end(&mut output).await.unwrap();
    (String::from_utf8_lossy(&output).into_owned(), process.control.wait().await.unwrap())
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..1200 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never happened that {what}");
}
