//! `serde_json` is unmodified, and overflows inside its own recursion on each stack of a range.

//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ for 8000
//@ show log
//@ cargo serde_json = { version = "1", default-features = false, features = ["alloc"] }
//= main: lost 0, leaked 0, some overflowed true, some finished true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

extern crate alloc;

use alloc::format;
use core::hint::black_box;

use support::{Guard, SOAK, guards_alive, settled_heap, task};
use tussock::info;

fn parse() {
    let _guard = Guard::new();
    let text = black_box(r#"[["a",[1.5,{"k":[[[[[[[[[[[[[[[[["x"]]]]]]]]]]]]]]]]]}]]]"#);
    let value: serde_json::Value = serde_json::from_str(text).unwrap();
    assert_eq!(format!("{value}"), text);
}

#[tussock::main]
fn main() {
    let (mut leaked, mut overflowed, mut finished) = (0, false, false);
    for stack in (128..6000).step_by(if SOAK { 8 } else { 88 }) {
        let heap = settled_heap();
        let result = task("parser", 1).stack(stack).spawn(parse).unwrap().join();
        (overflowed, finished) = (overflowed || result.is_err(), finished || result.is_ok());
        leaked += u32::from(settled_heap() != heap);
    }
    info!(
        "lost {}, leaked {}, some overflowed {}, some finished {}",
        guards_alive(),
        leaked,
        overflowed,
        finished
    );
}
