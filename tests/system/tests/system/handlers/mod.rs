//! eBPF handlers, from their source to a virtual board.

mod building;
mod running;

use serde_json::Value;
use tussock_api::event::{Detail, Event};

use crate::project::Project;

/// A project whose only code is one handler, which is called `h`. `settings` is what follows `[handlers.h]`.
fn project(ending: &str, source: &str, settings: &str) -> Project {
    let project = Project::new("empty");
    std::fs::remove_dir_all(project.folder().join("src")).unwrap();
    project.write("Tussock.toml", &format!("[handlers.h]\n{settings}\n"));
    project.write(&format!("handlers/h.{ending}"), source);
    project
}

/// The last that the board has said of a variable.
fn variable(events: &[Event], name: &str) -> Value {
    let value = |event: &Event| match &event.detail {
        Detail::Handler { input, .. } => input.variables.get(name).cloned(),
        _ => None,
    };
    events.iter().rev().find_map(value).unwrap_or_default()
}
