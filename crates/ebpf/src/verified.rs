//! A program that has passed the verifier.

use tussock_bpf::abi::{MAX_INSTRUCTIONS, region};
use tussock_bpf::instruction::{Form, positions};
use tussock_bpf::{Extent, Instruction, Program, Refusal, Shape, verify};

/// A verified program, with the memory and the budget that it will have.
#[derive(Clone, Debug)]
pub struct Verified {
    pub(crate) code: Vec<Instruction>,
    /// The stack's extent is filled in.
    pub(crate) shape: Shape,
    pub(crate) budget: u32,
}

/// The whole instructions among those bytes.
pub(crate) fn instructions(bytes: &[u8]) -> Vec<Instruction> {
    bytes.as_chunks().0.iter().map(|bytes| Instruction::from_bytes(*bytes)).collect()
}

impl Verified {
    /// Runs the verifier that a board runs.
    pub fn new(code: &[u8], mut shape: Shape, budget: u32) -> Result<Self, Refusal> {
        let code = instructions(code);
        let stack_bytes = verify(&code, &shape, &mut [0; MAX_INSTRUCTIONS / 32])?;
        shape.regions[region::STACK] = Extent::new(stack_bytes, true);
        Ok(Verified { code, shape, budget })
    }

    /// The stack of all the functions that can run at once.
    pub fn stack_bytes(&self) -> u32 {
        self.shape.regions[region::STACK].readable
    }

    pub(crate) fn program(&self) -> Program<'_> {
        Program { code: &self.code, budget: self.budget, frame_bytes: self.shape.frame_bytes }
    }

    /// Each instruction with its position.
    pub(crate) fn each(&self) -> impl Iterator<Item = (usize, &Instruction, Form)> {
        positions(&self.code)
            .map(|(position, instruction)| (position, instruction, self.form(position)))
    }

    pub(crate) fn form(&self, position: usize) -> Form {
        self.code[position].form().expect("it has been verified")
    }

    /// Where the instruction at a position can lead. A call leads to its function, and to what follows it.
    pub(crate) fn successors(&self, position: usize) -> Vec<usize> {
        let target = self.code[position].target(position);
        match self.form(position) {
            Form::Exit => vec![],
            Form::Jump => vec![target],
            Form::Branch | Form::Call => vec![target, position + 1],
            Form::Constant => vec![position + 2],
            _ => vec![position + 1],
        }
    }
}
