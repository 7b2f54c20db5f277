//! Source lines from DWARF: those of an address, and those of each log statement.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use gimli::{AttributeValue, Dwarf, Error, Reader, Result, UnitRef};
use object::{Object, ObjectSection};

use super::metered::{Allowance, Metered};
use super::{Elf, Place, demangle};

/// How many times over the debug information may be read, to index it and then for all look-ups.
const READINGS: usize = 8;
/// What look-ups read is kept, many times larger, so it also has a limit of its own.
const MAX_LOOKUP_BYTES: usize = 16 << 20;
/// addr2line recurses once for each level of nesting.
const MAX_DEPTH: isize = 256;
/// Some attributes take no bytes, so the meter does not see them.
const MAX_ATTRIBUTES: usize = 32;
/// The most inlined calls at one address.
const MAX_CALLS: usize = 64;
const MAX_CACHED_ADDRESSES: usize = 1024;

type Calls = Vec<(Option<String>, Option<Place>)>;
type Entry<'a> = gimli::DebuggingInformationEntry<'a, 'a, Metered>;

pub struct DebugInfo(Mutex<Lookup>);

struct Lookup {
    context: addr2line::Context<Metered>,
    /// A task that keeps failing sends the same addresses each time.
    cache: HashMap<u64, Calls>,
}

impl DebugInfo {
    /// Also returns the place of each log statement, by the address that `symbols` has for its name.
    pub fn read(file: &Elf, symbols: &HashMap<&[u8], u64>) -> Result<(Self, HashMap<u64, Place>)> {
        let (allowance, mut size) = (Allowance::default(), 0);
        let dwarf = Dwarf::load(|id| {
            let section = file.section_by_name(id.name());
            let bytes = section.and_then(|section| section.data().ok()).unwrap_or_default();
            size += bytes.len();
            // Sections that overlap would each be copied.
            (size <= file.data().len()).then(|| Metered::new(bytes, &allowance)).ok_or(Error::Io)
        })?;
        let enough = READINGS * size + (1 << 20);
        allowance.set(enough);
        let places = log_places(&dwarf, symbols)?;
        allowance.set(enough.min(MAX_LOOKUP_BYTES));
        let context = addr2line::Context::from_dwarf(dwarf)?;
        let lookup = Lookup { context, cache: HashMap::new() };
        Ok((DebugInfo(Mutex::new(lookup)), places))
    }

    pub fn calls_at(&self, address: u64) -> Result<Calls> {
        let lookup = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(calls) = lookup.cache.get(&address) {
            return Ok(calls.clone());
        }
        let mut frames = lookup.context.find_frames(address).skip_all_loads()?;
        let mut calls = Vec::new();
        while calls.len() < MAX_CALLS
            && let Some(frame) = frames.next()?
        {
            let name = frame.function.as_ref().map(|function| function.name.unmetered());
            let place = frame.location.and_then(|at| Some(Place::new(at.file?, at.line)));
            calls.push((name.as_deref().map(demangle), place));
        }
        if lookup.cache.len() == MAX_CACHED_ADDRESSES {
            lookup.cache.clear();
        }
        lookup.cache.insert(address, calls.clone());
        Ok(calls)
    }
}

/// Visits every entry, and so also refuses shapes that would overwhelm addr2line later.
fn log_places(
    dwarf: &Dwarf<Metered>,
    symbols: &HashMap<&[u8], u64>,
) -> Result<HashMap<u64, Place>> {
    let mut places = HashMap::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let unit = unit.unit_ref(dwarf);
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            let attributes = abbreviation.attributes();
            if !(0..=MAX_DEPTH).contains(&depth) || attributes.len() > MAX_ATTRIBUTES {
                return Err(Error::Io);
            }
            entries.skip_attributes(attributes)?;
            if abbreviation.tag() == gimli::DW_TAG_variable
                && attributes.iter().any(|spec| spec.name() == gimli::DW_AT_linkage_name)
            {
                places.extend(log_place(unit, &unit.entry(offset)?, symbols));
            }
        }
    }
    Ok(places)
}

/// defmt declares a static for each statement, whose symbol's address is the statement's index.
fn log_place(
    unit: UnitRef<Metered>,
    variable: &Entry,
    symbols: &HashMap<&[u8], u64>,
) -> Option<(u64, Place)> {
    let attribute = |name| variable.attr_value(name).ok().flatten();
    let name = unit.attr_string(attribute(gimli::DW_AT_linkage_name)?).ok()?;
    let index = *symbols.get(&*name.to_slice().ok()?)?;
    let AttributeValue::FileIndex(file) = attribute(gimli::DW_AT_decl_file)? else { return None };
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file)?;

    let mut path = String::new();
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = [folder, Some(file.path_name())].map(|part| unit.attr_string(part?).ok());
    for part in unit.comp_dir.iter().chain(parts.iter().flatten()) {
        let part = part.to_string_lossy().ok()?;
        if part.starts_with('/') {
            path.clear();
        } else if !path.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        path.push_str(&part);
    }
    let line = attribute(gimli::DW_AT_decl_line)?.udata_value()?.try_into().ok();
    Some((index, Place::new(&path, line)))
}
