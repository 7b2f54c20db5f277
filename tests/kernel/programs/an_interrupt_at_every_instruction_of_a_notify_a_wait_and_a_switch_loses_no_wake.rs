//! A timer is set a fixed time ahead, and then the task delays by one more instruction in each round.
//! So the interrupt comes one instruction earlier each time: from after a whole exchange with another
//! task until before it. Its handler notifies the same mailbox.

//@ for 12000
//@ show log
//= main: equal: swept true, lost 0
//= main: preempting: swept true, lost 0

#![no_std]
#![no_main]

#[path = "parts/support.rs"]
mod support;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;

use support::{ms, task};
use tussock::board::{CORES, NAME, TIMER};
use tussock::info;
use tussock::sync::Mailbox;
use tussock::time::Duration;

const BEFORE: u32 = 0;
const DURING: u32 = 1;
const AFTER: u32 = 2;

static TO_PEER: Mailbox = Mailbox::new();
static TO_MAIN: Mailbox = Mailbox::new();
static PHASE: AtomicU32 = AtomicU32::new(BEFORE);
static INTERRUPTED: AtomicU32 = AtomicU32::new(BEFORE);

#[tussock::handler(TIMER, stack = 64)]
fn interrupt() {
    TIMER.stop();
    INTERRUPTED.store(PHASE.load(SeqCst), SeqCst);
    TO_PEER.notify();
}

/// Takes `count` instructions, and a constant few.
#[inline(always)]
fn delay(count: u32) {
    #[cfg(target_arch = "arm")]
    unsafe {
        core::arch::asm!("lsrs r0, r0, #1", "bcc 1f", "nop", "1: subs r0, #1", "bpl 1b", inout("r0") count => _)
    };
    #[cfg(target_arch = "riscv32")]
    unsafe {
        core::arch::asm!(
            "andi a1, a0, 1", "srli a0, a0, 1", "beqz a1, 1f", "nop", "1: addi a0, a0, -1", "bgez a0, 1b",
            inout("a0") count => _, out("a1") _,
        )
    };
}

fn peer() {
    loop {
        TO_PEER.wait();
        TO_MAIN.notify();
    }
}

#[tussock::main(priority = 2, stack = 512)]
fn main() {
    tussock::task::set_affinity(1);
    let peer = task("peer", 2).stack(128).spawn_restartable(peer).unwrap();
    let period =
        Duration::from_micros(if NAME == "microbit-v1" { 200 } else { 20 * CORES.pow(2) as u64 });
    for (name, priority) in [("equal", 2), ("preempting", 3)] {
        peer.set_priority(priority);
        let (mut counts, mut lost, mut rounds) = ([0u32; 3], 0, 0);
        while counts[BEFORE as usize] < 20 {
            PHASE.store(BEFORE, SeqCst);
            TIMER.start(period);
            delay(rounds);
            PHASE.store(DURING, SeqCst);
            TO_PEER.notify();
            TO_MAIN.wait();
            PHASE.store(AFTER, SeqCst);
            lost += u32::from(
                TO_MAIN.wait_timeout(ms(5)).is_err() || TO_MAIN.try_wait() || TO_PEER.try_wait(),
            );
            counts[INTERRUPTED.load(SeqCst) as usize] += 1;
            rounds += 1;
        }
        info!(
            "{}: swept {}, lost {}",
            name,
            counts[AFTER as usize] > 20 && counts[DURING as usize] > 150,
            lost
        );
    }
}
