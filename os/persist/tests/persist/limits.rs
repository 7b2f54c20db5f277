//! What does not fit, or is misused, is refused with its remedy, and the last good state stays.

use crate::board::{MEDIA, Memory, Program, isolated, say, spawn};
use crate::boxes::{List, pop, push};
use crate::persist::{self, Builder, Queue, Var};

static COUNT: Var<u32> = Var::new("count", || 0);

fn count_is(memory: &mut Memory, count: u32) {
    let program = Program::new(99, || {
        persist::run("reader", |task| say(task.transaction(|tx| COUNT.get(tx))))
    });
    assert_eq!(memory.boot(program).ok(), [count.to_string()]);
}

#[test]
fn a_full_store_keeps_what_was_committed() {
    static LIST: List = Var::new("list", || None);
    fn fill() {
        persist::run("filler", |task| {
            task.forever(|task| {
                say(task.transaction(|tx| {
                    let count = COUNT.update(tx, |count| count + 1);
                    push(&LIST, tx, count);
                    count
                }));
            })
        });
    }
    fn drain() {
        persist::run("drainer", |task| {
            let count = task.transaction(|tx| COUNT.get(tx));
            task.for_each(0..count + 1, |task, index| {
                assert_eq!(task.transaction(|tx| pop(&LIST, tx)).unwrap_or(0), count - index);
            });
        });
    }
    fn huge() {
        static HUGE: Var<[u64; 20_000]> = Var::new("huge", || [0; _]);
        persist::run("huge", |task| say(task.transaction(|tx| HUGE.borrow(tx)[0])));
    }
    isolated(|| {
        for mut memory in MEDIA.map(Memory::blank) {
            let outcome = memory.boot(Program::new(1, fill));
            outcome.fails_with("the persistent store is full");
            assert!(outcome.said.len() > 80);
            memory.boot(Program::new(2, huge)).fails_with("the persistent store is full");
            memory.boot(Program::new(3, drain)).ok();
            count_is(&mut memory, outcome.said.len() as u32);
        }
    });
}

#[test]
fn a_full_journal_and_each_misuse_say_what_is_wrong() {
    static WIDE: Var<[u32; 70]> = Var::new("wide", || [0; _]);
    static TWIN: Var<u32> = Var::new("count", || 0);
    static NEVER: Queue<u8, 1> = Queue::new("never");
    fn after_a_commit(name: &'static str, fail: fn(&persist::Transaction)) {
        Builder::new(name).run(|task| {
            task.transaction(|tx| COUNT.set(tx, 1));
            task.transaction(|tx| {
                COUNT.set(tx, 2);
                fail(tx);
            });
        });
    }
    fn beside_an_owner(name: &'static str) {
        spawn("other", 0, move || after_a_commit(name, |_| ()));
        after_a_commit("owner", |tx| say(NEVER.recv(tx)));
    }
    let cases: [(fn(), &str); 7] = [
        (|| after_a_commit("undo", |tx| WIDE.set(tx, [1; _])), "journal is full"),
        (
            || after_a_commit("calls", |tx| (0..40).for_each(|_| say(tx.input(|| 0)))),
            "journal is full",
        ),
        (
            || {
                persist::run("records", |task| {
                    loop {
                        task.transaction(|tx| COUNT.set(tx, 1))
                    }
                })
            },
            "use one of `Task`'s loops",
        ),
        (
            || after_a_commit("twin", |tx| TWIN.set(tx, 3)),
            "`count` is the name of two persistent statics",
        ),
        (|| after_a_commit("late", |_| persist::reset(1)), "call `persist::reset` before"),
        (|| beside_an_owner("other"), "`count` belongs to another task"),
        (|| beside_an_owner("owner"), "`owner` is the name of a persistent task that is running"),
    ];
    isolated(|| {
        for (medium, (main, message)) in
            MEDIA.into_iter().flat_map(|it| cases.map(|case| (it, case)))
        {
            let mut memory = Memory::blank(medium);
            memory.boot(Program::new(1, main)).fails_with(message);
            count_is(&mut memory, 1);
        }
    });
}
