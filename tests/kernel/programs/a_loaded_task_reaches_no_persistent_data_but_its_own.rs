//@ boards virtual-m4 virtual-m33-dual virtual-rv32-dual
//@ manifest [tasks.intruder]
//@ manifest loaded = true
//@ manifest [tasks.keeper]
//@ manifest loaded = true
//@ manifest [channels.addresses]
//@ manifest type = "[u32; 2]"
//@ manifest from = ["main", "keeper"]
//@ manifest to = "intruder"
//@ manifest [channels.inbox]
//@ manifest type = "u32"
//@ manifest persistent = true
//@ manifest from = "keeper"
//@ manifest to = "intruder"
//@ manifest [channels.outbox]
//@ manifest type = "u32"
//@ manifest persistent = true
//@ manifest from = "intruder"
//@ manifest to = "main"
//@ file tasks/intruder.rs intruder.rs
//@ file tasks/keeper.rs keeper.rs
//@ show log fault
//@ for 2000
//= intruder: writes the firmware's store
//= intruder Memory, Restart, at tasks/intruder.rs:…
//= intruder: reads another's partition
//= intruder Memory, Restart, at tasks/intruder.rs:…
//= intruder: writes just below its own
//= intruder Memory, Restart, at tasks/intruder.rs:…
//= intruder: writes just above its own
//= intruder Memory, Restart, at tasks/intruder.rs:…
//= intruder: has a request read from another's partition
//= intruder Memory, Restart, at …: it passed the kernel memory that is not its own
//= intruder: has another's partition traced
//= intruder Memory, Restart, at …: it passed the kernel memory that is not its own
//= intruder: sends from another's partition
//= intruder Memory, Restart, at …: it passed the kernel memory that is not its own
//= intruder: receives into another's partition
//= intruder Memory, Restart, at …: it passed the kernel memory that is not its own
//= intruder: takes a volatile channel for a persistent one
//= intruder Memory, Restart, at …does not grant it
//= intruder: takes a receiver for a sender
//= intruder Memory, Restart, at …does not grant it
//= intruder: uses a port that it lacks
//= intruder Memory, Restart, at …does not grant it
//= intruder: takes a persistent channel for a volatile one
//= intruder Memory, Restart, at …does not grant it
//= intruder: passes on what it has received
//= main: got 7, and its own value is 0xc0ffee
//= keeper: its own value is 0xbeef

#![no_std]
#![no_main]

use tussock::info;
use tussock::persist::{self, Var};
use tussock::time::Duration;

static CANARY: Var<u32> = Var::new("canary", || 0xc0ffee);

#[tussock::main(stack = 2048)]
fn main() {
    persist::run("main", |task| {
        let address = task.transaction(|tx| &raw const *CANARY.borrow(tx) as u32);
        task.forever(|task| {
            let _ = channels::ADDRESSES.try_send([0, address]);
            let (got, own) = task.transaction(|tx| {
                (channels::OUTBOX.recv_timeout(tx, Duration::from_millis(3)), CANARY.get(tx))
            });
            if let Ok(got) = got {
                info!("got {}, and its own value is {:#x}", got, own);
            }
        })
    });
}
