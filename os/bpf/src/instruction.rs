//! The encoding of instructions.

use crate::Flaw;

/// The register that points at the end of a function's stack. It is the last, and is read-only.
pub const FRAME_POINTER: usize = 10;

/// The operations of arithmetic instructions.
pub mod arithmetic {
    #![allow(missing_docs)]
    pub const ADD: u8 = 0x0;
    pub const SUBTRACT: u8 = 0x1;
    pub const MULTIPLY: u8 = 0x2;
    pub const DIVIDE: u8 = 0x3;
    pub const OR: u8 = 0x4;
    pub const AND: u8 = 0x5;
    pub const SHIFT_LEFT: u8 = 0x6;
    pub const SHIFT_RIGHT: u8 = 0x7;
    pub const NEGATE: u8 = 0x8;
    pub const REMAINDER: u8 = 0x9;
    pub const XOR: u8 = 0xa;
    pub const MOVE: u8 = 0xb;
    pub const SHIFT_RIGHT_SIGNED: u8 = 0xc;
    pub const SWAP: u8 = 0xd;
}

/// The operations of jump instructions.
pub mod jump {
    #![allow(missing_docs)]
    pub const ALWAYS: u8 = 0x0;
    pub const EQUAL: u8 = 0x1;
    pub const ABOVE: u8 = 0x2;
    pub const NOT_BELOW: u8 = 0x3;
    pub const ANY_BIT: u8 = 0x4;
    pub const NOT_EQUAL: u8 = 0x5;
    pub const GREATER: u8 = 0x6;
    pub const NOT_LESS: u8 = 0x7;
    pub const CALL: u8 = 0x8;
    pub const EXIT: u8 = 0x9;
    pub const BELOW: u8 = 0xa;
    pub const NOT_ABOVE: u8 = 0xb;
    pub const LESS: u8 = 0xc;
    pub const NOT_GREATER: u8 = 0xd;
}

/// The immediates of atomic instructions.
pub mod atomic {
    #![allow(missing_docs)]
    pub const ADD: u8 = 0x00;
    pub const OR: u8 = 0x40;
    pub const AND: u8 = 0x50;
    pub const XOR: u8 = 0xa0;
    /// With any of those: the source register gets the old value.
    pub const FETCH: u8 = 0x01;
    pub const EXCHANGE: u8 = 0xe1;
    pub const COMPARE_EXCHANGE: u8 = 0xf1;
}

/// Eight bytes of a program, as two little-endian words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Instruction(pub [u32; 2]);

/// What a well-formed instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One of [`arithmetic`], on the destination.
    Arithmetic,
    /// Loads a 64-bit constant, whose high word is in the next instruction.
    Constant,
    /// Loads the destination from the source plus the offset.
    Load,
    /// Stores at the destination plus the offset.
    Store,
    /// One of [`atomic`], at the same place.
    Atomic,
    /// Jumps always.
    Jump,
    /// Jumps on a comparison.
    Branch,
    /// Calls a helper.
    Helper,
    /// Calls a function of the program.
    Call,
    /// Returns.
    Exit,
}

const DESTINATION: u32 = 0x0000_0f00;
const SOURCE: u32 = 0x0000_f000;
const OFFSET: u32 = 0xffff_0000;
/// It lies in the other word, so any free bit can stand for it.
const IMMEDIATE: u32 = 1;

#[allow(missing_docs)]
impl Instruction {
    pub const fn new(opcode: u8, destination: u8, source: u8, offset: i16, immediate: i32) -> Self {
        let registers = (destination as u32 & 15) << 8 | (source as u32 & 15) << 12;
        Instruction([opcode as u32 | registers | (offset as u32) << 16, immediate as u32])
    }

    pub const fn from_bytes(bytes: [u8; 8]) -> Self {
        let both = u64::from_le_bytes(bytes);
        Instruction([both as u32, (both >> 32) as u32])
    }

    pub const fn to_bytes(self) -> [u8; 8] {
        (self.0[0] as u64 | (self.0[1] as u64) << 32).to_le_bytes()
    }

    #[inline(always)]
    pub const fn opcode(&self) -> u8 {
        self.0[0] as u8
    }

    #[inline(always)]
    pub const fn destination(&self) -> usize {
        (self.0[0] >> 8) as usize & 15
    }

    #[inline(always)]
    pub const fn source(&self) -> usize {
        (self.0[0] >> 12) as usize & 15
    }

    #[inline(always)]
    pub const fn offset(&self) -> i32 {
        self.0[0] as i32 >> 16
    }

    #[inline(always)]
    pub const fn immediate(&self) -> i32 {
        self.0[1] as i32
    }

    /// One of [`arithmetic`] or of [`jump`].
    #[inline(always)]
    pub const fn operation(&self) -> u8 {
        self.opcode() >> 4
    }

    /// Whether arithmetic or a comparison is on 64 bits.
    #[inline(always)]
    pub const fn is_wide(&self) -> bool {
        self.opcode() & 1 != 0
    }

    /// Whether its second operand is the source register, and not the immediate.
    #[inline(always)]
    pub const fn takes_register(&self) -> bool {
        if self.opcode() & 4 != 0 { self.opcode() & 8 != 0 } else { self.opcode() & 1 != 0 }
    }

