//! The interpreter, which is the reference for compiled code.

use core::hint::black_box;

use crate::abi::{HELPER_COST, MAX_DEPTH, region};
use crate::instruction::{FRAME_POINTER, arithmetic, atomic, jump};
use crate::{Instruction, Memory, Trap};

/// What is to be run.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    /// Its instructions.
    pub code: &'a [Instruction],
    /// A run that has taken more instructions than this ends at its next backward jump or call.
    pub budget: u32,
    /// The stack that each function has.
    pub frame_bytes: u32,
}

/// Why a run ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What went wrong.
    pub trap: Trap,
    /// The position of the instruction.
    pub instruction: u32,
    /// The address that a load or a store tried to reach, or 0.
    pub address: u64,
}

/// The helpers.
pub trait Host {
    /// Carries out a helper with r1 to r3, and gives r0.
    fn call(&self, helper: u32, arguments: &[u64; 3], memory: &Memory) -> Result<u64, Trap>;
}

#[derive(Clone, Copy, Default)]
struct Caller {
    saved: [u64; 4],
    resumes_at: usize,
}

impl Caller {
    #[inline(always)]
    fn enter(&mut self, registers: &mut Registers, resumes_at: usize, frame_bytes: u32) {
        *self =
            Caller { saved: core::array::from_fn(|index| registers.get(6 + index)), resumes_at };
        registers.set(FRAME_POINTER, registers.get(FRAME_POINTER).wrapping_sub(frame_bytes.into()));
    }

    #[inline(always)]
    fn leave(&self, registers: &mut Registers, frame_bytes: u32) {
        (6..10).zip(self.saved).for_each(|(index, value)| registers.set(index, value));
        registers.set(FRAME_POINTER, registers.get(FRAME_POINTER).wrapping_add(frame_bytes.into()));
    }
}

/// The halves are apart, so that one instruction of a 32-bit processor reaches either. There is a register for every
/// number that fits in an instruction, so that none needs a check.
#[derive(Default)]
struct Registers {
    low: [u32; 16],
    high: [u32; 16],
}

impl Registers {
    #[inline(always)]
    fn get(&self, index: usize) -> u64 {
        u64::from(self.low[index]) | u64::from(self.high[index]) << 32
    }

    #[inline(always)]
    fn set(&mut self, index: usize, value: u64) {
        (self.low[index], self.high[index]) = (value as u32, (value >> 32) as u32);
    }
}

/// The interpreter's working memory. Any bytes are valid for it, and nothing in it outlasts a run.
#[derive(Default)]
pub struct Machine {
    registers: Registers,
    callers: [Caller; MAX_DEPTH - 1],
    depth: usize,
    /// The position at which the budget would run out if there were no more jumps. So straight code costs nothing.
    limit: isize,
}

#[cfg(target_pointer_width = "32")]
const _: () = assert!(size_of::<Machine>() <= crate::abi::ENGINE_BYTES as usize);

