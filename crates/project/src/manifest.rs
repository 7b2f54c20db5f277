//! `Tussock.toml`, and the tasks that it describes.

use std::ops::RangeInclusive;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};
use tussock_board_spec::Board;

use crate::{Files, Problem, Text, suggest};

/// The manifest's path in a project.
pub const MANIFEST: &str = "Tussock.toml";

/// The version of the manifest's format, which a manifest may state as `format`.
const FORMAT: u32 = 1;
const MAX_TASKS: usize = 32;
const MAX_NAME_BYTES: usize = 24;
const RESERVED_NAMES: [&str; 3] = ["main", "idle", "kernel"];
const PRIORITIES: RangeInclusive<u32> = 0..=255;
/// Whether the stacks fit the board is for the linker to say. This keeps their sum within 32 bits.
const STACKS: RangeInclusive<u32> = 128..=16 << 20;
const DEFAULT_PRIORITY: u8 = 1;
const DEFAULT_STACK: u32 = 2048;

/// What a project says about itself, with defaults for the rest.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The board that it is for.
    pub board: &'static Board,
    /// One for each file in `tasks/`, in the order of their paths.
    pub tasks: Vec<Task>,
}

/// A file in `tasks/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// The file's name without `.rs`.
    pub name: String,
    /// Higher is more urgent.
    pub priority: u8,
    /// The bytes of stack that the task may use.
    pub stack: u32,
}

impl Task {
    /// The path of the task's file.
    pub fn file(&self) -> String {
        format!("tasks/{}.rs", self.name)
    }

    /// The name of the crate that the file is compiled as.
    pub fn crate_name(&self) -> String {
        format!("task_{}", self.name.replace('-', "_"))
    }
}

/// A board's name that is not known.
#[derive(Clone, Debug, thiserror::Error)]
#[error("There is no board named `{}`. {}", .0, self.remedy())]
pub struct UnknownBoard(String);

impl UnknownBoard {
    fn remedy(&self) -> String {
        let names = tussock_board_spec::all().iter().map(|board| board.name.as_str());
        suggest(&self.0, "boards", names)
    }
}

/// The board of that name.
pub fn find_board(name: &str) -> Result<&'static Board, UnknownBoard> {
    tussock_board_spec::find(name).ok_or_else(|| UnknownBoard(name.chars().take(80).collect()))
}

type Key<'a> = Spanned<DeString<'a>>;
type Value<'a> = Spanned<DeValue<'a>>;

impl Manifest {
    /// Reads `Tussock.toml`, which may be absent, and matches it with the files in `tasks/`.
    pub fn read(files: &Files) -> Result<Self, Problem> {
        if let Some(path) = misspelled_manifest(files) {
            let cause = "the manifest is not read under this name";
            return Err(Problem::in_file(path, cause, format!("Rename it to {MANIFEST}.")));
        }
        let text = Text::decode(MANIFEST, files.get(MANIFEST).unwrap_or_default());
        let table = text.parse_toml()?;
        let reader = Reader(&text);
        if let Some(format) = table.get("format")
            && reader.number("format", format, FORMAT..=FORMAT).is_err()
        {
            let cause = format!("this Tussock reads only `format = {FORMAT}`");
            return Err(text.problem(format.span(), cause, "Update Tussock, or remove the line."));
        }
        let board = find_board(tussock_board_spec::DEFAULT).expect("the default board exists");
        let mut manifest = Self { board, tasks: task_files(files)? };
        for (key, value) in &table {
            match key.get_ref().as_ref() {
                "format" => {}
                "board" => manifest.board = reader.board(value)?,
                "tasks" => {
                    for (name, entry) in reader.table("tasks", value)? {
                        reader.task(name, entry, &mut manifest.tasks)?;
                    }
                }
                _ => return Err(reader.unknown_key(key, &["board", "tasks", "format"])),
            }
        }
        Ok(manifest)
    }
}

struct Reader<'a>(&'a Text);

