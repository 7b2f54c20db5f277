//! Links an eBPF object file, which no linker of LLVM's does. Each function and variable is in a section of its own.

mod debug_info;
mod variables;

use std::collections::HashMap;

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionIndex, SectionKind,
};
use tussock_bpf::Instruction;
use tussock_bpf::abi::{MAX_INSTRUCTIONS, helper, region};
use tussock_wire::handler::MAX_STATIC_BYTES;

use self::debug_info::DebugInfo;
use crate::handler::{ENTRY, lacks_entry, stack_sizes};
use crate::protocol::{Linked, Mistake};

const MAX_CONSTANT_BYTES: u32 = 64 << 10;
/// Code has no address on a board. This one is for its debug information.
const CODE: usize = region::COUNT;

/// The kinds of relocation, from Linux's "BPF LLVM Relocations". Each has its addend in place.
const WIDE_CONSTANT: u32 = 1;
const ADDRESS_64: u32 = 2;
const ADDRESS_32: u32 = 3;
const CALL: u32 = 10;

type File<'a> = ElfFile64<'a, LittleEndian>;
type Section<'a> = ElfSection64<'a, 'a, LittleEndian>;
type Symbol<'a> = ElfSymbol64<'a, 'a, LittleEndian>;

struct Layout<'a> {
    file: &'a File<'a>,
    /// The sections that the program has.
    addresses: HashMap<SectionIndex, u64>,
}

fn mistake(cause: impl Into<String>, remedy: &str) -> Mistake {
    Mistake { place: None, cause: cause.into(), remedy: remedy.to_owned() }
}

fn damaged() -> Mistake {
    mistake(
        "the compiler's output is not an eBPF program",
        "Remove any assembly and any choice of section.",
    )
}

pub(super) fn link(object: &[u8]) -> Result<Linked, Mistake> {
    let file = File::parse(object).map_err(|_| damaged())?;
    let entry = file
        .symbol_by_name(ENTRY)
        .filter(|entry| entry.address() == 0)
        .and_then(|entry| entry.section_index());
    let mut layout = Layout { file: &file, addresses: HashMap::new() };
    let mut sections = layout.reach(entry.ok_or_else(|| lacks_entry(true))?);
    // The entry comes first. Globals are in an order that only their names and types decide.
    sections[1..].sort_by_key(|section| {
        let name = section.name().unwrap_or_default();
        (std::cmp::Reverse(section.align()), name.splitn(3, '.').last().unwrap_or(name).to_owned())
    });
    let mut parts: [Vec<u8>; CODE + 1] = Default::default();
    for section in &sections {
        let (index, most, what, remedy) = match section.kind() {
            SectionKind::Text => {
                (CODE, 8 * MAX_INSTRUCTIONS as u32, "code", "Move some of its work to a task.")
            }
            // A constant that holds an address is data only so that a loader could change it.
            SectionKind::Data | SectionKind::UninitializedData
                if !section.name().is_ok_and(|name| name.starts_with(".data.rel.ro")) =>
            {
                (region::STATICS, MAX_STATIC_BYTES, "globals", "Put large tables in a map.")
            }
            _ => (region::CONSTANTS, MAX_CONSTANT_BYTES, "constants", "Shrink its tables."),
        };
        let start = (parts[index].len() as u64).next_multiple_of(section.align().clamp(1, 8));
        if start.saturating_add(section.size()) > most.into() {
            return Err(mistake(format!("this handler has over {most} bytes of {what}"), remedy));
        }
        layout.addresses.insert(section.index(), region::address(index, start as u32));
        parts[index].resize((start + section.size()) as usize, 0);
        // LLVM writes nothing behind a call that never returns, and the verifier wants an end there.
        let last = section.data().ok().and_then(<[u8]>::last_chunk::<8>);
        if index == CODE && last.is_some_and(|last| last[0] == 0x85) {
            parts[index].extend(Instruction::new(0x95, 0, 0, 0, 0).to_bytes());
        }
    }
    let debug_info = DebugInfo::read(&layout);
    for section in &sections {
        let address = layout.addresses[&section.index()];
        let bytes = layout.relocated(section).map_err(|(offset, mistake)| Mistake {
            place: debug_info.as_ref().and_then(|info| info.place(address + offset)),
            ..mistake
        })?;
        parts[(address >> 32) as usize]
            .get_mut(address as u32 as usize..)
            .into_iter()
            .flatten()
            .zip(bytes)
            .for_each(|(place, byte)| *place = byte);
    }
    let [code, constants, statics] = [CODE, region::CONSTANTS, region::STATICS].map(|index| {
        let mut part = std::mem::take(&mut parts[index]);
        part.resize(part.len().next_multiple_of(4), 0);
        part
    });
    let (lines, variables) =
        debug_info.map(|info| (info.lines(code.len() / 8), info.variables())).unwrap_or_default();
    let frame_bytes = stack_sizes(&file).map(|(_, bytes)| bytes).max().unwrap_or(0);
    Ok(Linked { code, constants, statics, frame_bytes, lines, variables })
}