/// Runs a program until its first function returns, and gives r0.
#[inline(never)]
pub fn interpret(
    program: &Program,
    machine: &mut Machine,
    memory: &Memory,
    host: &impl Host,
) -> Result<u64, Fault> {
    machine.reset(program, memory);
    let mut rest = program.code.iter();
    while let Some(&instruction) = rest.next() {
        let registers = &mut machine.registers;
        macro_rules! go_to {
            ($target:expr) => {{
                let Some(code) = program.code.get($target..) else { break };
                rest = code.iter();
                continue;
            }};
        }
        macro_rules! next {
            () => {
                program.code.len().wrapping_sub(rest.len())
            };
        }
        macro_rules! value {
            (immediate) => {
                instruction.immediate() as u64
            };
            ($field:ident) => {
                registers.get(instruction.$field())
            };
        }
        macro_rules! compute {
            ($word:ty, $kind:ident, $operation:expr) => {{
                let operation: fn($word, $word) -> $word = $operation;
                registers.set(
                    instruction.destination(),
                    operation(value!(destination) as $word, value!($kind) as $word).into());
                // Otherwise the arms share their last instructions, at the price of a jump for each.
                black_box(());
                continue;
            }};
        }
        macro_rules! place {
            ($base:ident) => {
                value!($base).wrapping_add(instruction.offset() as u64)
            };
        }
        macro_rules! load {
            ($bytes:literal) => {
                if let Some(value) = memory.load_aligned(place!(source), $bytes) {
                    registers.set(instruction.destination(), value.into());
                    continue;
                }
            };
        }
        macro_rules! branch {
            ($is_taken:expr) => {{
                if !$is_taken {
                    continue;
                }
                if let Some(target) = machine.jump(next!(), instruction.offset() as isize) {
                    go_to!(target)
                }
            }};
        }
        // The common instructions have an arm each, for speed. The rest, and any that may fail, share `step`, for size.
        macro_rules! dispatch {
            ($($($opcode:literal)+ $name:ident => $arm:expr,)*) => {{
                #[derive(Clone, Copy)]
                enum Arm { $($name,)* Other }
                static ARMS: [Arm; 256] = {
                    let mut all = [Arm::Other; _];
                    $($(all[$opcode] = Arm::$name;)+)*
                    all
                };
                match ARMS[usize::from(instruction.opcode())] {
                    $(Arm::$name => $arm,)*
                    Arm::Other => {}
                }
            }};
        }
        dispatch! {
            0x04 Add32Constant => compute!(u32, immediate, u32::wrapping_add),
            0x0c Add32 => compute!(u32, source, u32::wrapping_add),
            0x07 Add64Constant => compute!(u64, immediate, u64::wrapping_add),
            0x0f Add64 => compute!(u64, source, u64::wrapping_add),
            0x14 Subtract32Constant => compute!(u32, immediate, u32::wrapping_sub),
            0x1c Subtract32 => compute!(u32, source, u32::wrapping_sub),
            0x17 Subtract64Constant => compute!(u64, immediate, u64::wrapping_sub),
            0x1f Subtract64 => compute!(u64, source, u64::wrapping_sub),
            0x24 Multiply32Constant => compute!(u32, immediate, u32::wrapping_mul),
            0x2c Multiply32 => compute!(u32, source, u32::wrapping_mul),
            0x27 Multiply64Constant => compute!(u64, immediate, u64::wrapping_mul),
            0x2f Multiply64 => compute!(u64, source, u64::wrapping_mul),
            0x44 Or32Constant => compute!(u32, immediate, |a, b| a | b),
            0x4c Or32 => compute!(u32, source, |a, b| a | b),
            0x47 Or64Constant => compute!(u64, immediate, |a, b| a | b),
            0x4f Or64 => compute!(u64, source, |a, b| a | b),
            0x54 And32Constant => compute!(u32, immediate, |a, b| a & b),
            0x5c And32 => compute!(u32, source, |a, b| a & b),
            0x57 And64Constant => compute!(u64, immediate, |a, b| a & b),
            0x5f And64 => compute!(u64, source, |a, b| a & b),
            0x64 Left32Constant => compute!(u32, immediate, u32::wrapping_shl),
            0x6c Left32 => compute!(u32, source, u32::wrapping_shl),
            0x67 Left64Constant => compute!(u64, immediate, |a, b| a.wrapping_shl(b as u32)),
            0x6f Left64 => compute!(u64, source, |a, b| a.wrapping_shl(b as u32)),
            0x74 Right32Constant => compute!(u32, immediate, u32::wrapping_shr),
            0x7c Right32 => compute!(u32, source, u32::wrapping_shr),
            0x77 Right64Constant => compute!(u64, immediate, |a, b| a.wrapping_shr(b as u32)),
            0x7f Right64 => compute!(u64, source, |a, b| a.wrapping_shr(b as u32)),
            0xa4 Xor32Constant => compute!(u32, immediate, |a, b| a ^ b),
            0xac Xor32 => compute!(u32, source, |a, b| a ^ b),
            0xa7 Xor64Constant => compute!(u64, immediate, |a, b| a ^ b),
            0xaf Xor64 => compute!(u64, source, |a, b| a ^ b),
            0xc4 Signed32Constant => compute!(u32, immediate, |a, b| (a as i32).wrapping_shr(b) as u32),
            0xcc Signed32 => compute!(u32, source, |a, b| (a as i32).wrapping_shr(b) as u32),
            0xc7 Signed64Constant => compute!(u64, immediate, |a, b| (a as i64).wrapping_shr(b as u32) as u64),
            0xcf Signed64 => compute!(u64, source, |a, b| (a as i64).wrapping_shr(b as u32) as u64),
            0xb4 Move32Constant => compute!(u32, immediate, |_, b| b),
            0xbc Move32 => if instruction.offset() == 0 { compute!(u32, source, |_, b| b) },
            0xb7 Move64Constant => compute!(u64, immediate, |_, b| b),
            0xbf Move64 => if instruction.offset() == 0 { compute!(u64, source, |_, b| b) },
            0x61 LoadWord => load!(4),
            0x69 LoadHalf => load!(2),
            0x71 LoadByte => load!(1),
            0x63 StoreWord => if memory.store_aligned(place!(destination), value!(source) as u32).is_some() { continue },
            0x15 Equal64 => branch!(value!(destination) == value!(immediate)),
            0x55 Unequal64 => branch!(value!(destination) != value!(immediate)),
            0x16 Equal32 => branch!(value!(destination) as u32 == value!(immediate) as u32),
            0x56 Unequal32 => branch!(value!(destination) as u32 != value!(immediate) as u32),
            0x1d 0x1e 0x25 0x26 0x2d 0x2e 0x35 0x36 0x3d 0x3e 0x45 0x46 0x4d 0x4e 0x5d 0x5e 0x65 0x66 0x6d 0x6e
            0x75 0x76 0x7d 0x7e 0xa5 0xa6 0xad 0xae 0xb5 0xb6 0xbd 0xbe 0xc5 0xc6 0xcd 0xce 0xd5 0xd6 0xdd 0xde
            Compare => branch!(compare(&instruction, registers)),
            0x05 Jump => branch!(true),
            0x95 Exit => if machine.depth == 0 { return Ok(registers.get(0)) },
        }
        go_to!(machine.step(program, next!(), memory, host)?)
    }
    Err(Trap::Invalid.at(program.code.len(), 0))
}