impl Reader<'_> {
    fn board(&self, value: &Value) -> Result<&'static Board, Problem> {
        let Some(name) = value.get_ref().as_str() else {
            let remedy = format!("Write `board = \"{}\"`.", tussock_board_spec::DEFAULT);
            return Err(self.0.problem(value.span(), "`board` is not a name in quotes", remedy));
        };
        find_board(name).map_err(|unknown| {
            let cause = format!("there is no board named `{}`", unknown.0);
            self.0.problem(value.span(), cause, unknown.remedy())
        })
    }

    fn task(&self, name: &Key, entry: &Value, tasks: &mut [Task]) -> Result<(), Problem> {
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
        for (key, value) in settings {
            match key.get_ref().as_ref() {
                "priority" => task.priority = self.number("priority", value, PRIORITIES)? as u8,
                "stack" => task.stack = self.number("stack", value, STACKS)?,
                "board" => {
                    let cause = "`board` is inside a task's section";
                    return Err(self.0.problem(key.span(), cause, "Move it to the first line."));
                }
                _ => return Err(self.unknown_key(key, &["priority", "stack"])),
            }
        }
        Ok(())
    }

    fn table<'v, 'a>(&self, name: &str, value: &'v Value<'a>) -> Result<&'v DeTable<'a>, Problem> {
        value.get_ref().as_table().ok_or_else(|| {
            let remedy = "Start each task with `[tasks.NAME]`, and put its settings below that.";
            self.0.problem(value.span(), format!("`{name}` is not a section"), remedy)
        })
    }

    fn number(&self, key: &str, value: &Value, range: RangeInclusive<u32>) -> Result<u32, Problem> {
        let integer = value.get_ref().as_integer();
        let number = integer.and_then(|it| u32::from_str_radix(it.as_str(), it.radix()).ok());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            let fault = if integer.is_some() { "out of range" } else { "not a whole number" };
            let (least, most) = range.into_inner();
            let remedy = format!("Give a number from {least} to {most}, with no quotes or unit.");
            self.0.problem(value.span(), format!("`{key}` is {fault}"), remedy)
        })
    }

    fn unknown_key(&self, key: &Key, known: &[&str]) -> Problem {
        let remedy = suggest(key.get_ref(), "keys here", known.iter().copied());
        self.0.problem(key.span(), format!("unknown key `{}`", key.get_ref()), remedy)
    }
}

/// Ignoring `tussock.toml`, or Notepad's `Tussock.toml.txt`, would silently give the defaults.
fn misspelled_manifest(files: &Files) -> Option<&str> {
    let mut paths = files.iter().map(|(path, _)| path.as_str());
    let near = paths.find(|path| path.trim_end_matches(".txt").eq_ignore_ascii_case(MANIFEST));
    near.filter(|_| files.get(MANIFEST).is_none())
}

fn task_files(files: &Files) -> Result<Vec<Task>, Problem> {
    let mut tasks: Vec<Task> = Vec::new();
    for (path, _) in files.iter() {
        let path = path.as_str();
        let name = path.strip_prefix("tasks/").and_then(|name| name.strip_suffix(".rs"));
        // Folders inside `tasks/` hold modules, and a hidden file is an editor's.
        let Some(name) = name.filter(|name| !name.contains('/') && !name.starts_with('.')) else {
            continue;
        };
        check_name(path, name)?;
        let task = Task { name: name.to_owned(), priority: DEFAULT_PRIORITY, stack: DEFAULT_STACK };
        if let Some(twin) = tasks.iter().find(|other| other.crate_name() == task.crate_name()) {
            let cause = format!("this name differs from {} only in `-` and `_`", twin.file());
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
    }
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    if starts_well && name.len() <= MAX_NAME_BYTES && name.bytes().all(allowed) {
        return Ok(());
    }
    let remedy = format!(
        "Rename the file: start with a letter, and use at most {MAX_NAME_BYTES} of a-z, 0-9, `_` and `-`."
    );
    Err(Problem::in_file(path, format!("`{name}` cannot be a task's name"), remedy))
}
