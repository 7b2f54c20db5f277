//! A program's globals, taken apart into numbers by the types in its DWARF.

use gimli::{AttributeValue, DwAt, Operation, Reader as _, UnitOffset, UnitRef};
use tussock_bpf::abi::region;
use tussock_ebpf::notes::{Kind, Number, Variable};

use super::debug_info::{DebugInfo, Reader};

/// No type that fits among the globals has more parts. This bounds one that is made of empty parts.
const MAX_STEPS: usize = 50_000;
const MAX_DEPTH: usize = 32;

type Entry<'a> = gimli::DebuggingInformationEntry<'a, 'a, Reader>;

struct Walk<'a> {
    unit: UnitRef<'a, Reader>,
    found: &'a mut Vec<Variable>,
    steps: usize,
}

impl DebugInfo {
    pub fn variables(&self) -> Vec<Variable> {
        let (mut found, mut headers) = (Vec::new(), self.dwarf.units());
        while let Ok(Some(Ok(unit))) =
            headers.next().map(|header| header.map(|header| self.dwarf.unit(header)))
        {
            let mut walk = Walk { unit: unit.unit_ref(&self.dwarf), found: &mut found, steps: 0 };
            let mut entries = unit.entries();
            while let Ok(Some((_, entry))) = entries.next_dfs() {
                if entry.tag() == gimli::DW_TAG_variable {
                    walk.global(entry);
                }
            }
        }
        found.sort_by_key(|variable| variable.offset);
        // Functions and modules may each have a global of the same name.
        for index in 0..found.len() {
            if found[..index].iter().any(|other| other.name == found[index].name) {
                let offset = found[index].offset;
                found[index].name += &format!("@{offset}");
            }
        }
        found
    }
}

fn number(entry: &Entry, name: DwAt) -> Option<u32> {
    entry.attr(name).ok()??.udata_value()?.try_into().ok()
}

fn type_of(entry: &Entry) -> Option<UnitOffset> {
    match entry.attr_value(gimli::DW_AT_type).ok()?? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

impl<'a> Walk<'a> {
    fn name(&self, entry: &Entry) -> Option<String> {
        let name = self.unit.attr_string(entry.attr_value(gimli::DW_AT_name).ok()??).ok()?;
        Some(name.to_string_lossy().ok()?.chars().take(64).collect())
    }

    fn global(&mut self, entry: &Entry) -> Option<()> {
        let location = entry.attr_value(gimli::DW_AT_location).ok()??.exprloc_value()?;
        let Operation::Address { address } =
            location.operations(self.unit.encoding()).next().ok()??
        else {
            return None;
        };
        let is_global = (address >> 32) as usize == region::STATICS;
        self.add(self.name(entry).filter(|_| is_global)?, type_of(entry)?, address as u32, 0)
            .map(drop)
    }

    fn children(&self, parent: UnitOffset, tag: gimli::DwTag) -> Option<Vec<Entry<'a>>> {
        let (mut tree, mut found) = (self.unit.unit.entries_tree(Some(parent)).ok()?, Vec::new());
        let mut children = tree.root().ok()?.children();
        while let Some(child) = children.next().ok()? {
            if child.entry().tag() == tag {
                found.push(self.unit.unit.entry(child.entry().offset()).ok()?);
            }
        }
        Some(found)
    }

    fn push(&mut self, name: String, offset: u32, bytes: u32, kind: Kind) -> Option<u32> {
        let (number, elements) = match bytes {
            0 => return Some(0),
            1 | 2 | 4 | 8 => (Number { bytes, kind }, None),
            _ => (Number { bytes: 1, kind: Kind::Unsigned }, Some(bytes)),
        };
        self.found.push(Variable { name, region: region::STATICS, offset, number, elements });
        Some(bytes)
    }

    /// Adds the numbers of a value, and gives its size.
    fn add(&mut self, name: String, kind: UnitOffset, offset: u32, depth: usize) -> Option<u32> {
        self.steps += 1;
        let entry = self
            .unit
            .unit
            .entry(kind)
            .ok()
            .filter(|_| self.steps < MAX_STEPS && depth < MAX_DEPTH)?;
        let size = number(&entry, gimli::DW_AT_byte_size);
        match (entry.tag(), type_of(&entry)) {
            (gimli::DW_TAG_pointer_type, _) => self.push(name, offset, 8, Kind::Pointer),
            (gimli::DW_TAG_base_type, _) => {
                let kind = match entry.attr_value(gimli::DW_AT_encoding).ok()?? {
                    AttributeValue::Encoding(gimli::DW_ATE_signed | gimli::DW_ATE_signed_char) => {
                        Kind::Signed
                    }
                    AttributeValue::Encoding(gimli::DW_ATE_boolean) => Kind::Boolean,
                    _ => Kind::Unsigned,
                };
                self.push(name, offset, size?, kind)
            }
            (gimli::DW_TAG_array_type, Some(element)) => {
                let lengths = self.children(kind, gimli::DW_TAG_subrange_type)?;
                let count = lengths
                    .iter()
                    .try_fold(1u32, |all, it| all.checked_mul(number(it, gimli::DW_AT_count)?))?;
                self.array(name, element, count, offset, depth + 1)
            }
            (gimli::DW_TAG_structure_type, _) => {
                let members = self.children(kind, gimli::DW_TAG_member)?;
                let places: Option<Vec<_>> = members
                    .iter()
                    .map(|member| {
                        let is_whole = number(member, gimli::DW_AT_bit_size).is_none();
                        number(member, gimli::DW_AT_data_member_location).filter(|_| is_whole)
                    })
                    .collect();
                // A structure of bit fields, and an enum of Rust's that holds values, are shown as they lie.
                let Some(places) = places.filter(|places| !places.is_empty()) else {
                    return self.push(name, offset, size?, Kind::Unsigned);
                };
                for (member, place) in members.iter().zip(places) {
                    // A wrapper such as `Global` adds nothing to the name.
                    let field = self.name(member).filter(|_| members.len() > 1);
                    let name = field.map_or(name.clone(), |field| {
                        format!("{name}.{}", field.trim_start_matches("__"))
                    });
                    self.add(name, type_of(member)?, offset.checked_add(place)?, depth + 1)?;
                }
                size
            }
            (_, Some(inner)) => self.add(name, inner, offset, depth + 1),
            (_, None) => self.push(name, offset, size?, Kind::Unsigned),
        }
    }

    fn array(
        &mut self,
        name: String,
        element: UnitOffset,
        count: u32,
        offset: u32,
        depth: usize,
    ) -> Option<u32> {
        let (before, mut stride) = (self.found.len(), 0u32);
        for index in 0..count {
            stride = self.add(
                format!("{name}[{index}]"),
                element,
                offset.checked_add(index.checked_mul(stride)?)?,
                depth,
            )?;
            if let [only] = &mut self.found[before..]
                && (only.elements, only.number.bytes) == (None, stride)
            {
                (only.name, only.elements) = (name, Some(count));
                break;
            }
        }
        stride.checked_mul(count)
    }
}
