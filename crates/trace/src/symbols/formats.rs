//! Checks that a log is safe to hand to defmt-decoder.
//!
//! That library trusts its input: it allocates whatever a length says, recurses as deep as the values
//! nest, and repeats a value as often as a format asks. This walks the frame the same way first,
//! adding up the work and building nothing.

use std::collections::{BTreeMap, HashMap};

use defmt_decoder::{Table, Tag};
use defmt_parser::{DisplayHint, Fragment, ParserMode, Type};
use serde::Deserialize;

use super::contained;

pub const MISMATCH: &str = "a log did not match its format";
const TOO_LARGE: &str = "a log was too large or too deeply nested to show";
const UNSUPPORTED: &str = "a log's format is too large, pads beyond 256 columns or uses :cbor";

/// The work allowed for a log, roughly in bytes of text: this much, and some for each byte sent.
const BASE_WORK: usize = 32_768;
const WORK_PER_BYTE: usize = 256;
const MAX_DEPTH: usize = 64;
const MAX_PADDING: usize = 256;

type Checked<T> = Result<T, &'static str>;

/// A [`Table`]'s private fields, in their order, read back from its serialised form. Taking them from
/// the ELF again could give a different answer than the library got.
#[derive(Deserialize)]
struct Contents {
    timestamp: Option<Entry>,
    entries: BTreeMap<usize, Entry>,
    bitflags: Vec<(FlagsKey, Vec<(String, u128)>)>,
}

/// A tag, a format and a symbol.
type Entry = (Tag, String, String);
type FlagsKey = (String, String, String, Option<String>);

/// A format string, or one variant of an enum's.
struct Shape {
    text_bytes: usize,
    arguments: Vec<Argument>,
}

struct Argument {
    kind: Type,
    uses: usize,
    /// What its hint may add to each number inside it.
    padding: usize,
}

struct Format {
    text_bytes: usize,
    whole: Checked<Shape>,
    /// Empty unless the text has a bar, by which defmt tells an enum.
    variants: Vec<Checked<Shape>>,
}

pub struct Formats {
    timestamp: Option<Format>,
    by_index: HashMap<usize, Format>,
}

impl Formats {
    pub fn of(table: &Table) -> postcard::Result<Self> {
        let Contents { timestamp, entries, bitflags } =
            postcard::from_bytes(&postcard::to_stdvec(table)?)?;
        let names = |flags: &[(String, u128)]| flags.iter().map(|(name, _)| name.len() + 3).sum();
        let flag_bytes = bitflags.iter().map(|(_, flags)| names(flags)).max().unwrap_or(0);
        let format = |(_, text, _): Entry| Format::parse(&text, flag_bytes);
        Ok(Formats {
            timestamp: timestamp.map(format),
            by_index: entries.into_iter().map(|(index, entry)| (index, format(entry))).collect(),
        })
    }

    pub fn check(&self, frame: &[u8]) -> Checked<()> {
        let limit = BASE_WORK + WORK_PER_BYTE * frame.len();
        let mut walk = Walk { formats: self, bytes: frame, work_left: limit };
        let statement = walk.format()?;
        let top = Nesting { depth: 0, uses: 1, padding: 0 };
        self.timestamp.iter().chain([statement]).try_for_each(|each| walk.shape(&each.whole, top))
    }
}

impl Format {
    /// `flag_bytes` is the longest that a set of bitflags can be as text.
    fn parse(text: &str, flag_bytes: usize) -> Self {
        let shape = |text| Shape::parse(text, flag_bytes);
        let is_enum = text.contains('|') && text.len() <= BASE_WORK;
        let variants = text.split('|').filter(|_| is_enum).map(shape).collect();
        Format { text_bytes: text.len(), whole: shape(text), variants }
    }
}

impl Shape {
    fn parse(text: &str, flag_bytes: usize) -> Checked<Self> {
        if text.len() > BASE_WORK || names_a_large_index(text) {
            return Err(UNSUPPORTED);
        }
        let fragments = contained(|| defmt_parser::parse(text, ParserMode::ForwardsCompatible));
        let mut arguments = BTreeMap::new();
        for fragment in fragments.and_then(Result::ok).ok_or(MISMATCH)? {
            let Fragment::Parameter(parameter) = fragment else { continue };
            let padding = match parameter.hint {
                Some(
                    DisplayHint::NoHint { zero_pad }
                    | DisplayHint::Hexadecimal { zero_pad, .. }
                    | DisplayHint::Octal { zero_pad, .. }
                    | DisplayHint::Binary { zero_pad, .. },
                ) => (zero_pad <= MAX_PADDING).then_some(zero_pad).ok_or(UNSUPPORTED)?,
                Some(DisplayHint::Bitflags { .. }) => flag_bytes,
                // Its parser recurses without a limit.
                Some(DisplayHint::Cbor) => return Err(UNSUPPORTED),
                _ => 0,
            };
            let first = Argument { kind: parameter.ty.clone(), uses: 0, padding };
            let argument = arguments.entry(parameter.index).or_insert(first);
            argument.uses += 1;
            argument.padding = argument.padding.max(padding);
            if let (Type::BitField(all), Type::BitField(bits)) = (&mut argument.kind, parameter.ty)
            {
                *all = all.start.min(bits.start)..all.end.max(bits.end);
            }
        }
        Ok(Shape { text_bytes: text.len(), arguments: arguments.into_values().collect() })
    }
}

