//! The firmware that runs a workload. The host puts its order in flash, and reads the answer in RAM.

//@ file src/workloads/mod.rs ../workloads/mod.rs
//@ file src/workloads/activity.rs ../workloads/activity.rs
//@ file src/workloads/bit_count.rs ../workloads/bit_count.rs
//@ file src/workloads/events.rs ../workloads/events.rs
//@ file src/workloads/key_value.rs ../workloads/key_value.rs
//@ file src/workloads/messages.rs ../workloads/messages.rs
//@ file src/workloads/perceptron.rs ../workloads/perceptron.rs
//@ file src/workloads/pipeline.rs ../workloads/pipeline.rs
//@ file src/workloads/sensing.rs ../workloads/sensing.rs

#![no_std]
#![no_main]

#[rustfmt::skip]
mod workloads;

use core::mem::MaybeUninit;

use tussock::persist as api;
use workloads::{ALL, JOURNAL_BYTES, PRIORITY, Tally};

/// A firmware that is measured holds one workload, so that its boot does not set up the statics of the others.
const ONLY: Option<usize> = None;

/// The workload's index and its rounds, in flash that neither board uses.
const ORDER: *const [u32; 2] = core::ptr::with_exposed_provenance(0x3_7c00);

#[unsafe(no_mangle)]
#[unsafe(link_section = ".noinit")]
static mut ANSWER: MaybeUninit<Tally> = MaybeUninit::uninit();

#[tussock::main(priority = 2, stack = 1536)]
fn main() {
    const { assert!(PRIORITY == 2) };
    let [index, rounds] = unsafe { ORDER.read_volatile() };
    let (_name, workload) = ALL[ONLY.unwrap_or(index as usize)];
    api::Builder::new("main").journal(JOURNAL_BYTES).run(|task| {
        let tally = workload(task, rounds);
        unsafe { (&raw mut ANSWER).write_volatile(MaybeUninit::new(tally)) };
    });
    // This is `dbg #15`, the mark that ends a run, which a Cortex-M0's assembler does not know.
    unsafe { core::arch::asm!(".inst.w 0xf3af80ff") };
}