impl Machine {
    #[inline(always)]
    fn reset(&mut self, program: &Program, memory: &Memory) {
        // A zero that the compiler knows of becomes a call to `memset`, which takes longer than a short run.
        let zero = black_box(0);
        let [context, stack] =
            [region::CONTEXT, region::STACK].map(|index| memory.0[index].extent.readable);
        let [first, last] = [region::CONTEXT as u32, region::STACK as u32];
        let Registers { low, high } = &mut self.registers;
        low[..=FRAME_POINTER].copy_from_slice(&[
            zero, zero, context, zero, zero, zero, zero, zero, zero, zero, stack,
        ]);
        high[..=FRAME_POINTER]
            .copy_from_slice(&[zero, first, zero, zero, zero, zero, zero, zero, zero, zero, last]);
        (self.depth, self.limit) = (zero as usize, program.budget as isize);
    }

    /// Gives the position that far from `next`, unless it is backward and the budget has run out.
    #[inline(always)]
    fn jump(&mut self, next: usize, distance: isize) -> Option<usize> {
        (next as isize <= self.limit || distance >= 0).then(|| {
            self.limit = self.limit.wrapping_add(distance);
            next.wrapping_add_signed(distance)
        })
    }

    /// Carries out the instruction before `next`, and gives the position of the one to follow.
    #[inline(never)]
    fn step(
        &mut self,
        program: &Program,
        next: usize,
        memory: &Memory,
        host: &impl Host,
    ) -> Result<usize, Fault> {
        let position = next.wrapping_sub(1);
        let (invalid, spent) = (Trap::Invalid.at(position, 0), Trap::Budget.at(position, 0));
        let (instruction, registers) =
            (program.code.get(position).ok_or(invalid)?, &mut self.registers);
        let distance = instruction.target(position).wrapping_sub(next) as isize;
        match (instruction.opcode(), instruction.opcode() & 7) {
            (0x18, _) => {
                registers.set(
                    instruction.destination(),
                    instruction.constant(program.code.get(next).ok_or(invalid)?),
                );
                return Ok(next + 1);
            }
            (0x85, _) if instruction.source() == 0 => {
                let result = host.call(
                    instruction.immediate() as u32,
                    &[registers.get(1), registers.get(2), registers.get(3)],
                    memory,
                );
                registers.set(0, result.map_err(|trap| trap.at(position, 0))?);
                self.limit = self.limit.wrapping_sub(HELPER_COST as isize);
            }
            (0x85, _) => {
                self.callers.get_mut(self.depth).ok_or(invalid)?.enter(
                    registers,
                    next,
                    program.frame_bytes,
                );
                self.depth += 1;
                return self
                    .jump(next, distance)
                    .filter(|_| next as isize <= self.limit.wrapping_sub(distance))
                    .ok_or(spent);
            }
            (0x95, _) => {
                self.depth = self.depth.wrapping_sub(1);
                let caller = self.callers.get(self.depth).ok_or(invalid)?;
                caller.leave(registers, program.frame_bytes);
                self.limit = self.limit.wrapping_add(caller.resumes_at.wrapping_sub(next) as isize);
                return Ok(caller.resumes_at);
            }
            (opcode, 5 | 6) if opcode < 0x10 || compare(instruction, registers) => {
                return self.jump(next, distance).ok_or(spent);
            }
            (_, 5 | 6) => {}
            (_, 4 | 7) => {
                registers.set(instruction.destination(), compute_rare(instruction, registers))
            }
            (_, 0) => return Err(invalid),
            (_, class) => {
                let (base, trap) = if class == 1 {
                    (instruction.source(), Trap::Read)
                } else {
                    (instruction.destination(), Trap::Write)
                };
                let address = registers.get(base).wrapping_add(instruction.offset() as u64);
                access(instruction, registers, memory, address)
                    .ok_or(trap.at(position, address))?;
            }
        }
        Ok(next)
    }
}

