//! Sandboxes made of namespaces, which need no engine, no root and no cgroups.

use std::path::PathBuf;
use std::process::Stdio;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::process::Command;
use tokio_util::io::ReaderStream;

use crate::image::INIT;
use crate::init::Orders;
use crate::process::{Chunk, Pipes};
use crate::{Error, Image, NOBODY, WRITABLE};

#[derive(Debug)]
pub(crate) struct Bubblewrap {
    program: PathBuf,
    root: PathBuf,
}

impl Bubblewrap {
    pub async fn find(image: Image) -> Result<Self, Error> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join("bwrap"));
        let program = candidates.find(|program| program.is_file()).ok_or(Error::NoBubblewrap)?;
        let found = Self { program, root: image.root };

        // With no orders, the first process just exits.
        let trial = found.command(1 << 20).output().await?;
        if trial.status.success() {
            return Ok(found);
        }
        let complaint = String::from_utf8_lossy(&trial.stderr).trim().to_owned();
        let signs = ["namespace", "uid map", "RTM_NEWADDR", "Operation not permitted"];
        Err(if signs.iter().any(|sign| complaint.contains(sign)) {
            Error::NamespacesForbidden(complaint)
        } else {
            Error::Broken(complaint)
        })
    }

    /// `--die-with-parent` is of no use here: it follows the thread that started bubblewrap, and a
    /// runtime's threads come and go. The first process watches its input instead.
    pub fn start(&self, orders: &Orders) -> Result<Pipes, Error> {
        let mut command = self.command(orders.limits.disk_cap());
        command.arg(orders.encode());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let input = child.stdin.take().expect("it is piped");
        let stdout =
            ReaderStream::with_capacity(child.stdout.take().expect("it is piped"), 1 << 16);
        let stderr = ReaderStream::new(child.stderr.take().expect("it is piped"));
        let output = stream::select(stdout.map_ok(Chunk::Stdout), stderr.map_ok(Chunk::Stderr));
        let clean_up = async move { drop(child.wait().await) }.boxed();
        Ok(Pipes { input: Box::pin(input), output: output.boxed(), clean_up })
    }

    fn command(&self, disk_bytes: u64) -> Command {
        let mut command = Command::new(&self.program);
        // In its own group, it does not get the Ctrl-C that its owner may want to handle.
        command.env_clear().process_group(0);
        command.args(["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]);
        command.args(["--unshare-cgroup-try", "--as-pid-1", "--new-session"]);
        command.args(["--hostname", "sandbox", "--cap-drop", "ALL"]);
        if rustix::process::geteuid().is_root() {
            // A user namespace would only rename root, whom the kernel exempts from the cap on
            // processes. The first process takes a really different user, and so loses these two.
            command.args(["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]);
        } else {
            let nobody = NOBODY.to_string();
            command.args(["--unshare-user", "--uid", &nobody, "--gid", &nobody]);
        }
        command.arg("--ro-bind").arg(&self.root).arg("/");
        command.args(["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]);
        for folder in WRITABLE {
            command.args(["--perms", "1777", "--size", &disk_bytes.to_string(), "--tmpfs", folder]);
        }
        command.args(["--chdir", "/", "--", INIT]);
        command
    }
}
