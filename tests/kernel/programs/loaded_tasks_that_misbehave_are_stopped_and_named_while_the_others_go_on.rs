//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ manifest [tasks.rogue]
//@ manifest loaded = true
//@ manifest priority = 5
//@ manifest budget = 10
//@ manifest grants = 128
//@ manifest uses = ["led0"]
//@ manifest [tasks.victim]
//@ manifest loaded = true
//@ manifest [channels.secrets]
//@ manifest type = "[u32; 2]"
//@ manifest from = ["main", "victim"]
//@ manifest to = "rogue"
//@ manifest [channels.reports]
//@ manifest type = "u32"
//@ manifest from = "victim"
//@ manifest to = "main"
//@ manifest [buffers.board]
//@ manifest bytes = 16
//@ manifest write = "main"
//@ manifest read = "rogue"
//@ file tasks/rogue.rs rogue.rs
//@ again rogue.rs rogue.c
//@ file tasks/victim.rs victim.rs
//@ show log fault
//@ for 2600
//= rogue: writes the kernel's RAM
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: reads the kernel's RAM
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: writes another task's RAM
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: reads the kernel's code
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: writes its own code
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: writes its grants
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: writes a buffer that it may only read, which holds 42
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: writes a peripheral
//= rogue Memory, Restart, at tasks/rogue.rs:…
//= rogue: jumps into the kernel
//= rogue Memory, Restart, at …
//= rogue: has the kernel print its own RAM
//= rogue Memory, Restart, at tasks/rogue.rs:…: it passed the kernel memory that is not its own
//= rogue: has the kernel receive into another task
//= rogue Memory, Restart, at tasks/rogue.rs:…: it passed the kernel memory that is not its own
//= rogue: makes a call that does not exist
//= rogue Memory, Restart, at tasks/rogue.rs:…: it made a system call that does not exist
//= rogue: lights an LED that is not its own
//= rogue Memory, Restart, at …: it used what `uses` in Tussock.toml does not grant it
//= rogue: makes a call with its stack in the kernel
//= rogue Memory, Restart, at …
//= rogue: is interrupted with its stack in another task
//= rogue …, Restart, at …
//= rogue: exhausts its grants
//= rogue Memory, Restart, at …: its drivers' state does not fit: raise `grants` in Tussock.toml
//= rogue: masks interrupts and spins
//= rogue …, Restart, at tasks/rogue.rs:…
//= rogue: spins
//= rogue Budget, Restart, at tasks/rogue.rs:…
//= main: canaries intact true, and the victim was never kept waiting 25 ms: true
#![no_std]
#![no_main]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock::info;
use tussock::time::{Duration, Instant};

static CANARIES: [AtomicU32; 32] = [const { AtomicU32::new(0xc0ffee) }; 32];

#[tussock::main(priority = 2)]
fn main() {
    buffers::BOARD.write(0, &[42]);
    let (mut is_intact, mut longest, mut last) = (true, Duration::ZERO, Instant::now());
    while last.since_boot() < Duration::from_millis(2500) {
        let _ = channels::SECRETS.try_send([0, CANARIES.as_ptr_range().end as u32 - 8]);
        is_intact &= channels::REPORTS.recv() == 1;
        is_intact &= CANARIES.iter().all(|canary| canary.load(Relaxed) == 0xc0ffee);
        longest = longest.max(last.elapsed());
        last = Instant::now();
    }
    let was_prompt = longest < Duration::from_millis(25);
    info!(
        "canaries intact {}, and the victim was never kept waiting 25 ms: {}",
        is_intact, was_prompt
    );
}
