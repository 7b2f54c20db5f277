//! `Tussock.toml`, and the tasks and handlers that it describes.

mod gateway;
mod handler;
mod network;
mod own_board;
mod peripherals;
mod persist;
mod ports;
mod task;

use std::ops::RangeInclusive;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};
use tussock_board_spec::{Board, Wiring};

pub use self::gateway::Gateway;
pub use self::handler::{Handler, parts};
pub use self::network::{Link, NETWORK};
pub use self::own_board::BOARD_FILE;
pub use self::peripherals::Peripheral;
pub use self::ports::{Connection, Port};
pub use self::task::{CONSOLE_INPUT, Language, Task, task_name_like};
use crate::tidy::plain;
use crate::{Files, Problem, Text, suggest};

/// The manifest's path in a project.
pub const MANIFEST: &str = "Tussock.toml";

/// The version of the manifest's format, which a manifest may state as `format`.
const FORMAT: u32 = 1;
const MAX_NAME_BYTES: usize = 24;

/// What a project says about itself, with defaults for the rest.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The board that it is for.
    pub board: &'static Board,
    /// That board's parts, or those of the project's `board.toml`.
    pub wiring: Wiring,
    /// The text of that file, if it is used.
    pub own_board: Option<String>,
    /// One for each file in `tasks/`, in the order of their paths.
    pub tasks: Vec<Task>,
    /// One for each file in `handlers/`, in the same order.
    pub handlers: Vec<Handler>,
    /// The buses and converters that tasks have been given.
    pub peripherals: Vec<Peripheral>,
    /// The channels, buffers and maps of `src/main.rs`.
    pub main_ports: Vec<Port>,
    /// What carries its network, if it has one.
    pub network: Option<Link>,
    /// Whom it calls for its updates, if anyone.
    pub gateway: Option<Gateway>,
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
        Self::read_for(files, None)
    }

    /// The same, for `board` in place of the one that it names.
    pub fn read_for(files: &Files, board: Option<&'static Board>) -> Result<Self, Problem> {
        [MANIFEST, BOARD_FILE].into_iter().try_for_each(|name| check_spelling(files, name))?;
        let text = Text::decode(MANIFEST, files.get(MANIFEST).unwrap_or_default()).tidied();
        let mut table = text.parse_toml()?;
        table.iter_mut().for_each(|(_, value)| make_plain(value));
        let reader = Reader(&text);
        if let Some(format) = table.get("format")
            && reader.number("format", format, FORMAT..=FORMAT).is_err()
        {
            let cause = format!("this Tussock reads only `format = {FORMAT}`");
            return Err(text.problem(format.span(), cause, "Update Tussock, or remove the line."));
        }
        let default = || find_board(tussock_board_spec::DEFAULT).expect("the default board exists");
        let named = table.get("board").map(|name| reader.board(name)).transpose()?;
        let own = own_board::read(files)?
            .filter(|own| board.is_none_or(|board| board.name == own.base.name));
        if let Some((own, name)) = own
            .as_ref()
            .zip(table.get("board"))
            .filter(|(own, _)| board.is_none() && named.is_some_and(|it| it.name != own.base.name))
        {
            let cause = format!("{BOARD_FILE} describes a board with the {}", own.base.wiring.chip);
            return Err(text.problem(
                name.span(),
                cause,
                format!("Remove this line, or remove {BOARD_FILE}."),
            ));
        }
        let board = board.or(own.as_ref().map(|own| own.base)).or(named).unwrap_or_else(default);
        let (wiring, own_board) =
            own.map_or((board.wiring.clone(), None), |own| (own.wiring, Some(own.text)));
        let handlers = handler::from_files(files)?;
        let request = persist::first_request(&table);
        let must_link = request.is_some() && board.persist.excludes_loader;
        let tasks = task::from_files(files, board, &handlers, must_link)?;
        let mut manifest = Self {
            board,
            wiring,
            own_board,
            tasks,
            handlers,
            network: None,
            gateway: None,
            peripherals: Vec::new(),
            main_ports: Vec::new(),
        };
        for (key, value) in &table {
            const KEYS: [&str; 10] = [
                "board",
                "tasks",
                "handlers",
                "channels",
                "buffers",
                "maps",
                "peripherals",
                "format",
                NETWORK,
                gateway::KEY,
            ];
            let section = key.get_ref().as_ref();
            match section {
                "format" | "board" | "peripherals" | NETWORK | gateway::KEY => continue,
                _ if KEYS.contains(&section) => {}
                _ => return Err(reader.unknown_key(key, &KEYS)),
            }
            for (name, entry) in reader.table(section, value)? {
                match section {
                    "tasks" => reader.task(name, entry, &mut manifest, must_link)?,
                    "handlers" => reader.handler(name, entry, &mut manifest)?,
                    "channels" => reader.channel(name, entry, &mut manifest)?,
                    "maps" => reader.map(name, entry, &mut manifest)?,
                    _ => reader.buffer(name, entry, &mut manifest)?,
                }
            }
        }
        manifest.handlers.iter().try_for_each(Handler::check_attached)?;
        request.map_or(Ok(()), |request| reader.check_persistence(request, &table, &manifest))?;
        manifest.network = reader.network(&table, &manifest)?;
        manifest.gateway = reader.gateway(&table, &manifest)?;
        manifest.peripherals = reader.peripherals(&table, &manifest)?;
        Ok(manifest)
    }

    /// Whether the firmware lies behind a bootloader.
    pub fn has_bootloader(&self) -> bool {
        self.gateway.is_some() && self.board.boot.is_some()
    }

    /// Whether the firmware has the loader, for a task or for a handler.
    pub fn loads(&self) -> bool {
        !self.handlers.is_empty() || self.tasks.iter().any(|task| task.is_loaded)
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

    fn table<'v, 'a>(&self, name: &str, value: &'v Value<'a>) -> Result<&'v DeTable<'a>, Problem> {
        value.get_ref().as_table().ok_or_else(|| {
            let remedy = "Start each with a line such as `[tasks.NAME]` or `[channels.NAME]`, and put its settings below that.";
            self.0.problem(value.span(), format!("`{name}` is not a section"), remedy)
        })
    }

    fn number(&self, key: &str, value: &Value, range: RangeInclusive<u32>) -> Result<u32, Problem> {
        let integer = match value.get_ref() {
            DeValue::Integer(integer) => Some((integer.as_str(), integer.radix())),
            DeValue::String(text) if text.parse::<i64>().is_ok() => Some((text.as_ref(), 10)),
            _ => None,
        };
        let number = integer.and_then(|(digits, radix)| u32::from_str_radix(digits, radix).ok());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            let fault = if integer.is_some() { "out of range" } else { "not a whole number" };
            let (least, most) = range.into_inner();
            let remedy = format!("Give a number from {least} to {most}, with no unit.");
            self.0.problem(value.span(), format!("`{key}` is {fault}"), remedy)
        })
    }

    fn flag(&self, key: &str, value: &Value) -> Result<bool, Problem> {
        as_flag(value).ok_or_else(|| {
            let remedy = format!("Write `{key} = true`, with no quotes.");
            self.0.problem(value.span(), format!("`{key}` is not true or false"), remedy)
        })
    }

    fn unknown_key(&self, key: &Key, known: &[&str]) -> Problem {
        let remedy = suggest(key.get_ref(), "keys here", known.iter().copied());
        self.0.problem(key.span(), format!("unknown key `{}`", key.get_ref()), remedy)
    }
}

