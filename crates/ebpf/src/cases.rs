//! Bare programs that are run on a virtual board, as `tussock bpf run` does.
//!
//! One firmware serves every case. The cases lie in flash where a loader's store would:
//!
//! ```text
//! the list's offset, its length │ padding │ compiled code │ instructions, memory's bytes, code's address, bytecode, memory │ …
//! ```

use tussock_board_spec::Board;
use tussock_bpf::abi::{MAX_FRAME_BYTES, MAX_INSTRUCTIONS, helper, region};
use tussock_bpf::{Extent, Fault, Refusal, Shape, Trap};
use tussock_wire::package::ALIGNMENT;

use crate::notes::Notes;
use crate::words::Subject;
use crate::{Native, Verified};

/// The instructions that a case may take.
pub const BUDGET: u32 = 1_000_000;
/// The most of the processor's stack that the firmware has for compiled code.
pub const NATIVE_STACK_BYTES: u32 = 1024;
/// More than compiled code takes for an instruction in all but contrived programs.
const NATIVE_BYTES: usize = 64;

/// A program and its memory.
pub struct Case {
    code: Vec<u8>,
    memory: Vec<u8>,
    verdict: Result<Verified, Refusal>,
}

/// What became of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// r0, and the memory afterwards.
    Result(u64, Vec<u8>),
    Refused(String),
    Fault(String),
}

/// The most memory that a case may have.
pub fn memory_limit(board: &Board) -> usize {
    if board.links_by_default() { 1 << 10 } else { 64 << 10 }
}

/// A program may compare r2 with a length before it relies on that, so the verifier is told of no end to its memory.
fn shape(memory_bytes: u32) -> Shape {
    let mut shape =
        Shape { frame_bytes: MAX_FRAME_BYTES, helpers: 1 << helper::IDENTITY, ..Shape::default() };
    shape.regions[region::CONTEXT] = Extent::new(memory_bytes, true);
    shape
}

/// The files of the firmware's project.
pub fn firmware(board: &Board) -> [(&'static str, String); 2] {
    let shape = format!("{:?}", shape(u32::MAX));
    let setting = format!(
        "const SHAPE: Shape = {shape};\n\
         const BUDGET: u32 = {BUDGET};\nconst CASES: usize = {};\nconst MEMORY_BYTES: usize = {};\n",
        board.loader.store.origin,
        memory_limit(board),
    );
    [("src/main.rs", include_str!("../harness/main.rs").to_owned()), ("src/setting.rs", setting)]
}

impl Case {
    /// Refuses, with the reason, what cannot even be sent to the board.
    pub fn new(code: Vec<u8>, memory: Vec<u8>, board: &Board) -> Result<Self, String> {
        let limit = memory_limit(board);
        if !code.len().is_multiple_of(8) {
            return Err("the program ends inside an instruction, which has 8 bytes".to_owned());
        } else if code.len() > 8 * MAX_INSTRUCTIONS {
            return Err(format!("the program has over {MAX_INSTRUCTIONS} instructions"));
        } else if memory.len() > limit {
            return Err(format!(
                "the memory is over the {limit} bytes that a case may have on {}",
                board.name
            ));
        }
        let mut verdict = Verified::new(&code, shape(u32::MAX), BUDGET);
        if let Ok(program) = &mut verdict {
            program.shape.regions[region::CONTEXT] = Extent::new(memory.len() as u32, true);
        }
        Ok(Case { code, memory, verdict })
    }

    /// Its program, if the verifier accepts that.
    pub fn program(&self) -> Option<&Verified> {
        self.verdict.as_ref().ok()
    }

    /// About the most flash that it takes.
    pub fn flash_bytes(&self) -> usize {
        self.code.len() / 8 * (8 + NATIVE_BYTES) + self.memory.len() + 64
    }

    /// Takes the firmware's logs about it one at a time, until they give the outcome. `memory` starts empty.
    pub fn hear(&self, log: &str, memory: &mut Vec<u8>) -> Result<Option<Outcome>, String> {
        let (kind, rest) = log.split_once(' ').unwrap_or_default();
        let numbers: Vec<u64> =
            rest.split(['[', ']', ',', ' ']).filter_map(|word| word.parse().ok()).collect();
        let shape = self.program().map_or(shape(self.memory.len() as u32), |program| program.shape);
        let subject = Subject {
            code: &self.code,
            shape: &shape,
            notes: &Notes::default(),
            context: "the memory",
        };
        Ok(Some(match (kind, &numbers[..], &self.verdict) {
            ("memory", bytes, Ok(_)) => {
                memory.extend(bytes.iter().map(|&byte| byte as u8));
                return Ok(None);
            }
            ("result", &[result], Ok(_)) if memory.len() == self.memory.len() => {
                Outcome::Result(result, std::mem::take(memory))
            }
            ("fault", &[trap, instruction, address], Ok(_))
                if let Some(trap) = Trap::from_code(trap as u32) =>
            {
                memory.clear();
                let fault = Fault { trap, instruction: instruction as u32, address };
                Outcome::Fault(format!(
                    "instruction {instruction}: {}",
                    subject.fault(&fault, BUDGET)
                ))
            }
            ("refused", &[instruction], Err(refusal))
                if instruction == u64::from(refusal.instruction) =>
            {
                Outcome::Refused(format!(
                    "instruction {instruction}: {}",
                    subject.refusal(refusal).0
                ))
            }
            _ => return Err(format!("the board said `{log}`, which does not suit its case")),
        }))
    }
}

/// An address in flash, and what to write there. `native` has the programs of the cases that have one, in order.
pub fn lay_out(cases: &[&Case], native: Option<&Native>, board: &Board) -> (u32, Vec<u8>) {
    let (origin, mut image) =
        (board.loader.store.origin, native.map_or(Vec::new(), |native| native.image.clone()));
    let word_at = |image: &[u8], offset: usize| {
        image.get(offset..).and_then(<[u8]>::first_chunk).map(|it| u32::from_le_bytes(*it))
    };
    for relocation in native.iter().flat_map(|native| &native.relocations) {
        let (position, (mask, bits)) =
            (relocation.position as usize, relocation.mask_and_bits(origin + ALIGNMENT, 0));
        if let Some(word) = word_at(&image, position) {
            image[position..][..4].copy_from_slice(&(word & !mask | bits).to_le_bytes());
        }
    }
    let mut bytes =
        [ALIGNMENT + image.len() as u32, cases.len() as u32].map(u32::to_le_bytes).concat();
    bytes.resize(ALIGNMENT as usize, 0);
    bytes.extend(&image);
    let mut table = native.into_iter().flat_map(|native| (native.table as usize..).step_by(4));
    for case in cases {
        let address = case.program().and_then(|_| word_at(&image, table.next()?)).unwrap_or(0);
        bytes.extend(
            [case.code.len() as u32 / 8, case.memory.len() as u32, address]
                .map(u32::to_le_bytes)
                .concat(),
        );
        bytes.extend(case.code.iter().chain(&case.memory));
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    (origin, bytes)
}
