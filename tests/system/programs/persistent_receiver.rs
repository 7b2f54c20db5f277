//! Most of its time passes inside a transaction that has taken a number.

#![no_std]
#![no_main]

use tussock::info;
use tussock::persist::{self, Var};
use tussock::time::Duration;

static TAKEN: Var<u32> = Var::new("taken", || 0);
static TALLY: Var<u32> = Var::new("tally", || 0);
static SPARE: Var<[u32; 1]> = Var::new("spare", || [0; _]).or_reset();

#[tussock::main]
fn main() {
    persist::run("receiver", |task| {
        task.forever(|task| {
            let (number, taken, tally) = task.transaction(|tx| {
                let (number, taken) = (channels::NUMBERS.recv(tx), TAKEN.update(tx, |it| it + 1));
                *SPARE.borrow_part(tx, |all| &all[all.len() - 1]) = number;
                let tally = TALLY.update(tx, |it| it + 1);
                tx.sleep(Duration::from_millis(40));
                (number, taken, tally)
            });
            info!("version 1: {} {} {}", number, taken, tally);
        })
    });
}