impl<'a> Layout<'a> {
    /// The offset, the kind and the symbol of each of a section's relocations.
    fn relocations(&self, section: &Section<'a>) -> impl Iterator<Item = (u64, u32, Symbol<'a>)> {
        section.relocations().filter_map(|(offset, relocation)| {
            match (relocation.flags(), relocation.target()) {
                (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) => {
                    Some((offset, r_type, self.file.symbol_by_index(index).ok()?))
                }
                _ => None,
            }
        })
    }

    /// The entry's section, and all that it leads to.
    fn reach(&self, entry: SectionIndex) -> Vec<Section<'a>> {
        let (mut sections, mut due, mut seen) =
            (Vec::new(), vec![entry], std::collections::HashSet::from([entry]));
        while let Some(Ok(section)) = due.pop().map(|index| self.file.section_by_index(index)) {
            let homes =
                self.relocations(&section).filter_map(|(_, _, symbol)| symbol.section_index());
            due.extend(homes.filter(|home| seen.insert(*home)));
            sections.push(section);
        }
        sections
    }

    /// A section's contents with every address filled in. A mistake comes with its offset.
    fn relocated(&self, section: &Section<'a>) -> Result<Vec<u8>, (u64, Mistake)> {
        let mut bytes = section.data().map_err(|_| (0, damaged()))?.to_vec();
        let own = self.addresses.get(&section.index()).copied();
        for (offset, kind, symbol) in self.relocations(section) {
            let place = bytes.get_mut(offset as usize..).unwrap_or_default();
            // Debug information refers to itself by offsets, and to what has been dropped by nothing of use.
            let home =
                symbol.section_index().map(|home| self.addresses.get(&home).copied().unwrap_or(0));
            let target = home.map(|home| home.wrapping_add(symbol.address()));
            let name = symbol.name().unwrap_or_default();
            match (kind, target) {
                (CALL, None) if name == "__bpf_trap" => patch(place, |_: [u8; 8]| {
                    Instruction::new(0x85, 0, 0, 0, helper::FAIL as i32).to_bytes()
                }),
                (_, None) if own.is_some() => return Err((offset, undefined(name))),
                (WIDE_CONSTANT | ADDRESS_64, Some(target))
                    if own.is_some() && target >> 32 == CODE as u64 =>
                {
                    let cause =
                        "this takes the address of a function, which a handler cannot call through";
                    return Err((offset, mistake(cause, "Call each function by its name.")));
                }
                (CALL, Some(target)) => patch(place, |call| {
                    let call = Instruction::from_bytes(call);
                    let distance = target.wrapping_sub(own.unwrap_or(0) + offset) as i32 / 8;
                    Instruction([call.0[0], distance.wrapping_add(call.immediate()) as u32])
                        .to_bytes()
                }),
                (WIDE_CONSTANT, Some(target)) => patch(place, |mut both: [u8; 16]| {
                    let addend = i32::from_le_bytes([both[4], both[5], both[6], both[7]]);
                    let address = target.wrapping_add(addend as u64).to_le_bytes();
                    both[4..8].copy_from_slice(&address[..4]);
                    both[12..].copy_from_slice(&address[4..]);
                    both
                }),
                (ADDRESS_64, _) => patch(place, |it| {
                    u64::from_le_bytes(it).wrapping_add(target.unwrap_or(0)).to_le_bytes()
                }),
                (ADDRESS_32, _) => patch(place, |it| {
                    u32::from_le_bytes(it).wrapping_add(target.unwrap_or(0) as u32).to_le_bytes()
                }),
                _ => None,
            }
            .ok_or((offset, damaged()))?;
        }
        Ok(bytes)
    }
}

fn patch<const N: usize>(place: &mut [u8], change: impl FnOnce([u8; N]) -> [u8; N]) -> Option<()> {
    place.first_chunk_mut().map(|place| *place = change(*place))
}

fn undefined(name: &str) -> Mistake {
    match crate::handler::lacking(name) {
        Some((cause, remedy)) => mistake(cause, remedy),
        None => mistake(
            format!("`{name}` is not defined"),
            "A handler has no library: define it in this file.",
        ),
    }
}
