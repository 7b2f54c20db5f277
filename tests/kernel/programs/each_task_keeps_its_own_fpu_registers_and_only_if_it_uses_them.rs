//! Two tasks hold patterns in every FPU register while they take turns, under a handler that uses some.

//@ boards virtual-m4
//@ show log
//= main: kept [true, true]
//= whole: the FPU is in use false, after 1 restart

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::arch::asm;
use core::hint::black_box;

use support::task;
use tussock::board::TIMER;
use tussock::time::Duration;
use tussock::{info, task::restarts};

#[tussock::handler(TIMER)]
fn tick() {
    black_box(black_box(1.0f32) / black_box(3.0) + black_box(7.0));
}

/// Each task has a rounding mode of its own too. The wait is several turns long.
fn hold(own: u32) -> bool {
    let before: [u32; 32] = core::array::from_fn(|index| own << 16 | index as u32);
    let (mut after, mut control) = ([0u32; 32], own << 22);
    unsafe {
        asm!(
            "vldm {before}, {{s0-s31}}",
            "vmsr fpscr, {control}",
            "1: subs {count}, #1",
            "bne 1b",
            "vmrs {control}, fpscr",
            "vstm {after}, {{s0-s31}}",
            before = in(reg) &before,
            after = in(reg) &mut after,
            control = inout(reg) control,
            count = inout(reg) 1_000_000 => _,
            out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
        )
    };
    after == before && control == own << 22
}

fn whole() {
    let control: u32;
    assert!(restarts() == 1);
    unsafe { asm!("mrs {}, control", out(reg) control) };
    info!("the FPU is in use {}, after {} restart", control & 4 != 0, restarts());
}

#[tussock::main]
fn main() {
    TIMER.start(Duration::from_micros(330));
    let holders = [1, 2].map(|own| task("holder", 1).spawn(move || hold(own)).unwrap());
    info!("kept {}", holders.map(|holder| holder.join().unwrap()));
    task("whole", 1).restart_after_unwinding().spawn_restartable(whole).unwrap();
}
