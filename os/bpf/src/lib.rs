//! eBPF as RFC 9669 defines it, less the legacy packet loads: a verifier and an interpreter.
//!
//! A program never sees a real address. The high word of one of its addresses picks a [`Region`], and the
//! low word is an offset in that. So the interpreter is safe on any bytes at all, and what the verifier
//! adds is an early refusal, and the structure that compiled code relies on.
//!
//! Nothing here panics, allocates, recurses or calls through a pointer, so it may run in the kernel.
#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

pub mod abi;
pub mod instruction;
mod interpret;
mod memory;
mod verify;

pub use self::instruction::Instruction;
pub use self::interpret::{Fault, Host, Machine, Program, interpret};
pub use self::memory::{Extent, Memory, Region};
pub use self::verify::{Flaw, Refusal, Shape, verify};
pub use tussock_wire::handler::Trap;
