//! The verifier, which runs when a handler is built and again on the board.

mod constants;
mod functions;

use tussock_wire::handler::{Event, Handler};
use tussock_wire::package::{Access, Port};

use self::functions::Functions;
use crate::abi::{MAX_INSTRUCTIONS, helper, region};
use crate::instruction::{Form, positions};
use crate::{Extent, Instruction};

/// What a program will be given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// Its memory. The stack's entry is not looked at.
    pub regions: [Extent; region::COUNT],
    /// The stack that each function has.
    pub frame_bytes: u32,
    /// The helpers that it may call, a bit each.
    pub helpers: u32,
    /// The parts that it may set, a bit each.
    pub outputs: u32,
    /// The ports on which it may send, a bit each.
    pub channels: u32,
}

impl Shape {
    /// What a board gives the handler of a package with those ports.
    pub fn of_package(handler: &Handler, ports: impl Iterator<Item = Port>) -> Self {
        let fields = &handler.fields;
        let mut shape = Shape {
            frame_bytes: fields.frame_bytes,
            helpers: helper::OF_PACKAGES,
            outputs: fields.writable,
            ..Shape::default()
        };
        shape.regions[region::CONTEXT] = Extent::new(4 * Event::WORDS as u32, false);
        shape.regions[region::CONSTANTS] = Extent::new(fields.constant_bytes, false);
        shape.regions[region::STATICS] = Extent::new(fields.static_bytes, true);
        let mut maps = shape.regions.iter_mut().skip(region::FIRST_MAP);
        for (index, port) in ports.enumerate().take(32) {
            shape.channels |= u32::from(port.access == Access::Send as u32) << index;
            if let Some(map) = port.is_buffer().then(|| maps.next()).flatten() {
                *map = Extent::new(port.bytes, port.access == Access::Write as u32);
            }
        }
        shape
    }
}

/// Why a program is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It has more instructions than it may.
    TooLong,
    /// RFC 9669 has no such instruction, or it is a legacy packet load.
    UnknownInstruction,
    /// A field that must be zero is not.
    UnusedField,
    /// It names a register above r10.
    NoSuchRegister,
    /// It would change r10.
    ChangesFramePointer,
    /// A 64-bit constant lacks its second half.
    CutConstant,
    /// A jump leaves its function, a call leaves the program, or either lands inside a constant.
    BadTarget,
    /// A function ends in something other than an exit or a jump, or is empty.
    NoEnd,
    /// It calls a helper that it does not have.
    UnknownHelper,
    /// It has more functions than it may.
    TooManyFunctions,
    /// A function can call itself.
    Recursion,
    /// Calls nest more deeply than they may.
    TooDeep,
    /// An access is out of bounds whenever it is reached.
    OutOfBounds,
    /// A helper is asked for a part or a channel that has not been granted.
    NotGranted,
}

/// A flaw with its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What is wrong.
    pub flaw: Flaw,
    /// The position of the instruction.
    pub instruction: u32,
    /// The address of an access that is out of bounds, or 0. One in the stack is as if that had a single frame.
    pub address: u64,
}

impl Flaw {
    fn at(self, position: usize) -> Refusal {
        Refusal { flaw: self, instruction: position as u32, address: 0 }
    }
}

/// The positions that are jumped to, a bit each.
struct Targets<'a>(&'a mut [u32]);

impl Targets<'_> {
    fn add(&mut self, position: usize) {
        if let Some(word) = self.0.get_mut(position / 32) {
            *word |= 1 << (position % 32);
        }
    }

    fn has(&self, position: usize) -> bool {
        self.0.get(position / 32).is_some_and(|word| word >> (position % 32) & 1 != 0)
    }
}

/// Checks a program, and gives the bytes of stack that it needs.
///
/// `scratch` starts as zeros, and has a bit for each instruction that the program may have. The time taken
/// is in proportion to the program's length.
#[inline(never)]
pub fn verify(code: &[Instruction], shape: &Shape, scratch: &mut [u32]) -> Result<u32, Refusal> {
    let most = MAX_INSTRUCTIONS.min(32 * scratch.len());
    if code.len() > most {
        return Err(Flaw::TooLong.at(most));
    }
    let (mut functions, mut targets) = (Functions::new(), Targets(scratch));
    for (position, instruction) in positions(code) {
        let form = instruction.form().map_err(|flaw| flaw.at(position))?;
        let target = instruction.target(position);
        match form {
            Form::Constant if code.get(position + 1).is_none_or(|second| second.0[0] != 0) => {
                Err(Flaw::CutConstant)
            }
            Form::Helper
                if shape.helpers.checked_shr(instruction.immediate() as u32).unwrap_or(0) & 1
                    == 0 =>
            {
                Err(Flaw::UnknownHelper)
            }
            // Only the second half of a constant has the opcode 0.
            Form::Jump | Form::Branch | Form::Call
                if code.get(target).is_none_or(|it| it.opcode() == 0) =>
            {
                Err(Flaw::BadTarget)
            }
            Form::Call => functions.add(target),
            Form::Jump | Form::Branch => {
                targets.add(target);
                Ok(())
            }
            _ => Ok(()),
        }
        .map_err(|flaw| flaw.at(position))?;
    }
    let depth = functions.check(code)?;
    for body in functions.bodies(code.len()) {
        constants::check(code, body, shape, &targets)?;
    }
    Ok(shape.frame_bytes.saturating_mul(depth))
}
