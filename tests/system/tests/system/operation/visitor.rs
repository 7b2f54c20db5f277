//! A user in Chromium. `tests/browser/visitor.ts` has the actions.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tussock_system::repository;

/// Dropping it closes the browser.
pub struct Visitor(ChildStdin, Lines<BufReader<ChildStdout>>);

impl Visitor {
    pub fn at(url: &str) -> Self {
        let mut node = Command::new("node");
        node.args(["tests/browser/visitor.ts", url]).current_dir(repository());
        let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Visitor(child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines())
    }

    pub async fn does(&mut self, actions: &[&str]) {
        for action in actions {
            self.0.write_all(format!("{action}\n").as_bytes()).await.unwrap();
            assert_eq!(self.1.next_line().await.unwrap().as_deref(), Some("done"), "{action}");
        }
    }
}
