//! Follows a function's CFI directives to know its frame at each call.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use tussock_abi::unwind::{RETURN_ADDRESS, STACK_POINTER, UNUSED_SLOT};

use crate::arch::Arch;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    base: u8,
    /// Bytes from the base to the top of the frame.
    size: u32,
    /// The register in each saved word, counted down from the top.
    slots: BTreeMap<u8, u8>,
}

impl Default for Frame {
    fn default() -> Self {
        Frame { base: STACK_POINTER, size: 0, slots: BTreeMap::new() }
    }
}

impl Frame {
    /// The frame as a shape of the unwind table.
    pub fn shape(&self) -> Vec<u8> {
        let has_caller = self.slots.values().any(|&register| register == RETURN_ADDRESS);
        let count = self.slots.keys().last().filter(|_| has_caller).map_or(0, |last| last + 1);
        let mut bytes = (self.size / 4).to_le_bytes().to_vec();
        bytes.extend([self.base, count]);
        bytes.extend((0..count).map(|slot| self.slots.get(&slot).copied().unwrap_or(UNUSED_SLOT)));
        bytes.resize(bytes.len().next_multiple_of(2), 0);
        bytes
    }
}

#[derive(Default)]
pub struct Tracker {
    frame: Frame,
    remembered: Vec<Frame>,
}

impl Tracker {
    pub fn current(&self) -> &Frame {
        &self.frame
    }

    pub fn apply(&mut self, directive: &str, operands: &str, arch: Arch) -> Result<()> {
        let base = |name| match name {
            "sp" => Ok(STACK_POINTER),
            _ => arch.register(name).map(|(number, _)| number).context("unknown frame pointer"),
        };
        let frame = &mut self.frame;
        match (directive, operands.split_once(", ").unwrap_or((operands, ""))) {
            (".cfi_def_cfa_offset", (size, _)) => frame.size = size.parse()?,
            (".cfi_adjust_cfa_offset", (change, _)) => {
                frame.size = frame.size.wrapping_add_signed(change.parse()?)
            }
            (".cfi_def_cfa_register", (register, _)) => frame.base = base(register)?,
            (".cfi_def_cfa", (register, size)) => {
                (frame.base, frame.size) = (base(register)?, size.parse()?)
            }
            (".cfi_offset", (register, offset)) => {
                let slot = u8::try_from(-offset.parse::<i32>()? / 4 - 1)?;
                if let Some((number, words)) = arch.register(register) {
                    frame.slots.extend((0..words).map(|word| (slot - word, number + word)));
                }
            }
            (".cfi_restore" | ".cfi_same_value" | ".cfi_undefined", (register, _)) => {
                if let Some((number, words)) = arch.register(register) {
                    frame.slots.retain(|_, saved| !(number..number + words).contains(saved));
                }
            }
            (".cfi_remember_state", _) => self.remembered.push(frame.clone()),
            (".cfi_restore_state", _) => {
                *frame = self.remembered.pop().context("no state was remembered")?
            }
            (".cfi_startproc" | ".cfi_sections" | ".cfi_personality" | ".cfi_lsda", _) => {}
            _ => bail!("the directive {directive} is not supported"),
        }
        Ok(())
    }
}
