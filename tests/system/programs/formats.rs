//! Logs values of many shapes, and text that would take over a terminal.

#![no_std]
#![no_main]

use tussock::{info, println};

#[tussock::main]
fn main() {
    info!("{} {} {:#x} {}", Some(-3i8), [1.5f32, 2.0], 255u32, (true, "text"));
    info!("{}", "\x1b[2J\u{9b}0m");
    println!("\x1b]0;title\x07");
}
