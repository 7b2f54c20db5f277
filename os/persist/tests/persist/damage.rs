//! Damage to memory that is changed in place. The board dies of any access outside it, and of a loop without end.

use fastrand::Rng;

use crate::board::{
    Medium, Memory, Program, argument, is_soak, isolated, outage, print, restarts, say, spawn,
};
use crate::boxes::{List, pop, push};
use crate::persist::{self, Mutex, Queue, Task, Var};

static LIST: List = Var::new("list", || None);
static TOTAL: Mutex<[u32; 2]> = Mutex::new("total", || [0; 2]);
static QUEUE: Queue<u32, 2> = Queue::new("queue");

fn consumer(task: &mut Task, (): ()) {
    task.for_each(0..4, |task, _| {
        TOTAL.lock(task, |task, total| {
            task.transaction(|tx| {
                total.update(tx, |[count, sum]| [count.wrapping_add(1), sum]);
                let value = QUEUE.recv(tx);
                total.update(tx, |[count, sum]| [count, sum.wrapping_add(value)]);
            });
        });
    });
}

/// With the argument 1 it leaves two open transactions, with calls, boxes in doubt and a mutex that is held.
fn main() {
    if argument() == 2 {
        persist::reset(0);
    }
    if cfg!(feature = "loaded") && restarts() == 0 {
        spawn("consumer", 2, || persist::run("consumer", |task| consumer(task, ())));
    }
    persist::run("producer", |task| {
        #[cfg(not(feature = "loaded"))]
        task.transaction(|tx| {
            persist::Builder::new("consumer").journal(96).priority(2).spawn(tx, consumer, ())
        })
        .ok();
        task.for_each(0..4, |task, round| {
            task.transaction(|tx| {
                pop(&LIST, tx);
                (0..2).for_each(|_| push(&LIST, tx, round));
                QUEUE.send(tx, round);
                if argument() == 1 && round == 2 {
                    outage();
                }
            });
        });
        say(task.transaction(|tx| pop(&LIST, tx)));
    });
}

const CLEAR_MESSAGES: [&str; 8] = [
    "is damaged",
    "is in another format",
    "is full",
    "took another path",
    "belongs to another task",
    "is stored with another type",
    "is the name of two persistent statics",
    "is the name of a persistent task that is running",
];

#[test]
fn any_damage_gives_a_run_or_a_clear_message() {
    isolated(|| {
        let mut sound = Memory::blank(Medium::InPlace);
        let blank = sound.bytes.clone();
        sound.boot(Program::new(1, main).with(1));
        assert_eq!(sound.clone().boot(Program::new(1, main)).ok(), ["Some(3)"]);
        let used: Vec<_> = (0..blank.len() / 4)
            .filter(|at| blank[4 * at..][..4] != sound.bytes[4 * at..][..4])
            .collect();
        let (mut random, cases) = (Rng::with_seed(3), if is_soak() { 1_000_000 } else { 8_000 });
        let mut refused = 0;
        for case in 0..cases {
            let mut memory = sound.clone();
            let words = memory.bytes.as_chunks_mut::<4>().0;
            for _ in 0..1 + case % 3 {
                let (at, other) = (*random.choice(&used).unwrap(), *random.choice(&used).unwrap());
                let old = u32::from_le_bytes(words[at]);
                let new = match random.u8(..7) {
                    0 | 1 => old ^ 1 << random.u8(..32),
                    2 => random.u32(..),
                    3 => random.u32(..300),
                    4 => old & 0xffff | random.u32(..300) << 16,
                    5 => [0, u32::MAX][random.usize(..2)],
                    _ => u32::from_le_bytes(words[other]),
                };
                words[at] = new.to_le_bytes();
            }
            // The same program, a new one, and one that empties a store which it cannot read.
            let (id, argument) = [(1, 0), (1, 0), (2, 0), (1, 2)][random.usize(..4)];
            let outcome = memory.boot(Program::new(id, main).with(argument));
            let is_clear =
                |panic: &String| CLEAR_MESSAGES.iter().any(|message| panic.contains(message));
            assert!(outcome.panics.iter().all(is_clear), "case {case}: {:?}", outcome.panics);
            refused += u32::from(!outcome.panics.is_empty());
        }
        print(&format!("damage: {refused} of {cases} stores are refused"));
        assert!((cases / 10..cases * 9 / 10).contains(&refused));
    });
}

#[test]
fn a_damaged_store_is_left_as_it_is_until_a_reset() {
    isolated(|| {
        let mut memory = Memory::blank(Medium::InPlace);
        memory.boot(Program::new(1, main)).ok();
        for (mark, at, message) in [
            (b"TUSA", 0, "is damaged"),
            (b"TUSA", 4, "another format"),
            (b"TSP2", 3, "another format"),
            (b"TSP2", 11, "is damaged"),
        ] {
            let mut memory = memory.clone();
            let start = memory.bytes.windows(4).position(|bytes| bytes == mark).unwrap();
            memory.bytes[start + at] += 1;
            let before = memory.bytes.clone();
            memory.boot(Program::new(1, main)).fails_with(message);
            assert!(memory.bytes == before);
            assert_eq!(memory.boot(Program::new(1, main).with(2)).ok(), ["Some(3)"]);
        }
    });
}
