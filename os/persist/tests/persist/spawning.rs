//! Tasks that persistent tasks create, and the order in which they recover.

use std::time::Duration;

use crate::board::{Medium, Memory, Program, argument, isolated, outage, say, survives_every_cut};
use crate::persist::{self, Builder, Semaphore, Task, Var};

#[test]
fn a_task_is_created_once_restarts_after_a_panic_and_hands_its_variables_on() {
    static TOTAL: Var<u64> = Var::new("total", || 0);
    static GO: Semaphore = Semaphore::new("go", 0);
    fn child(task: &mut Task, amount: u64) {
        task.transaction(|tx| {
            GO.acquire(tx);
            TOTAL.update(tx, |total| total * 10 + amount);
            assert!(amount != 2 || tx.failures() > 0, "not yet");
        });
    }
    fn main() {
        persist::run("parent", |task| {
            let refusals = task.fold(1..4, 0, |task, round, refusals| {
                // The last needs a larger slot than the others have left.
                let builder = Builder::new("child")
                    .priority(round as u8 - 1)
                    .journal(64 + 32 * (round as usize / 3));
                let (handle, again) = task.transaction(|tx| {
                    (builder.spawn(tx, child, round.into()).unwrap(), builder.spawn(tx, child, 9))
                });
                task.transaction(|tx| {
                    GO.release(tx);
                    handle.join(tx);
                });
                refusals + u32::from(matches!(again, Err(persist::SpawnError::AlreadyRunning)))
            });
            say((refusals, task.transaction(|tx| TOTAL.get(tx))));
        });
    }
    isolated(|| survives_every_cut(main, &["(3, 123)"]));
}

#[test]
fn each_task_is_recovered_only_when_its_priority_lets_it_run() {
    static VALUES: [Var<[u32; 3]>; 3] =
        [Var::new("a", || [0; 3]), Var::new("b", || [0; 3]), Var::new("c", || [0; 3])];
    fn worker(task: &mut Task, index: usize) {
        (0..=index).for_each(|_| task.transaction(|tx| VALUES[index].set(tx, [1; 3])));
        task.transaction(|tx| {
            *VALUES[index].borrow_part(tx, |items| &items[0]) += 1;
            if argument() == 1 {
                tx.sleep(Duration::from_secs(1));
            }
        });
        say(task.transaction(|tx| VALUES[index].get(tx)[0]));
    }
    fn main() {
        persist::run("main", |task| {
            task.transaction(|tx| {
                for (index, (name, priority)) in
                    [("middle", 2), ("low", 0), ("high", 3)].into_iter().enumerate()
                {
                    Builder::new(name).priority(priority).spawn(tx, worker, index).unwrap();
                }
            });
            task.transaction(|tx| {
                if argument() == 1 {
                    tx.sleep(Duration::from_millis(100));
                    outage();
                }
            });
        });
    }
    isolated(|| {
        let mut memory = Memory::blank(Medium::InPlace);
        memory.boot(Program::new(1, main).with(1));
        let expected = [
            ["high: Undone 8", "high: Replayed 3", "high: 2"].as_slice(),
            &["middle: Undone 8", "middle: Replayed 1", "middle: 2"],
            &["main: Replayed 1"],
            &["low: Undone 8", "low: Replayed 2", "low: 2"],
        ];
        assert_eq!(memory.boot(Program::new(1, main)).trace, expected.concat());
    });
}
