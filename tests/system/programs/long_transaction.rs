#![no_std]
#![no_main]

use tussock::persist::{self, Var};

static COUNT: Var<u32> = Var::new("count", || 0);

#[tussock::main(stack = 2048)]
fn main() {
    persist::run("counter", |task| {
        task.forever(|task| {
            let count = task.transaction(|tx| {
                let count = COUNT.update(tx, |count| count + 1);
                // Some milliseconds.
                (0..100_000).for_each(|turn| _ = core::hint::black_box(turn));
                count
            });
            tussock::info!("first {}", count);
        })
    });
}