    /// The size of an access.
    #[inline(always)]
    pub const fn bytes(&self) -> u32 {
        0x8124 >> (self.opcode() >> 1 & 12) & 15
    }

    /// Whether a load extends the sign.
    pub const fn is_signed_load(&self) -> bool {
        self.opcode() & 0x80 != 0
    }

    /// Where a jump, a branch or a call at that position leads. Before the start is beyond any end.
    pub const fn target(&self, position: usize) -> usize {
        let is_long = matches!(self.opcode(), 0x06 | 0x85);
        let distance = if is_long { self.immediate() } else { self.offset() };
        position.wrapping_add(1).wrapping_add_signed(distance as isize)
    }

    /// The value of a [`Form::Constant`].
    #[inline(always)]
    pub const fn constant(&self, next: &Instruction) -> u64 {
        self.0[1] as u64 | (next.0[1] as u64) << 32
    }

    /// The registers that it may change, a bit each.
    pub const fn changes(&self, form: Form) -> u16 {
        match form {
            Form::Arithmetic | Form::Constant | Form::Load => 1 << self.destination(),
            Form::Atomic if self.immediate() as u8 == atomic::COMPARE_EXCHANGE => 1,
            Form::Atomic if self.immediate() as u8 & atomic::FETCH != 0 => 1 << self.source(),
            Form::Helper | Form::Call => 0b11_1111,
            _ => 0,
        }
    }

    /// What it does, if it is well formed.
    #[inline(never)]
    pub fn form(&self) -> Result<Form, Flaw> {
        let (form, used) = self.form_and_fields().ok_or(Flaw::UnknownInstruction)?;
        if (self.0[0] & !0xff | u32::from(self.immediate() != 0)) & !used != 0 {
            Err(Flaw::UnusedField)
        } else if self.destination().max(self.source()) > FRAME_POINTER {
            Err(Flaw::NoSuchRegister)
        } else if self.changes(form) >> FRAME_POINTER != 0 {
            Err(Flaw::ChangesFramePointer)
        } else {
            Ok(form)
        }
    }

    #[inline(always)]
    fn form_and_fields(&self) -> Option<(Form, u32)> {
        let operands = DESTINATION | if self.takes_register() { SOURCE } else { IMMEDIATE };
        let (opcode, operation) = (self.opcode(), self.operation());
        Some(match (opcode & 7, opcode >> 5) {
            (4 | 7, _) => (Form::Arithmetic, self.arithmetic_fields(operands)?),
            (5 | 6, _) => match (opcode, operation) {
                (0x05, _) => (Form::Jump, OFFSET),
                (0x06, _) => (Form::Jump, IMMEDIATE),
                (0x85, _) if self.source() == 1 => (Form::Call, SOURCE | IMMEDIATE),
                (0x85, _) => (Form::Helper, IMMEDIATE),
                (0x95, _) => (Form::Exit, 0),
                (_, jump::ALWAYS | jump::CALL | jump::EXIT | 0xe..) => return None,
                _ => (Form::Branch, operands | OFFSET),
            },
            (0, _) if opcode == 0x18 => (Form::Constant, DESTINATION | IMMEDIATE),
            (1, 3) => (Form::Load, operands | OFFSET),
            (1, 4) if self.bytes() < 8 => (Form::Load, operands | OFFSET),
            (2 | 3, 3) => (Form::Store, operands | OFFSET),
            (3, 6) if self.bytes() >= 4 => {
                let operation = u8::try_from(self.immediate()).ok()?;
                let is_known = matches!(operation, atomic::EXCHANGE | atomic::COMPARE_EXCHANGE)
                    || matches!(
                        operation & !atomic::FETCH,
                        atomic::ADD | atomic::OR | atomic::AND | atomic::XOR
                    );
                is_known.then_some((Form::Atomic, operands | OFFSET | IMMEDIATE))?
            }
            _ => return None,
        })
    }

    #[inline(always)]
    fn arithmetic_fields(&self, operands: u32) -> Option<u32> {
        let (takes_register, offset) = (self.takes_register(), self.offset());
        match self.operation() {
            arithmetic::DIVIDE | arithmetic::REMAINDER if offset == 1 => Some(operands | OFFSET),
            arithmetic::MOVE
                if takes_register
                    && (offset == 8 || offset == 16 || offset == 32 && self.is_wide()) =>
            {
                Some(operands | OFFSET)
            }
            arithmetic::NEGATE => (!takes_register).then_some(DESTINATION),
            arithmetic::SWAP => {
                let is_known =
                    matches!(self.immediate(), 16 | 32 | 64) && !(self.is_wide() && takes_register);
                is_known.then_some(DESTINATION | IMMEDIATE)
            }
            0xe.. => None,
            _ => Some(operands),
        }
    }
}

/// A program's instructions with their positions, without the second halves of constants.
pub fn positions(code: &[Instruction]) -> impl Iterator<Item = (usize, &Instruction)> {
    let mut next = 0;
    core::iter::from_fn(move || {
        let (position, instruction) = (next, code.get(next)?);
        next += 1 + usize::from(instruction.opcode() == 0x18);
        Some((position, instruction))
    })
}
