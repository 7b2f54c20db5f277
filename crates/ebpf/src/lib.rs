//! What a host does with an eBPF program: lift it to LLVM's IR, explain it, and replay it.
//!
//! Programs, notes and whatever a board says of them are a user's work. Nothing here runs a tool, and nothing
//! panics or takes unbounded time on any of them.

mod built;
pub mod cases;
mod cost;
mod format;
mod lift;
mod listing;
pub mod notes;
mod replay;
mod verified;
pub mod words;

pub use self::built::Built;
pub use self::lift::{Native, lift};
pub use self::verified::Verified;
