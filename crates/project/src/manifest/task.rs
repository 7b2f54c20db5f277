//! The files in `tasks/`, and `[tasks.NAME]`.

use std::ops::RangeInclusive;

use tussock_board_spec::{Board, Wiring};

use super::{Handler, Key, MAX_NAME_BYTES, Manifest, NETWORK, Port, Reader, Value, is_name};
use crate::{Files, Problem, suggest};

const MAX_TASKS: usize = 32;
const RESERVED_NAMES: [&str; 4] = ["main", "idle", "kernel", "loader"];
const PRIORITIES: RangeInclusive<u32> = 0..=255;
/// Whether these fit the board is for the build to say. This keeps their sums within 32 bits.
const STACKS: RangeInclusive<u32> = 128..=16 << 20;
const SIZES: RangeInclusive<u32> = 0..=4 << 20;

const KEYS: [&str; 8] =
    ["priority", "stack", "loaded", "persist", "budget", "heap", "grants", "uses"];

/// What `uses` calls reading the console. Any task may write to it.
pub const CONSOLE_INPUT: &str = "console-input";

/// What a file in `tasks/` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// The root of a crate.
    Rust,
    /// Source, with any more in the folder of the same name.
    C,
    /// A Tock application bundle.
    Tock,
}

impl Language {
    pub(super) fn ending(self) -> &'static str {
        match self {
            Language::Rust => "rs",
            Language::C => "c",
            Language::Tock => "tab",
        }
    }
}

/// A file in `tasks/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// The file's name without its ending.
    pub name: String,
    /// What the file holds.
    pub language: Language,
    /// Higher is more urgent.
    pub priority: u8,
    /// The bytes of stack that the task may use.
    pub stack: u32,
    /// Whether it is built apart from the firmware and runs as a process.
    pub is_loaded: bool,
    /// The percentage of a core that a process may use.
    pub budget: u32,
    /// The bytes of a process's own heap, if the manifest says.
    pub heap: Option<u32>,
    /// The bytes in which drivers keep their state for a process.
    pub grants: u32,
    /// The bytes of persistent memory that it asks for, if the manifest says. See [`Task::store_bytes`].
    pub persist: Option<u32>,
    /// The LEDs, buttons and pins that a process may use, [`CONSOLE_INPUT`] and `network`, if the manifest says.
    pub uses: Option<Vec<String>>,
    /// Its channels, buffers and maps.
    pub ports: Vec<Port>,
}

impl Task {
    /// The path of the task's file.
    pub fn file(&self) -> String {
        format!("tasks/{}.{}", self.name, self.language.ending())
    }

    /// The name of the crate that the file is compiled as.
    pub fn crate_name(&self) -> String {
        format!("task_{}", self.name.replace('-', "_"))
    }

    /// Whether the file is a Tock application bundle, and not source.
    pub fn is_tock_app(&self) -> bool {
        self.language == Language::Tock
    }

    /// Whether it is a process with the right to the network, which must be named.
    pub fn uses_network(&self) -> bool {
        self.uses.iter().flatten().any(|it| it == NETWORK)
    }

    /// Whether it may use the part of that name. A pin may be wired to anything, so it must be named.
    pub fn may_use(&self, part: &str, is_pin: bool) -> bool {
        self.uses
            .as_ref()
            .map_or(!is_pin || self.is_tock_app(), |uses| uses.iter().any(|it| it == part))
    }
}

/// A board that links by default has little RAM for the tasks that it loads.
fn usual_stack(board: &Board, is_loaded: bool) -> u32 {
    if is_loaded && board.links_by_default() { 512 } else { 2048 }
}

