#![no_std]
#![no_main]

use tussock::persist::{self, Var};
use tussock::time::Duration;

static LAST: Var<u32> = Var::new("last", || 0);

#[tussock::main]
fn main() {
    persist::run("sender", |task| {
        task.forever(|task| {
            task.transaction(|tx| {
                channels::NUMBERS.send(tx, LAST.update(tx, |last| last + 1));
                tx.sleep(Duration::from_millis(50));
            })
        })
    });
}
