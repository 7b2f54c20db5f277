//! Runs Cargo or a compiler, and passes on its lines.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::Duration;
use std::{fs, thread};

use super::send;
use crate::protocol::{Outcome, PROJECT, Reply, TARGET};

/// A longer line is sent in pieces.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Cargo keeps all that a build script prints in memory and shows none of it meanwhile, so its size
/// is the only sign of a flood. It needs a tenth of this for itself.
const MAX_CARGO_KIB: u64 = 192 << 10;

pub(super) fn run(
    program: &str,
    arguments: &[String],
    env: Vec<(String, String)>,
) -> io::Result<Outcome> {
    let mut child = Command::new(program);
    child.args(arguments).current_dir(PROJECT).envs(env);
    child.env("CARGO_HOME", "/tmp/cargo").env("CARGO_TARGET_DIR", TARGET);
    let mut child =
        child.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (lines, inbox) = mpsc::sync_channel(64);
    forward(child.stdout.take().expect("it is piped"), Reply::Stdout, lines.clone());
    forward(child.stderr.take().expect("it is piped"), Reply::Stderr, lines);
    loop {
        match inbox.recv_timeout(Duration::from_millis(20)) {
            Ok(line) => send(&line)?,
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                if memory_kib(child.id()).is_some_and(|used| used > MAX_CARGO_KIB) {
                    child.kill()?;
                    child.wait()?;
                    return Ok(Outcome::TooMuchOutput);
                }
            }
        }
    }
    Ok(if child.wait()?.success() { Outcome::Succeeded } else { Outcome::Failed })
}

fn forward(pipe: impl Read + Send + 'static, wrap: fn(String) -> Reply, lines: SyncSender<Reply>) {
    thread::spawn(move || {
        let mut pipe = BufReader::new(pipe);
        loop {
            let mut line = Vec::new();
            if !matches!(pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line), Ok(1..)) {
                return;
            }
            lines.send(wrap(String::from_utf8_lossy(&line).trim_end().to_owned())).ok();
        }
    });
}

fn memory_kib(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()
}
