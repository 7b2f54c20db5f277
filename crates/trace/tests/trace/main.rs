//! The decoder against streams and ELF files that are made here. Real firmware is in `tests/system`.

mod elf;
mod logs;
mod properties;
mod records;
mod stream;
mod time;