/// The parser allocates as many slots as the largest argument index says.
fn names_a_large_index(text: &str) -> bool {
    let unescaped = text.replace("{{", "");
    let digits = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count();
    unescaped.split('{').skip(1).any(|rest| digits(rest) > 3)
}

#[derive(Clone, Copy)]
struct Nesting {
    depth: usize,
    /// How many times the enclosing formats show this value.
    uses: usize,
    padding: usize,
}

struct Walk<'a> {
    formats: &'a Formats,
    bytes: &'a [u8],
    work_left: usize,
}

impl<'a> Walk<'a> {
    fn shape(&mut self, shape: &Checked<Shape>, outer: Nesting) -> Checked<()> {
        let shape = shape.as_ref().map_err(|why| *why)?;
        self.spend(shape.text_bytes + 8, outer)?;
        if outer.depth == MAX_DEPTH {
            return Err(TOO_LARGE);
        }
        shape.arguments.iter().try_for_each(|argument| {
            let uses = outer.uses.saturating_mul(argument.uses);
            let padding = outer.padding.max(argument.padding);
            self.argument(&argument.kind, Nesting { depth: outer.depth + 1, uses, padding })
        })
    }

    fn argument(&mut self, kind: &Type, nesting: Nesting) -> Checked<()> {
        let length = match kind {
            Type::Bool | Type::I8 | Type::U8 => 1,
            Type::I16 | Type::U16 => 2,
            Type::I32 | Type::U32 | Type::Isize | Type::Usize | Type::F32 | Type::Char => 4,
            Type::I64 | Type::U64 | Type::F64 => 8,
            Type::I128 | Type::U128 => 16,
            Type::BitField(bits) => {
                usize::from(bits.end.div_ceil(8) - bits.start / 8).next_power_of_two()
            }
            Type::U8Array(length) => *length,
            Type::Str | Type::U8Slice => self.number(4)?,
            Type::Debug | Type::Display => {
                self.bytes.iter().position(|byte| *byte == 0xff).ok_or(MISMATCH)? + 1
            }
            Type::IStr => {
                let text_bytes = self.format()?.text_bytes;
                return self.spend(text_bytes, nesting);
            }
            Type::Format => return self.values(1, nesting),
            Type::FormatArray(count) => return self.values(*count, nesting),
            Type::FormatSlice => {
                let count = self.number(4)?;
                return self.values(count, nesting);
            }
            Type::FormatSequence => {
                while !self.bytes.starts_with(&[0, 0]) {
                    let format = self.format()?;
                    self.shape(&format.whole, nesting)?;
                }
                return self.number(2).map(drop);
            }
        };
        self.bytes = self.bytes.get(length..).ok_or(MISMATCH)?;
        self.spend(length * (4 + nesting.padding), nesting)
    }

    fn values(&mut self, count: usize, nesting: Nesting) -> Checked<()> {
        let format = self.format()?;
        self.spend(format.text_bytes / 16, nesting)?;
        for _ in 0..count {
            let shape = match format.variants.len() {
                0 => &format.whole,
                variants => {
                    // Finding a variant means scanning the text, which is cheaper than showing it.
                    self.spend(format.text_bytes / 16, nesting)?;
                    let discriminant = self.number(if variants <= 256 { 1 } else { 2 })?;
                    format.variants.get(discriminant).ok_or(MISMATCH)?
                }
            };
            self.shape(shape, nesting)?;
        }
        Ok(())
    }

    fn format(&mut self) -> Checked<&'a Format> {
        let format = self.formats.by_index.get(&self.number(2)?).ok_or(MISMATCH)?;
        if format.text_bytes > BASE_WORK { Err(UNSUPPORTED) } else { Ok(format) }
    }

    fn number(&mut self, length: usize) -> Checked<usize> {
        let bytes = self.bytes.split_off(..length).ok_or(MISMATCH)?;
        Ok(bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    fn spend(&mut self, work: usize, nesting: Nesting) -> Checked<()> {
        let work = work.saturating_mul(nesting.uses);
        self.work_left = self.work_left.checked_sub(work).ok_or(TOO_LARGE)?;
        Ok(())
    }
}
