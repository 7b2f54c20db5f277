//! What an ELF says about a trace: its build ID, its log formats and its source lines.

mod build;
mod debug_info;
mod formats;
mod metered;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use defmt_decoder::Table;
use object::read::elf::ElfFile32;
use object::{Object, ObjectSymbol, SymbolKind};
use tussock_api::event::{Detail, Level};
use tussock_ebpf::Built;
use tussock_update::host::{Bundle, BundledTask};
use tussock_wire::package::{Header, Kind};

pub use self::build::BuildSymbols;
use self::debug_info::DebugInfo;
use self::formats::Formats;
use crate::{MAX_TEXT_BYTES, shorten, text};

pub const MAX_BUILD_ID_BYTES: usize = 64;
const MAX_ELF_BYTES: usize = 64 << 20;
const MAX_SECTIONS: usize = 256;
/// Symbols can share their names' bytes, so the size of the file does not bound this sum.
const MAX_SYMBOL_NAME_BYTES: usize = 16 << 20;
/// The longest function name or path in an event.
const MAX_NAME_BYTES: usize = 512;

type Elf<'data> = ElfFile32<'data, object::LittleEndian>;

/// Why an ELF cannot explain a trace.
#[derive(Debug, thiserror::Error)]
pub enum SymbolsError {
    #[error("the firmware is not a 32-bit little-endian ELF file: {0}")]
    NotElf(#[from] object::Error),
    #[error("the firmware has no GNU build ID; build it with Tussock's toolchain")]
    NoBuildId,
    #[error("the firmware has more than {limit} {what}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("the firmware's table of log formats cannot be read: {0}")]
    LogTable(String),
    #[error("the tasks behind the firmware are damaged, or from a newer Tussock; build it again")]
    Bundle,
}

/// The GNU build ID of an ELF, in lower-case hex.
pub fn build_id(elf: &[u8]) -> Result<String, SymbolsError> {
    build_id_of(&open(elf)?)
}

fn build_id_of(file: &Elf) -> Result<String, SymbolsError> {
    let id = file.build_id()?.filter(|id| (1..=MAX_BUILD_ID_BYTES).contains(&id.len()));
    id.map(hex::encode).ok_or(SymbolsError::NoBuildId)
}

fn open(elf: &[u8]) -> Result<Elf<'_>, SymbolsError> {
    at_most(elf.len(), MAX_ELF_BYTES, "bytes with its debug information")?;
    let file = Elf::parse(elf)?;
    at_most(file.sections().count(), MAX_SECTIONS, "sections")?;
    Ok(file)
}

fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), SymbolsError> {
    if count > limit { Err(SymbolsError::TooLarge { what, limit }) } else { Ok(()) }
}

/// A line of source.
#[derive(Clone)]
pub struct Place {
    /// Relative to the project if it is in it.
    pub file: String,
    pub line: Option<u32>,
    pub in_project: bool,
}

impl Place {
    pub fn new(path: &str, line: Option<u32>) -> Self {
        let file = path.strip_prefix("/project/").unwrap_or(path).trim_start_matches("./");
        let in_project = !file.starts_with('/') && file.split('/').all(|part| part != "..");
        let file = shorten(text(file.as_bytes()), MAX_NAME_BYTES);
        Place { file, line: line.filter(|line| *line > 0), in_project }
    }
}

struct Function {
    start: u64,
    size: u64,
    name: String,
}

/// One ELF, parsed once and shared by the decoders of every board that runs it.
pub struct Symbols {
    build_id: String,
    logs: Option<(Table, Formats)>,
    log_places: HashMap<u64, Place>,
    /// Absent if it is damaged. Backtraces then have only the names in `functions`.
    debug_info: Option<DebugInfo>,
    /// In order of address.
    functions: Vec<Function>,
    tasks: Vec<Arc<Symbols>>,
    handlers: Vec<Arc<Built>>,
}

impl Symbols {
    /// Reads a firmware, with any loaded tasks that are bundled behind it.
    pub fn parse(bundle: &[u8]) -> Result<Self, SymbolsError> {
        let bundle = Bundle::parse(bundle).map_err(|_| SymbolsError::Bundle)?;
        let tasks = task_files(&bundle)
            .map(|elf| Self::of_one(elf).map(Arc::new))
            .collect::<Result<_, _>>()?;
        let handlers = Built::all(&bundle).into_iter().map(Arc::new).collect();
        Ok(Symbols { tasks, handlers, ..Self::of_one(bundle.firmware)? })
    }

    pub(crate) fn handlers(&self) -> &[Arc<Built>] {
        &self.handlers
    }

    pub(crate) fn tasks(&self) -> &[Arc<Symbols>] {
        &self.tasks
    }

