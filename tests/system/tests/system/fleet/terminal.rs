//! A user's terminal, with a config folder of its own.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::project::{Ran, run};

pub const PASSWORD: &str = "correct horse";

pub struct Terminal(TempDir);

impl Terminal {
    pub fn new() -> Self {
        Terminal(tempfile::tempdir().unwrap())
    }

    pub fn login_file(&self) -> PathBuf {
        self.0.path().join("tussock/login.json")
    }

    /// The arguments are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = tussock_system::tussock();
        command.args(arguments.split(' ')).env("XDG_CONFIG_HOME", self.0.path());
        for variable in ["TUSSOCK_TOKEN", "TUSSOCK_SERVER", "TUSSOCK_WORKSPACE"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut self.command(arguments))
    }

    pub fn run_with_input(&self, arguments: &str, input: &str) -> Ran {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        run(self.command(arguments).stdin(file))
    }

    /// The lines of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("{arguments} --json")).expect(0).lines()
    }
}

/// That key of each line.
pub fn column(lines: &[Value], key: &str) -> Vec<Value> {
    lines.iter().map(|line| line[key].clone()).collect()
}
