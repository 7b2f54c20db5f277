//! The last rung of the ladder. The count of boots is in RAM that survives a reset.

//@ show boot log fault restart
//@ for 2000
//= boot PowerOn
//= culprit: boot 0
//= culprit Panic, Reset, at @in-drop: a drop gives up
//= boot Fault
//= culprit: boot 1
//= culprit Panic, Restart, at @first: first
//= culprit Panic, Reset, at @in-drop: a drop gives up
//= boot Fault
//= culprit: boot 2
//= culprit Memory, Reset, at …: the processor refused …
//= boot Fault
//= culprit: boot 3
//= culprit StackOverflow, Restart, at …
//= culprit StackOverflow, Reset, at …: it overflowed where it cannot unwind, and had no memory for more stack
//= boot Fault
//= culprit: boot 4
//= culprit Budget, Reset, at @spins: it did not check in with its watchdog, and made no call…
//= boot Fault
//= culprit: boot 5

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::hint::black_box;
use core::mem::MaybeUninit;

use support::{ms, task};
use tussock::info;

const MAGIC: u32 = 0xb007_0000;

#[unsafe(link_section = ".noinit")]
static mut BOOTS: MaybeUninit<u32> = MaybeUninit::uninit();

struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        assert!(black_box(false), "a drop gives up"); // in-drop
    }
}

struct Bottomless;

impl Drop for Bottomless {
    #[inline(never)]
    fn drop(&mut self) {
        if black_box([true; 200])[0] {
            drop(Bottomless);
            black_box(());
        }
    }
}

fn culprit() {
    let boots = (&raw mut BOOTS).cast::<u32>();
    let boot =
        unsafe { boots.read_volatile() }.checked_sub(MAGIC).filter(|&boot| boot < 9).unwrap_or(0);
    unsafe { boots.write_volatile(MAGIC + boot + 1) };
    info!("boot {}", boot);
    match boot {
        0 => drop(Bomb),
        1 => {
            let _bomb = Bomb;
            panic!("first"); // first
        }
        2 => unsafe { (0xd000_0000 as *mut u32).write_volatile(1) },
        3 => drop(Bottomless),
        #[allow(clippy::empty_loop)]
        4 => loop {}, // spins
        _ => {}
    }
}

#[tussock::main(stack = 512)]
fn main() {
    task("culprit", 1)
        .watchdog(ms(200))
        .restart_after_unwinding()
        .spawn_restartable(culprit)
        .unwrap();
}
