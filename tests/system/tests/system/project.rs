//! A project in a temporary folder, and what a command said about it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use tussock_api::event::{Detail, Event};
pub use tussock_kernel_tests::is_soak;
use tussock_system::{repository, tussock};

/// The text of `programs/NAME.rs`.
pub fn program(name: &str) -> String {
    fs::read_to_string(repository().join(format!("tests/system/programs/{name}.rs"))).unwrap()
}

pub struct Project(TempDir);

impl Project {
    pub fn new(template: &str) -> Self {
        let project = Project(tempfile::tempdir().unwrap());
        assert_eq!(project.run("new", &["--template", template]).expect(0).stdout, "");
        project
    }

    /// The template `empty` with one of `programs/` as its `src/main.rs`.
    pub fn of(name: &str) -> Self {
        let project = Project::new("empty");
        project.write("src/main.rs", &program(name));
        project
    }

    pub fn folder(&self) -> PathBuf {
        self.0.path().join("My project")
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.folder().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = tussock();
        command.arg(name).arg(self.folder()).args(arguments);
        command
    }

    pub fn run(&self, name: &str, arguments: &[&str]) -> Ran {
        run(&mut self.command(name, arguments))
    }

    /// The events of a run that must succeed.
    pub fn sim(&self, time: &str) -> Vec<Event> {
        self.run("sim", &["--for", time, "--json"]).expect(0).events()
    }
}

pub struct Ran {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "`{words}` is not in: {}", self.stderr);
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn events(&self) -> Vec<Event> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn message(event: &Event) -> Option<&str> {
    match &event.detail {
        Detail::Log { message, .. } => Some(message),
        _ => None,
    }
}

pub fn messages(events: &[Event]) -> Vec<&str> {
    events.iter().filter_map(message).collect()
}

pub fn said_by<'a>(events: &'a [Event], name: &str) -> Vec<&'a str> {
    events.iter().filter(|event| event.name == name).filter_map(message).collect()
}

pub fn count(events: &[Event], wanted: impl Fn(&Detail) -> bool) -> usize {
    events.iter().filter(|event| wanted(&event.detail)).count()
}
