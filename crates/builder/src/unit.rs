//! The parts of a project that are compiled apart, each from only the files that can change it.

use std::collections::BTreeMap;

use tussock_project::{Language, MANIFEST, Task};
use tussock_toolchain::Toolchain;

use crate::cargo_manifest::{CARGO_TOML, GENERATED};
use crate::clang;
use crate::protocol::Request;
use crate::staging::{MAIN, Part, Staged, cargo_request};

/// The firmware, or one loaded task.
pub(crate) struct Unit<'a> {
    staged: &'a Staged,
    /// Absent for the firmware.
    pub task: Option<&'a Task>,
    files: BTreeMap<&'a str, &'a [u8]>,
}

impl<'a> Unit<'a> {
    /// The tasks come first, since that is where an edit's mistakes are.
    pub fn all(staged: &'a Staged) -> Vec<Self> {
        let tasks =
            staged.manifest.tasks.iter().filter(|task| task.is_loaded && !task.is_tock_app());
        tasks
            .map(Some)
            .chain([None])
            .map(|task| Unit { staged, task, files: inputs(staged, task) })
            .collect()
    }

    pub fn is_in(&self, language: Language) -> bool {
        self.task.is_some_and(|task| task.language == language)
    }

    /// Compiles one unit, or several tasks in Rust side by side.
    pub fn request(units: &[&Self], toolchain: &Toolchain) -> Request {
        let staged = units[0].staged;
        let files = units.iter().flat_map(|unit| &unit.files);
        let mut files: BTreeMap<_, _> =
            files.map(|(path, bytes)| ((*path).to_owned(), bytes.to_vec())).collect();
        let tasks: Vec<&Task> = units.iter().filter_map(|unit| unit.task).collect();
        let part = match tasks[..] {
            [] => Part::Firmware,
            [task] if task.language == Language::C => {
                return clang::request(task, &staged.manifest, files, toolchain);
            }
            _ => Part::Tasks(&tasks),
        };
        files.insert(CARGO_TOML.to_owned(), staged.cargo_toml(part).into());
        let mut arguments = staged.arguments(part);
        arguments.push("--message-format=json".to_owned());
        cargo_request(files, arguments, staged.variables(part))
    }
}

/// A file that belongs to another unit is left out, unless this one's sources name it.
fn inputs<'a>(staged: &'a Staged, task: Option<&Task>) -> BTreeMap<&'a str, &'a [u8]> {
    let tasks = &staged.manifest.tasks;
    let is_foreign = |path: &str| {
        let owner = tasks.iter().find(|owner| owner.file() == path);
        match task {
            _ if path == MANIFEST || path == CARGO_TOML || path.starts_with("handlers/") => true,
            Some(task) if owner.is_some() => owner != Some(task),
            Some(_) => {
                path.starts_with(GENERATED) || path == MAIN && !staged.cargo.names_a_binary()
            }
            None if staged.has_stock_firmware() => path != MAIN,
            None if tasks.iter().all(|task| task.is_loaded) => path.starts_with("tasks/"),
            None => owner.is_some_and(|owner| owner.is_loaded),
        }
    };
    named_by(staged, |path| staged.runs_own_code() || !is_foreign(path))
}

/// The files that `is_own` picks, and those that they name.
pub(crate) fn named_by(staged: &Staged, is_own: impl Fn(&str) -> bool) -> BTreeMap<&str, &[u8]> {
    let all = staged.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()));
    let (mut own, mut foreign): (Vec<_>, Vec<_>) = all.partition(|(path, _)| is_own(path));
    let mut read = 0;
    while let Some((_, source)) = own.get(read) {
        let source = String::from_utf8_lossy(source);
        own.extend(foreign.extract_if(.., |(path, _)| names(&source, path)));
        read += 1;
    }
    own.into_iter().collect()
}

/// Whether `source` could bring in that file: by a path in quotes, or as a module.
fn names(source: &str, path: &str) -> bool {
    let mut parts = path.trim_end_matches("/mod.rs").rsplit('/');
    let module = parts.next().unwrap_or(path).trim_end_matches(".rs");
    let file = path.rsplit('/').next().unwrap_or(path);
    source.contains(&format!("{file}\"")) || source.contains(&format!("mod {module};"))
}
