//! The rustc wrapper and the linker stage that give Rust finite stacks.
//!
//! The [`wrapper`] has every board crate compiled to bitcode that can unwind from any call. The stage
//! in [`link`] gets the whole program as one module, has LLVM turn it into assembly, and there, where
//! every frame's size is exact, adds the stack checks and the unwind table.

mod arch;
mod assembly;
mod graph;
mod ir;
pub mod link;
mod plan;
mod report;
pub mod sysroot;
mod tools;
pub mod wrapper;
