//! The rustc wrapper and linker stage that give Rust finite stacks.
