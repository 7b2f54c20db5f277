//! A full heap is a panic. A long list is dropped on stacklets. A stack grows if it may, to its limit.

//@ for 3000
//= glutton Panic, End, at …: the heap has no room for 64 bytes
//= main: heap as before true, alignment kept true, huge spawn OutOfMemory
//= dropper StackOverflow, End, at …
//= main: guards 0, heap as before true
//= grower: the sum is 36
//= grower StackOverflow, End, at …: it needs more than its 1800 bytes of stack
//= main: guards 0, heap as before true

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

extern crate alloc;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::hint::black_box;

use support::{Guard, guards_alive, nap, settled_heap, task};
use tussock::info;

struct Node(#[expect(dead_code)] Option<Box<Node>>, Guard);

fn glutton() {
    let mut blocks = Vec::with_capacity(tussock::heap::size() / 64);
    while black_box(true) {
        blocks.push(black_box(Box::new([0u8; 64])));
    }
}

fn dropper() {
    let length = tussock::heap::size() / 128;
    drop(black_box((0..length).fold(None, |next, _| Some(Box::new(Node(next, Guard::new()))))));
    nap(1);
}

#[inline(never)]
fn sum(depth: u32) -> u32 {
    let (_guard, frame) = (Guard::new(), black_box([depth; 16]));
    if depth == 0 { 0 } else { sum(depth - 1) + black_box(&frame)[0] }
}

fn grower() {
    info!("the sum is {}", sum(8));
    black_box(sum(1000));
}

#[tussock::main(stack = 640)]
fn main() {
    #[repr(align(256))]
    struct Page(#[expect(dead_code)] u8);

    let heap = settled_heap();
    task("glutton", 1).spawn(glutton).unwrap().join().unwrap_err();
    let is_aligned = (&raw const *black_box(Box::new(Page(1)))).addr().is_multiple_of(256);
    let huge = task("huge", 1).stack(usize::MAX).spawn(|| {}).unwrap_err();
    info!(
        "heap as before {}, alignment kept {}, huge spawn {}",
        settled_heap() == heap,
        is_aligned,
        huge
    );

    task("dropper", 1).stack(192).spawn(dropper).unwrap().join().unwrap_err();
    info!("guards {}, heap as before {}", guards_alive(), settled_heap() == heap);

    task("grower", 1).stack(256).grow_stack_to(1800).spawn(grower).unwrap().join().unwrap_err();
    info!("guards {}, heap as before {}", guards_alive(), settled_heap() == heap);
}
