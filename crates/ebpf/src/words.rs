//! Refusals, faults and events in plain words.

use tussock_api::handler::HandlerInput;
use tussock_bpf::abi::{MAX_DEPTH, MAX_FUNCTIONS, MAX_INSTRUCTIONS, helper, region};
use tussock_bpf::instruction::Form;
use tussock_bpf::{Extent, Fault, Flaw, Instruction, Refusal, Shape, Trap};
use tussock_wire::handler::{Event, FIRST_BUTTON, Trigger};

use crate::notes::Notes;
use crate::verified::instructions;

/// What is known of a program that is to be explained.
pub struct Subject<'a> {
    pub code: &'a [u8],
    pub shape: &'a Shape,
    pub notes: &'a Notes,
    /// What its context is called.
    pub context: &'a str,
}

impl Subject<'_> {
    fn instruction(&self, position: u32) -> Option<Instruction> {
        instructions(self.code.get(8 * position as usize..)?.get(..8)?).pop()
    }

    /// The cause, with no full stop, and the remedy.
    pub fn refusal(&self, refusal: &Refusal) -> (String, &'static str) {
        const REBUILD: &str = "Compile it for eBPF as RFC 9669 defines it.";
        let instruction = self.instruction(refusal.instruction).unwrap_or(Instruction([0; 2]));
        match refusal.flaw {
            Flaw::TooLong => (
                format!("the program has over {MAX_INSTRUCTIONS} instructions"),
                "Move some of its work to a task.",
            ),
            Flaw::UnknownInstruction => (
                format!(
                    "there is no such instruction, with the opcode {:#04x}",
                    instruction.opcode()
                ),
                REBUILD,
            ),
            Flaw::UnusedField => {
                ("this instruction sets a field that must be zero".to_owned(), REBUILD)
            }
            Flaw::NoSuchRegister => ("this names a register above r10".to_owned(), REBUILD),
            Flaw::ChangesFramePointer => {
                ("this changes r10, which is read-only".to_owned(), REBUILD)
            }
            Flaw::CutConstant => ("this 64-bit constant lacks its second half".to_owned(), REBUILD),
            Flaw::BadTarget => (
                "this leads out of its function, or into the middle of an instruction".to_owned(),
                REBUILD,
            ),
            Flaw::NoEnd => {
                ("a function can run past its end here".to_owned(), "End it with an exit.")
            }
            Flaw::UnknownHelper => (
                format!("there is no helper {}", instruction.immediate()),
                "Call only those that Tussock offers.",
            ),
            Flaw::TooManyFunctions => (
                format!("the program has over {MAX_FUNCTIONS} functions"),
                "Have some of them inlined.",
            ),
            Flaw::Recursion => (
                "this call can lead back to itself, and a handler cannot recurse".to_owned(),
                "Use a loop.",
            ),
            Flaw::TooDeep => (
                format!("calls nest over {MAX_DEPTH} deep here"),
                "Have some of the functions inlined.",
            ),
            Flaw::OutOfBounds => (
                format!("this {}", self.access(&instruction, refusal.address)),
                "Correct the index or the pointer.",
            ),
            Flaw::NotGranted if instruction.immediate() as u32 == helper::SEND => (
                "this sends on a channel that the handler does not have".to_owned(),
                "Name the handler in the channel's `from`.",
            ),
            Flaw::NotGranted => (
                "this sets a part that the handler may not set".to_owned(),
                "Name the part in its `writes`.",
            ),
        }
    }

    pub fn fault(&self, fault: &Fault, budget: u32) -> String {
        let instruction = self.instruction(fault.instruction);
        match (fault.trap, instruction) {
            (Trap::Read | Trap::Write, Some(access)) if access.form() != Ok(Form::Helper) => {
                format!("it {}", self.access(&access, fault.address))
            }
            (Trap::Read | Trap::Write, _) => {
                format!("it reaches outside its memory at instruction {}", fault.instruction)
            }
            (Trap::Budget, _) => format!("it has used up its budget of {budget} instructions"),
            (Trap::Panic, _) => {
                "it panicked, or an assertion, an index or a division failed".to_owned()
            }
            (Trap::NotGranted, _) => {
                "it uses a part or a channel that it has not been granted".to_owned()
            }
            (Trap::Invalid, _) => "its code has been damaged".to_owned(),
        }
    }

    fn access(&self, instruction: &Instruction, address: u64) -> String {
        let (writes, bytes) = (instruction.opcode() & 7 != 1, instruction.bytes());
        let action = format!(
            "{} {bytes} byte{}",
            if writes { "writes" } else { "reads" },
            if bytes == 1 { "" } else { "s" }
        );
        // An address just below a region is nearer to that than to the one before.
        let (index, offset) = ((address.wrapping_add(1 << 31) >> 32) as usize, address as i32);
        let extent = match self.shape.regions.get(index) {
            Some(&Extent { readable: 0, .. }) if index == region::STACK => {
                Extent::new(self.shape.frame_bytes, true)
            }
            extent => extent.copied().unwrap_or_default(),
        };
        let map = self.notes.variables.iter().find(|variable| variable.region == index);
        let place = match (index, map) {
            (0, _) if offset.unsigned_abs() < 4096 => {
                return format!("{action} through a null pointer");
            }
            (region::CONTEXT, _) => self.context.to_owned(),
            (region::STACK, _) => "the stack".to_owned(),
            (region::CONSTANTS, _) => "the constants".to_owned(),
            (region::STATICS, _) => "the globals".to_owned(),
            (_, Some(map)) => format!("`{}`", map.name),
            _ => return format!("{action} at {address:#x}, where there is no memory"),
        };
        match extent.allows(offset as u32, bytes, false) {
            true => format!("{action} of {place}, which it may only read"),
            false => format!(
                "{action} at offset {offset} of {place}, beyond its {} byte{}",
                extent.readable,
                if extent.readable == 1 { "" } else { "s" }
            ),
        }
    }
}

/// An event, for a handler with that [`Trigger`].
pub fn input(event: &Event, trigger: u32, notes: &Notes) -> HandlerInput {
    let &Event { ticks_low, ticks_high, source, value, pins, count } = event;
    let summary = match (Trigger::from_code(trigger), source >= FIRST_BUTTON, value) {
        (Some(Trigger::Timer), _, ..=1) => "the timer".to_owned(),
        (Some(Trigger::Timer), _, periods) => format!("the timer, after {periods} periods"),
        (Some(Trigger::Byte), _, byte) => format!("the byte '{}'", (byte as u8).escape_ascii()),
        (_, true, 0) => format!("{} released", notes.part_name(source)),
        (_, true, _) => format!("{} pressed", notes.part_name(source)),
        (_, false, 0) => format!("{} falling", notes.part_name(source)),
        (_, false, _) => format!("{} rising", notes.part_name(source)),
    };
    HandlerInput {
        ticks: u64::from(ticks_low) | u64::from(ticks_high) << 32,
        source,
        value,
        pins,
        count,
        summary,
        variables: Default::default(),
    }
}
