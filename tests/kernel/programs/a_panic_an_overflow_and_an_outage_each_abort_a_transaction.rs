//! Each round changes half of its data, sends, and waits, where the cuts find it. Flash starts full of code, as the
//! loader's store would leave it.

//@ littered
//@ show boot log fault
//@ cut 150
//@ cut 500
//@ for 1000
//= boot PowerOn
//= boot PowerOn
//= worker Panic, Restart, at @panics: round 3 gives up
//= worker StackOverflow, Restart, at …
//= boot PowerOn
//= main: received 123456, begun 6, ended 6, sum 21

#![no_std]
#![no_main]

use core::hint::black_box;

use tussock::info;
use tussock::persist::{self, Box, Builder, Queue, Task, Var};
use tussock::time::Duration;

const ROUNDS: u32 = 6;

static BEGUN: Var<u32> = Var::new("begun", || 0);
static ENDED: Var<u32> = Var::new("ended", || 0);
static SUM: Var<Option<Box<u32>>> = Var::new("sum", || None);
static SENT: Queue<u32, 2> = Queue::new("sent");

#[inline(never)]
fn descend(depth: u32) -> u32 {
    black_box(if black_box(true) { descend(depth + 1) } else { depth })
}

fn work(task: &mut Task, (): ()) {
    task.for_each(1..ROUNDS + 1, |task, round| {
        task.transaction(|tx| {
            BEGUN.update(tx, |count| count + 1);
            let sum = SUM.borrow_mut(tx).take().map_or(0, |old| old.free(tx));
            SUM.set(tx, Some(Box::new(tx, sum + round)));
            SENT.send(tx, round);
            match (round, tx.failures()) {
                (3, 0) => panic!("round {round} gives up"), // panics
                (4, 0) => _ = descend(0),
                _ => tx.sleep(Duration::from_millis(100)),
            }
            ENDED.update(tx, |count| count + 1);
        })
    });
}

#[tussock::main(stack = 1024)]
fn main() {
    persist::run("main", |task| {
        let worker =
            task.transaction(|tx| Builder::new("worker").stack(1024).spawn(tx, work, ()).unwrap());
        let digits = task.fold(0..ROUNDS, 0, |task, _, digits| {
            digits * 10 + task.transaction(|tx| SENT.recv(tx))
        });
        let (begun, ended, sum) = task.transaction(|tx| {
            worker.join(tx);
            (BEGUN.get(tx), ENDED.get(tx), SUM.borrow(tx).as_ref().map_or(0, |sum| *sum.get(tx)))
        });
        info!("received {}, begun {}, ended {}, sum {}", digits, begun, ended, sum);
    });
}
