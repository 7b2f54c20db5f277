//! What explains a handler's package, as an ELF file does a task's. A build keeps it as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tussock_api::handler::Variables;

/// The version of this format.
pub const FORMAT: u32 = 1;
/// The most variables that are shown.
pub const MAX_VARIABLES: usize = 64;
/// The most elements of one array that are shown.
pub const MAX_ELEMENTS: u32 = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    pub format: u32,
    /// The handler's own file.
    pub file: String,
    /// In rising order of position.
    pub lines: Vec<Line>,
    /// Its globals and maps.
    pub variables: Vec<Variable>,
    /// The names of the board's parts, by number.
    pub parts: BTreeMap<u32, String>,
    /// The name and the number type of each port.
    pub ports: Vec<(String, Number)>,
}

/// The source of the instructions from a position up to the next line's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub position: u32,
    pub file: String,
    pub line: u32,
    pub text: String,
}

/// A number, or an array of numbers. A structure is one for each field.
///
/// A handler's globals outlast a deploy only while the hash of their JSON stays, so its spelling must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub region: usize,
    pub offset: u32,
    pub number: Number,
    /// Absent if it is no array.
    pub elements: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number {
    pub bytes: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Unsigned,
    Signed,
    Boolean,
    Pointer,
}

impl Number {
    /// From a name such as `i16`. A float is only its bits to a handler.
    pub fn named(name: &str) -> Self {
        let bytes =
            name.get(1..).and_then(|bits| bits.parse::<u32>().ok()).map_or(1, |bits| bits / 8);
        Number { bytes, kind: if name.starts_with('i') { Kind::Signed } else { Kind::Unsigned } }
    }

    pub(crate) fn value(self, bits: u64) -> Value {
        let unused = 64 - 8 * self.bytes.clamp(1, 8);
        match self.kind {
            Kind::Signed => ((bits << unused) as i64 >> unused).into(),
            Kind::Boolean => (bits << unused != 0).into(),
            Kind::Unsigned | Kind::Pointer => (bits << unused >> unused).into(),
        }
    }
}

impl Variable {
    /// The offset of each element that is shown.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = u32> {
        (0..self.elements.unwrap_or(1).min(MAX_ELEMENTS))
            .map(|index| self.offset.saturating_add(index.saturating_mul(self.number.bytes)))
    }

    pub(crate) fn holds(&self, region: usize, offset: u32) -> bool {
        let bytes = self.number.bytes.saturating_mul(self.elements.unwrap_or(1));
        region == self.region && offset.wrapping_sub(self.offset) < bytes
    }
}

impl Notes {
    /// The file and the line of an instruction.
    pub fn place(&self, position: u32) -> (&str, u32) {
        let before = self.lines.partition_point(|line| line.position <= position);
        self.lines
            .get(before.saturating_sub(1))
            .map_or((&self.file, 1), |line| (&line.file, line.line))
    }

    /// The names of the parts in a mask.
    pub(crate) fn part_names(&self, mask: u32) -> Vec<String> {
        (0..32)
            .filter(|number| mask >> number & 1 != 0)
            .map(|number| self.part_name(number))
            .collect()
    }

    pub(crate) fn part_name(&self, number: u32) -> String {
        self.parts.get(&number).cloned().unwrap_or_else(|| format!("part {number}"))
    }

    /// The variables, less any of which `byte`, given a region and an offset, does not know every byte.
    pub fn values(&self, byte: impl Fn(usize, u32) -> Option<u8>) -> Variables {
        let value = |variable: &Variable| {
            let element = |offset: u32| {
                let mut bytes = (0..variable.number.bytes.min(8))
                    .rev()
                    .map(|index| byte(variable.region, offset.checked_add(index)?));
                bytes
                    .try_fold(0, |bits, byte| Some(bits << 8 | u64::from(byte?)))
                    .map(|bits| variable.number.value(bits))
            };
            let mut elements = variable.offsets().map(element);
            let value = if variable.elements.is_some() {
                elements.collect::<Option<Value>>()
            } else {
                elements.next()?
            };
            Some((variable.name.clone(), value?))
        };
        self.variables.iter().take(MAX_VARIABLES).filter_map(value).collect()
    }
}

#[test]
fn a_variable_is_spelt_as_in_packages_that_boards_have() {
    let variable = Variable {
        name: "a".into(),
        region: 1,
        offset: 2,
        number: Number::named("i16"),
        elements: None,
    };
    let spelling = r#"{"name":"a","region":1,"offset":2,"number":{"bytes":2,"kind":"signed"},"elements":null}"#;
    assert_eq!(serde_json::to_string(&variable).unwrap(), spelling);
}
