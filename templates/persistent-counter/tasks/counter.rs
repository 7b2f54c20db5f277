//! Press Run, and then cut the power, or change this task and press Deploy:
//! the count goes on.

#![no_std]
#![no_main]

use core::cell::Cell;

use tussock::info;
use tussock::persist::{self, Var};
use tussock::time::Duration;

/// Any version of this task that has the same name and type here finds the value.
static COUNT: Var<u32> = Var::new("count", || 0);

#[tussock::main]
fn main() {
    persist::run("counter", |task| {
        // After an outage, only the round that was cut short is replayed.
        task.forever(|task| {
            let has_run = Cell::new(false);
            // This happens once or not at all. On a board without byte-writable
            // persistent memory each commit wears the flash, so a product should
            // commit far less often than this.
            let count = task.transaction(|tx| {
                has_run.set(true);
                // Unlike `time::sleep`, this goes on where an outage stopped it.
                tx.sleep(Duration::from_millis(100));
                COUNT.update(tx, |count| count + 1)
            });
            // A replay bypasses a transaction that has committed, and gets its
            // result again. That may have been logged already.
            if has_run.get() {
                info!("count {}", count);
            }
        })
    });
}