impl Reader<'_> {
    pub(super) fn task(
        &self,
        name: &Key,
        entry: &Value,
        Manifest { board, wiring, tasks, .. }: &mut Manifest,
        must_link: bool,
    ) -> Result<(), Problem> {
        let wanted = name.get_ref();
        let settings = self.table(&format!("tasks.{wanted}"), entry)?;
        let Some(task) = tasks.iter_mut().find(|task| task.name == *wanted) else {
            let cause = format!("the task `{wanted}` has no file");
            let mut remedy = format!("Add tasks/{wanted}.rs, or remove this entry.");
            if !tasks.is_empty() {
                let names = tasks.iter().map(|task| task.name.as_str());
                remedy = format!("{remedy} {}", suggest(wanted, "tasks with files", names));
            }
            return Err(self.0.problem(name.span(), cause, remedy));
        };
        if let Some(value) = settings.get("loaded") {
            task.is_loaded = self.flag("loaded", value)?;
            if !task.is_loaded && task.language != Language::Rust {
                let cause = "only a task in Rust can be linked";
                return Err(self.0.problem(value.span(), cause, "Remove this line."));
            }
        }
        task.stack = usual_stack(board, task.is_loaded);
        for (key, value) in settings {
            match key.get_ref().as_ref() {
                "priority" => task.priority = self.number("priority", value, PRIORITIES)? as u8,
                "stack" => task.stack = self.number("stack", value, STACKS)?,
                "persist" => task.persist = Some(self.persist(value, task, board)?),
                "loaded" => {}
                misplaced @ ("board" | NETWORK | super::gateway::KEY) => {
                    let cause = format!("`{misplaced}` is inside a task's section");
                    return Err(self.0.problem(key.span(), cause, "Move it to the first line."));
                }
                setting if KEYS.contains(&setting) && !task.is_loaded => {
                    let cause = format!("`{setting}` holds only for a loaded task");
                    let remedy = match must_link {
                        true => {
                            "Remove this line: with persistent data, this board links its tasks."
                        }
                        false => "Set `loaded = true`, or remove this line.",
                    };
                    return Err(self.0.problem(key.span(), cause, remedy));
                }
                "budget" => task.budget = self.number("budget", value, 1..=100)?,
                "heap" => task.heap = Some(self.number("heap", value, SIZES)?),
                "grants" => task.grants = self.number("grants", value, SIZES)?,
                "uses" => task.uses = Some(self.parts(value, wiring)?),
                _ => return Err(self.unknown_key(key, &KEYS)),
            }
        }
        Ok(())
    }

    fn parts(&self, value: &Value, wiring: &Wiring) -> Result<Vec<String>, Problem> {
        let names = Vec::from_iter(wiring.led_names().chain(wiring.input_names()));
        let known = || names.iter().map(String::as_str).chain([CONSOLE_INPUT, NETWORK]);
        let check = |(name, place): (&str, &Value)| {
            known().find(|part| *part == name).map(str::to_owned).ok_or_else(|| {
                let cause = format!("the board has nothing named `{name}`");
                self.0.problem(place.span(), cause, suggest(name, "parts", known()))
            })
        };
        self.names(value)?.into_iter().map(check).collect()
    }
}

/// The files that lie directly in a folder and have one of those endings, each with its path and its name.
pub(super) fn sources<'a>(
    files: &'a Files,
    folder: &'a str,
    languages: &'a [Language],
) -> impl Iterator<Item = Result<(&'a str, &'a str, Language), Problem>> {
    files.iter().filter_map(move |(path, _)| {
        let path = path.as_str();
        let (name, ending) = path.strip_prefix(folder)?.rsplit_once('.')?;
        let language = *languages.iter().find(|it| it.ending() == ending)?;
        // Folders in there hold modules, and a hidden file is an editor's.
        let is_root = !name.contains('/') && !name.starts_with('.');
        is_root.then(|| check_name(path, name).map(|()| (path, name, language)))
    })
}

pub(super) fn from_files(
    files: &Files,
    board: &Board,
    handlers: &[Handler],
    must_link: bool,
) -> Result<Vec<Task>, Problem> {
    let mut tasks: Vec<Task> = Vec::new();
    for source in sources(files, "tasks/", &[Language::Rust, Language::C, Language::Tock]) {
        let (path, name, language) = source?;
        if let Some(handler) = handlers.iter().find(|handler| handler.name == name) {
            let cause = format!("this task has the same name as {}", handler.file());
            return Err(Problem::in_file(path, cause, "Rename one of them."));
        }
        // Handlers need the loader, which leaves a small board no room for linked tasks.
        let links = (must_link || board.links_by_default()) && handlers.is_empty();
        let is_loaded = language != Language::Rust || !links;
        let task = Task {
            name: name.to_owned(),
            language,
            priority: 1,
            stack: usual_stack(board, is_loaded),
            is_loaded,
            budget: 100,
            heap: None,
            // Enough for every driver at once.
            grants: 320,
            persist: None,
            uses: None,
            ports: Vec::new(),
        };
        if let Some(twin) = tasks.iter().find(|other| other.crate_name() == task.crate_name()) {
            let how = if twin.name == task.name { "its ending" } else { "`-` and `_`" };
            let cause = format!("this name differs from {} only in {how}", twin.file());
            return Err(Problem::in_file(path, cause, "Rename one of them."));
        }
        if tasks.len() == MAX_TASKS {
            let cause = format!("tasks/ has more than its limit of {MAX_TASKS} files");
            return Err(Problem::in_file(
                path,
                cause,
                "Spawn some tasks from src/main.rs instead.",
            ));
        }
        tasks.push(task);
    }
    Ok(tasks)
}

fn check_name(path: &str, name: &str) -> Result<(), Problem> {
    if RESERVED_NAMES.contains(&name) {
        let cause = format!("the name `{name}` belongs to the kernel");
        return Err(Problem::in_file(path, cause, "Rename the file."));
    } else if is_name(name) {
        return Ok(());
    }
    let remedy = format!(
        "Rename the file: start with a letter, and use at most {MAX_NAME_BYTES} of a-z, 0-9, `_` and `-`."
    );
    Err(Problem::in_file(
        path,
        format!("`{name}` cannot be a {}'s name", path.split("s/").next().unwrap_or(path)),
        remedy,
    ))
}

/// The nearest name to `text` that a task may have.
pub fn task_name_like(text: &str) -> String {
    let letters =
        text.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_");
    let is_fine = letters.starts_with(|first: char| first.is_ascii_lowercase())
        && !RESERVED_NAMES.contains(&&*letters);
    let name = if is_fine { letters } else { format!("app_{letters}") };
    name.chars().take(MAX_NAME_BYTES).collect()
}
