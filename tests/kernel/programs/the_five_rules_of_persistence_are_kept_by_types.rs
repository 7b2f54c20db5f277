//! Each function breaks one rule, since rustc checks borrows only in one whose types are right.

//@ refused
//@ boards virtual-m4
//= @struct: add `#[repr(C)]`…
//= @enum: add `#[repr(u8)]`…
//= @1-read: mismatched types
//= @1-box: type `…Box<u32>` cannot be dereferenced
//= @2-guard: `tussock::persist::RefMut<'_, u32>` cannot outlast a power failure…
//= @2-reference: `&u32` cannot outlast a power failure…
//= @3-reference: `&'static u32` cannot outlast a power failure…
//= @3-pointer: `*const u32` cannot outlast a power failure…
//= @3-box: `alloc::boxed::Box<u32>` cannot outlast a power failure…
//= @4-send: mismatched types
//= @4-spawn: mismatched types
//= @5-lock-by-key: mismatched types
//= @queued: …`new` exists for struct `Queue<…Box<u32>, 4>`, but its trait bounds were not satisfied
//= @smuggled: `*mut u32` cannot be sent between threads safely
//= src/main.rs:…a `Ptr` holds only numbers…
//= @2-cell: borrowed data escapes outside of closure
//= @2-key: borrowed data escapes outside of closure
//= @5-lock-by-task: cannot borrow `*task` as mutable, as it is a captured variable…
//= @5-lock-by-task: cannot borrow `*task` as mutable because…
//= @5-lock-by-task: closure requires unique access to `*task`…
//= @5-loop: cannot borrow `*task` as mutable, as it is a captured variable…
//= @5-loop: cannot borrow `*task` as mutable because…
//= @5-loop: closure requires unique access to `*task`…
//= @5-nested: cannot borrow `*task` as mutable, as it is a captured variable…
//= @5-nested: cannot borrow `*task` as mutable because…
//= @5-nested: closure requires unique access to `*task`…
//= @captured: cannot assign to `sum`, as it is a captured variable…
//= @carried: cannot assign to `sum`, as it is a captured variable…

#![no_std]
#![no_main]
#![allow(dead_code)]

extern crate alloc;

use core::cell::Cell;

use tussock::persist::{self, Box, Builder, Mutex, Persist, Ptr, Queue, Task, Var};

static COUNT: Var<u32> = Var::new("count", || 0);
static TOTAL: Mutex<u32> = Mutex::new("total", || 0);
static NUMBERS: Queue<u32, 4> = Queue::new("numbers");

fn rule_1_data_is_read_only_in_a_transaction(task: &mut Task) {
    COUNT.get(task); // 1-read
}

fn rule_1_a_box_is_changed_only_in_a_transaction(task: &mut Task) {
    let mut kept = task.transaction(|tx| Box::new(tx, 1_u32));
    *kept = 2; // 1-box
}

fn rule_2_no_guard_is_a_result(task: &mut Task) {
    task.transaction(|tx| COUNT.borrow_mut(tx)); // 2-guard
}

fn rule_2_no_reference_is_a_result(task: &mut Task, kept: &Box<u32>) {
    task.transaction(|tx| kept.get(tx)); // 2-reference
}

fn rule_2_no_guard_leaves_through_a_cell(task: &mut Task) {
    let outside = Cell::new(None);
    task.transaction(|tx| outside.set(Some(COUNT.borrow_mut(tx)))); // 2-cell
}

fn rule_2_nor_does_the_transaction(task: &mut Task) {
    let outside = Cell::new(None);
    task.transaction(|tx| outside.set(Some(tx))); // 2-key
}

#[derive(Persist)]
#[repr(C)]
struct Rule3NothingVolatileIsStored {
    reference: &'static u32,          // 3-reference
    pointer: *const u32,              // 3-pointer
    volatile: alloc::boxed::Box<u32>, // 3-box
}

fn rule_4_a_queue_is_used_only_in_a_transaction(task: &mut Task) {
    NUMBERS.send(task, 1); // 4-send
}

fn rule_4_a_task_is_spawned_only_in_a_transaction(task: &mut Task) {
    _ = Builder::new("other").spawn(task, |_, ()| {}, ()); // 4-spawn
}

fn rule_5_no_lock_is_taken_in_a_transaction(task: &mut Task) {
    task.transaction(|tx| TOTAL.lock(tx, |_, _| {})); // 5-lock-by-key
}

fn rule_5_not_even_through_the_task(task: &mut Task) {
    task.transaction(|_| TOTAL.lock(task, |_, _| {})); // 5-lock-by-task
}

fn rule_5_nor_is_a_loop_begun(task: &mut Task) {
    task.transaction(|_| task.for_each(0..2, |_, _| {})); // 5-loop
}

fn rule_5_nor_a_transaction(task: &mut Task) {
    task.transaction(|_| task.transaction(|_| {})); // 5-nested
}

fn a_transaction_changes_nothing_that_it_captures(task: &mut Task, mut sum: u32) -> u32 {
    task.transaction(|tx| sum += COUNT.get(tx)); // captured
    sum
}

fn nor_does_a_round(task: &mut Task, mut sum: u32) -> u32 {
    task.for_each(0..2, |_, index| sum += index); // carried
    sum
}

fn a_box_goes_through_no_queue() {
    Queue::<Box<u32>, 4>::new("boxes"); // queued
}

fn nor_out_of_its_task() {
    let mut outside = None;
    persist::run("inner", |task| outside = Some(task.transaction(|tx| Box::new(tx, 1_u32)))); // smuggled
}

#[derive(Persist)]
struct Unordered(u8, u32); // struct

#[derive(Persist)]
enum Unnumbered {} // enum

#[derive(Clone, Copy, Persist)]
#[repr(u8)]
enum Mode {
    Off,
    On(u32),
}

static MODE: Ptr<Mode> = Ptr::new("mode", || Mode::Off); // torn

#[tussock::main]
fn main() {}
