//! The decoder against streams and ELF files that are made here. Real firmware is in `tests/system`.

mod builds;
mod elf;
mod logs;
mod properties;
mod records;
mod size;
mod stream;
mod time;
mod withheld;