trait At {
    fn at(self, position: usize, address: u64) -> Fault;
}

impl At for Trap {
    #[inline(always)]
    fn at(self, position: usize, address: u64) -> Fault {
        Fault { trap: self, instruction: position as u32, address }
    }
}

#[inline(always)]
fn operands(instruction: &Instruction, registers: &Registers) -> (u64, u64) {
    let second = if instruction.takes_register() {
        registers.get(instruction.source())
    } else {
        instruction.immediate() as u64
    };
    (registers.get(instruction.destination()), second)
}

/// Extends the sign of that many low bits.
#[inline(always)]
fn extend(value: u64, bits: u32) -> u64 {
    let shift = 32u32.wrapping_sub(bits);
    (value as i32).wrapping_shl(shift).wrapping_shr(shift) as u64
}

#[inline(never)]
fn compare(instruction: &Instruction, registers: &Registers) -> bool {
    let (mut a, mut b) = operands(instruction, registers);
    if !instruction.is_wide() {
        // This keeps the unsigned order too.
        (a, b) = (extend(a, 32), extend(b, 32));
    }
    match instruction.operation() {
        jump::EQUAL => a == b,
        jump::NOT_EQUAL => a != b,
        jump::ANY_BIT => a & b != 0,
        jump::ABOVE => a > b,
        jump::NOT_BELOW => a >= b,
        jump::BELOW => a < b,
        jump::NOT_ABOVE => a <= b,
        jump::GREATER => a as i64 > b as i64,
        jump::NOT_LESS => a as i64 >= b as i64,
        jump::LESS => (a as i64) < b as i64,
        _ => a as i64 <= b as i64,
    }
}

#[inline(never)]
fn compute_rare(instruction: &Instruction, registers: &Registers) -> u64 {
    let (a, b) = operands(instruction, registers);
    let result = match instruction.operation() {
        arithmetic::NEGATE => a.wrapping_neg(),
        arithmetic::MOVE => extend(b, instruction.offset() as u32),
        arithmetic::SWAP => {
            let unused = 64u32.wrapping_sub(instruction.immediate() as u32);
            // The one other form converts to little-endian, which is what every board is.
            let swaps = instruction.is_wide() || instruction.takes_register();
            return if swaps { a.swap_bytes() } else { a.wrapping_shl(unused) }
                .wrapping_shr(unused);
        }
        _ => divide(instruction, a, b),
    };
    if instruction.is_wide() { result } else { u64::from(result as u32) }
}

#[inline(always)]
fn divide(instruction: &Instruction, a: u64, b: u64) -> u64 {
    let is_signed = instruction.offset() != 0;
    let split = |value: u64| {
        let value = match (instruction.is_wide(), is_signed) {
            (true, _) => value,
            (false, true) => extend(value, 32),
            (false, false) => u64::from(value as u32),
        };
        let is_negative = is_signed && (value as i64) < 0;
        (if is_negative { value.wrapping_neg() } else { value }, is_negative)
    };
    let ((a, a_is_negative), (b, b_is_negative)) = (split(a), split(b));
    // Dividing by zero gives zero, and so leaves the whole dividend as the remainder.
    let quotient = match (u32::try_from(a), u32::try_from(b)) {
        (Ok(a), Ok(b)) => a.checked_div(b).unwrap_or(0).into(),
        _ => a.checked_div(b).unwrap_or(0),
    };
    let (size, is_negative) = match instruction.operation() {
        arithmetic::DIVIDE => (quotient, a_is_negative != b_is_negative),
        _ => (a.wrapping_sub(quotient.wrapping_mul(b)), a_is_negative),
    };
    if is_negative { size.wrapping_neg() } else { size }
}

#[inline(never)]
fn access(
    instruction: &Instruction,
    registers: &mut Registers,
    memory: &Memory,
    address: u64,
) -> Option<()> {
    let (bytes, (_, value)) = (instruction.bytes(), operands(instruction, registers));
    if instruction.opcode() & 7 == 1 {
        let value = memory.load(address, bytes)?;
        registers.set(
            instruction.destination(),
            if instruction.is_signed_load() { extend(value, 8 * bytes) } else { value },
        );
    } else if instruction.opcode() < 0xc0 {
        memory.store(address, bytes, value)?;
    } else {
        let operation = instruction.immediate() as u8;
        let old = memory.atomic(address, bytes, operation, value, registers.get(0))?;
        if operation & atomic::FETCH != 0 {
            registers.set(
                if operation == atomic::COMPARE_EXCHANGE { 0 } else { instruction.source() },
                old,
            );
        }
    }
    Some(())
}
