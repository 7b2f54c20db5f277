//! Follows the registers whose values are certain, to refuse what is sure to trap.
//!
//! It goes through a function once and keeps one set of registers. Where paths meet, it forgets each register
//! that any of them might have changed. Whatever it does not know is left to the checks at run time.

use core::ops::Range;

use super::{Flaw, Refusal, Shape, Targets};
use crate::abi::{helper, region};
use crate::instruction::{FRAME_POINTER, Form, arithmetic, positions};
use crate::{Extent, Instruction};

struct Registers {
    values: [u64; 11],
    known: u16,
}

impl Registers {
    fn get(&self, register: usize) -> Option<u64> {
        self.values.get(register).copied().filter(|_| self.known >> register & 1 != 0)
    }

    fn set(&mut self, register: usize, value: u64) {
        if let Some(place) = self.values.get_mut(register) {
            *place = value;
            self.known |= 1 << register;
        }
    }

    fn result(&self, instruction: &Instruction) -> Option<u64> {
        let own = self.get(instruction.destination());
        let operand = match instruction.takes_register() {
            true => self.get(instruction.source())?,
            false => instruction.immediate() as u64,
        };
        let result = match instruction.operation() {
            arithmetic::MOVE if instruction.offset() == 0 => operand,
            arithmetic::ADD => own?.wrapping_add(operand),
            arithmetic::SUBTRACT => own?.wrapping_sub(operand),
            _ => return None,
        };
        Some(if instruction.is_wide() { result } else { u64::from(result as u32) })
    }
}

/// The instructions of a function, which are all well formed.
fn each(
    code: &[Instruction],
    body: Range<usize>,
) -> impl Iterator<Item = (usize, &Instruction, Form)> {
    positions(code.get(body.clone()).unwrap_or_default())
        .map(move |(position, it)| (body.start + position, it, it.form().unwrap_or(Form::Exit)))
}

/// What a branch compares may rule its path out, so nothing is certain of it afterwards.
fn unsettled_by(instruction: &Instruction, form: Form) -> u16 {
    let compared = 1 << instruction.destination()
        | u16::from(instruction.takes_register()) << instruction.source();
    (if form == Form::Branch { compared } else { instruction.changes(form) })
        & !(1 << FRAME_POINTER)
}

/// From the first instruction of a function's loops to the last, with the registers that change in there.
#[inline(never)]
fn loops(code: &[Instruction], body: Range<usize>) -> (Range<usize>, u16) {
    let mut span = body.end..body.start;
    for (position, instruction, form) in each(code, body) {
        let target = instruction.target(position);
        if matches!(form, Form::Jump | Form::Branch) && target <= position {
            span = span.start.min(target)..position + 1;
        }
    }
    (
        span.clone(),
        each(code, span)
            .fold(0, |all, (_, instruction, form)| all | unsettled_by(instruction, form)),
    )
}

#[inline(never)]
pub(super) fn check(
    code: &[Instruction],
    body: Range<usize>,
    shape: &Shape,
    targets: &Targets,
) -> Result<(), Refusal> {
    let mut registers = Registers { values: [0; _], known: 0 };
    registers.set(FRAME_POINTER, region::address(region::STACK, shape.frame_bytes));
    if body.start == 0 {
        registers.set(1, region::address(region::CONTEXT, 0));
    }
    let (looping, changed_in_loops) = loops(code, body.clone());
    // The farthest target so far, and what has changed since the first jump that is still on its way.
    let (mut horizon, mut changed) = (0, 0);
    for (position, instruction, form) in each(code, body) {
        if targets.has(position) {
            registers.known &=
                !(changed | if looping.contains(&position) { changed_in_loops } else { 0 });
        }
        if position >= horizon {
            changed = 0;
        }
        let mut result = None;
        match form {
            Form::Arithmetic => result = registers.result(instruction),
            Form::Constant => {
                result = code.get(position + 1).map(|second| instruction.constant(second))
            }
            Form::Jump | Form::Branch => horizon = horizon.max(instruction.target(position)),
            Form::Load | Form::Store | Form::Atomic => {
                let base = if form == Form::Load {
                    instruction.source()
                } else {
                    instruction.destination()
                };
                let address =
                    registers.get(base).map(|base| base.wrapping_add(instruction.offset() as u64));
                if let Some(address) = address
                    .filter(|&it| !allows(shape, it, instruction.bytes(), form != Form::Load))
                {
                    return Err(Refusal { address, ..Flaw::OutOfBounds.at(position) });
                }
            }
            Form::Helper
                if registers
                    .get(1)
                    .is_some_and(|first| !is_granted(shape, instruction, first as u32)) =>
            {
                return Err(Flaw::NotGranted.at(position));
            }
            _ => {}
        }
        let unsettled = unsettled_by(instruction, form);
        registers.known &= !unsettled;
        changed |= unsettled;
        if let Some(value) = result {
            registers.set(instruction.destination(), value);
        }
    }
    Ok(())
}

fn allows(shape: &Shape, address: u64, bytes: u32, writes: bool) -> bool {
    let extent = match (address >> 32) as usize {
        region::STACK => Some(Extent::new(shape.frame_bytes, true)),
        region => shape.regions.get(region).copied(),
    };
    extent.is_some_and(|extent| extent.allows(address as u32, bytes, writes))
}

fn is_granted(shape: &Shape, call: &Instruction, first: u32) -> bool {
    match call.immediate() as u32 {
        helper::PINS_WRITE => first & !shape.outputs == 0,
        helper::SEND => shape.channels.checked_shr(first).unwrap_or(0) & 1 != 0,
        _ => true,
    }
}