/// Ignoring `tussock.toml`, Notepad's `Tussock.toml.txt` or a browser's `Tussock (1).toml` would silently give the defaults.
fn check_spelling(files: &Files, name: &str) -> Result<(), Problem> {
    let stem = name.trim_end_matches(".toml").to_ascii_lowercase();
    let is_near = |path: &&str| {
        let path = path.to_ascii_lowercase();
        let Some(rest) = path.strip_prefix(&stem) else { return false };
        let ending = rest.trim_start_matches(|it: char| " ()".contains(it) || it.is_ascii_digit());
        let is_whole = ending == rest && [".toml.txt", ".toml.toml", ".toml.rtf"].contains(&ending);
        is_whole || ending == ".toml" && (ending == rest || rest.contains('('))
    };
    match files.iter().map(|(path, _)| path.as_str()).find(is_near) {
        Some(path) if files.get(name).is_none() => {
            let cause = "the file is not read under this name";
            Err(Problem::in_file(path, cause, format!("Rename it to {name}.")))
        }
        _ => Ok(()),
    }
}

/// Every string of a manifest is a name, a type or a time, in which capitals and outer spaces mean nothing.
fn make_plain(value: &mut Value) {
    match value.get_mut() {
        DeValue::String(text) => {
            *text = text.chars().map(plain).collect::<String>().trim().to_owned().into()
        }
        DeValue::Array(items) => items.iter_mut().for_each(make_plain),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, value)| make_plain(value)),
        _ => {}
    }
}

fn as_flag(value: &Value) -> Option<bool> {
    value.get_ref().as_bool().or_else(|| value.get_ref().as_str()?.parse().ok())
}

fn is_name(name: &str) -> bool {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    let starts_well = name.starts_with(|first: char| first.is_ascii_lowercase());
    starts_well && name.len() <= MAX_NAME_BYTES && name.bytes().all(allowed)
}