    pub(crate) fn of_one(elf: &[u8]) -> Result<Self, SymbolsError> {
        let file = open(elf)?;
        let build_id = build_id_of(&file)?;
        let (mut functions, mut name_bytes) = (Vec::new(), 0);
        let mut addresses = HashMap::new();
        for symbol in file.symbols() {
            let name = symbol.name_bytes()?;
            name_bytes += name.len();
            at_most(name_bytes, MAX_SYMBOL_NAME_BYTES, "bytes of symbol names")?;
            if symbol.kind() == SymbolKind::Text {
                // The low bit marks Thumb code.
                let start = symbol.address() & !1;
                functions.push(Function { start, size: symbol.size(), name: text(name) });
            } else if name.starts_with(b"{") {
                addresses.insert(name, symbol.address());
            }
        }
        functions.sort_by_key(|function| function.start);

        let unreadable = |why: String| SymbolsError::LogTable(shorten(why, MAX_NAME_BYTES));
        let table = contained(|| Table::parse(elf))
            .ok_or_else(|| unreadable("it is damaged".to_owned()))?
            .map_err(|error| unreadable(error.to_string()))?;
        let logs = table.map(|table| Formats::of(&table).map(|formats| (table, formats)));
        let logs = logs.transpose().map_err(|error| unreadable(error.to_string()))?;
        let (debug_info, log_places) =
            contained(|| DebugInfo::read(&file, &addresses).ok()).flatten().unzip();
        let log_places = log_places.unwrap_or_default();
        Ok(Symbols {
            build_id,
            logs,
            log_places,
            debug_info,
            functions,
            tasks: Vec::new(),
            handlers: Vec::new(),
        })
    }

    /// The GNU build ID, in lower-case hex.
    pub fn build_id(&self) -> &str {
        &self.build_id
    }

    /// Formats one raw defmt frame.
    pub(crate) fn log(&self, frame: &[u8]) -> Result<Detail, &'static str> {
        let (table, formats) = self.logs.as_ref().ok_or(formats::MISMATCH)?;
        formats.check(frame)?;
        let (message, level, index) = contained(|| {
            let (frame, _) = table.decode(frame).ok()?;
            Some((frame.display_message().to_string(), frame.level(), frame.index()))
        })
        .flatten()
        .ok_or(formats::MISMATCH)?;
        let level = level.map(|level| match level {
            defmt_parser::Level::Trace => Level::Trace,
            defmt_parser::Level::Debug => Level::Debug,
            defmt_parser::Level::Info => Level::Info,
            defmt_parser::Level::Warn => Level::Warn,
            defmt_parser::Level::Error => Level::Error,
        });
        let place = self.log_places.get(&index);
        Ok(Detail::Log {
            message: shorten(text(message.as_bytes()), MAX_TEXT_BYTES),
            level,
            file: place.map(|place| place.file.clone()),
            line: place.and_then(|place| place.line),
        })
    }

    /// Reads the log of a task in C: the address of the call, a level and the text.
    pub(crate) fn log_of_c(&self, frame: &[u8], shift: u32) -> Result<Detail, &'static str> {
        const LEVELS: [Level; 5] =
            [Level::Trace, Level::Debug, Level::Info, Level::Warn, Level::Error];
        let Some((address, [level, message @ ..])) = frame.split_first_chunk() else {
            return Err("a log of a task in C was cut short");
        };
        let calls = self.calls_at(u32::from_le_bytes(*address).wrapping_add(shift));
        let place = calls.into_iter().filter_map(|(_, place)| place).find(|place| place.in_project);
        Ok(Detail::Log {
            message: shorten(text(message.trim_ascii_end()), MAX_TEXT_BYTES),
            level: LEVELS.get(usize::from(*level)).copied(),
            line: place.as_ref().and_then(|place| place.line),
            file: place.map(|place| place.file),
        })
    }

    /// The calls that are active at `address`, innermost first. All but the last were inlined.
    pub(crate) fn calls_at(&self, address: u32) -> Vec<(String, Option<Place>)> {
        let address = u64::from(address);
        let from_symbols = || {
            let after = self.functions.partition_point(|function| function.start <= address);
            let function = self.functions[..after].last()?;
            (address - function.start < function.size).then(|| demangle(&function.name))
        };
        let calls = self.debug_info.as_ref().and_then(|info| contained(|| info.calls_at(address)));
        let mut calls = calls.and_then(Result::ok).unwrap_or_default();
        if calls.is_empty() {
            calls.push((None, None));
        }
        let named = |(name, place): (Option<String>, _)| Some((name.or_else(from_symbols)?, place));
        calls.into_iter().filter_map(named).collect()
    }
}

/// The ELF files of a build's loaded tasks. A handler has notes in that place, and one of Tock's apps nothing.
pub(crate) fn task_files<'a>(bundle: &Bundle<'a>) -> impl Iterator<Item = &'a [u8]> {
    let is_handler = |task: &BundledTask| {
        Header::parse(task.package).is_ok_and(|it| it.fields.kind == Kind::Handler as u32)
    };
    bundle
        .tasks
        .iter()
        .filter(move |task| !task.elf.is_empty() && !is_handler(task))
        .map(|task| task.elf)
}

fn demangle(name: &str) -> String {
    let name = addr2line::demangle_auto(name.into(), Some(gimli::DW_LANG_Rust));
    shorten(text(name.as_bytes()), MAX_NAME_BYTES)
}

/// Runs library code that was written for trusted input, and may panic on any other.
fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
