//! Damage to each bit of a store in place. It changes no result without a message.

use std::time::Duration;

use crate::board::{Medium, Memory, Program, argument, is_soak, isolated, outage, print, say};
use crate::persist::{
    self, Box, EventFlags, Migration, Mutex, Ptr, Queue, Receiver, Semaphore, Sender, Timer, Var,
    storage,
};

const MARK: u32 = 0x1234_5678;

static COUNT: Var<u32> = Var::new("count", || MARK);
static CELLS: Var<[u16; 21]> = Var::new("cells", || [7; _]);
static OUTPUTS: Ptr<[u32; 3]> = Ptr::new("outputs", || [1; _]);
static TOTAL: Mutex<u64> = Mutex::new("total", || 5);
static BOXED: Var<Option<Box<[u32; 2]>>> = Var::new("boxed", || None);
static QUEUE: Queue<u32, 3> = Queue::new("queue");
static PERMITS: Semaphore = Semaphore::new("permits", 0);
static FLAGS: EventFlags = EventFlags::new("flags");
static TIMER: Timer = Timer::new("timer");

/// Uses every kind of data and of record. With the argument 1, the power fails between two transactions.
fn main() {
    persist::run("all", |task| {
        let seed = task.transaction(|tx| {
            say("first");
            storage::set("key", &[3_u32, 4]).unwrap();
            BOXED.set(tx, Some(Box::new(tx, [8, 9])));
            TIMER.start_periodic(tx, Duration::from_secs(1));
            COUNT.get(tx) + 1
        });
        let carried = task.fold(0..3, seed, |task, round, carried| {
            let made = task.transaction(|tx| {
                *CELLS.borrow_part(tx, |cells| &cells[3 * round as usize]) += 1;
                OUTPUTS.write_at(tx, round as usize, carried);
                BOXED.borrow_mut(tx).as_mut().unwrap().get_mut(tx)[1] += round;
                QUEUE.send(tx, carried);
                PERMITS.release(tx);
                FLAGS.set(tx, 1 << round);
                COUNT.update(tx, |count| count.wrapping_add(carried))
            });
            TOTAL.lock(task, |task, total| {
                task.transaction(|tx| total.update(tx, |total| total + u64::from(made)));
            });
            if argument() == 1 && round == 1 {
                outage();
            }
            carried.wrapping_mul(3) ^ made
        });
        say((seed, carried));
        match storage::get::<[u32; 2]>("key") {
            Ok(value) => say(value),
            Err(error) => panic!("{error}"),
        }
        say(TOTAL.lock(task, |task, total| task.transaction(|tx| total.get(tx))));
        say(task.transaction(|tx| (COUNT.get(tx), CELLS.get(tx), OUTPUTS.read(tx))));
        say(task.transaction(|tx| *BOXED.borrow(tx).as_ref().unwrap().get(tx)));
        task.for_each(0..4, |task, _| {
            say(task.transaction(|tx| (QUEUE.try_recv(tx), PERMITS.try_acquire(tx))));
        });
        say(task.transaction(|tx| (FLAGS.get(tx), [TIMER.wait(tx), TIMER.wait(tx)])));
    });
}

#[test]
fn no_flipped_bit_and_no_blank_word_changes_a_result_without_a_message() {
    isolated(|| {
        let mut sound = Memory::blank(Medium::InPlace);
        let (blank, program) = (sound.bytes.clone(), Program::new(1, main));
        // A store that was emptied would give the same results, but would begin again.
        let expected = sound.clone().boot(program).ok().split_off(1);
        sound.boot(program.with(1));
        assert_eq!(sound.clone().boot(program).ok(), expected);
        let (mut cases, mut noticed, mut unnoticed) = (0, 0, Vec::new());
        // The clock has no seal.
        let header = sound.bytes.windows(4).position(|bytes| bytes == b"TSP2").unwrap();
        let is_tried = |at: &usize| {
            blank[*at..][..4] != sound.bytes[*at..][..4] && !(header + 16..header + 24).contains(at)
        };
        for at in (0..blank.len()).step_by(4).filter(is_tried) {
            let old = u32::from_le_bytes(sound.bytes[at..][..4].try_into().unwrap());
            let bits = (at / 4 % 2..32)
                .step_by(2)
                .chain((1 - at / 4 % 2..32).step_by(2).filter(|_| is_soak()));
            for new in bits.map(|bit| old ^ 1 << bit).chain([0, u32::MAX]) {
                let mut memory = sound.clone();
                memory.bytes[at..][..4].copy_from_slice(&new.to_le_bytes());
                let outcome = memory.boot(program);
                cases += 1;
                // Damage to the name of the program looks like a redeploy.
                if !outcome.panics.is_empty()
                    || at == header + 4 && outcome.trace[0].contains("Adopted")
                {
                    noticed += 1;
                } else if outcome.said != expected {
                    unnoticed.push(format!("word {}: {old:#x} to {new:#x}", at / 4));
                }
            }
        }
        print(&format!("seals: {noticed} of {cases} are noticed"));
        assert!(unnoticed.is_empty(), "{} are not: {unnoticed:#?}", unnoticed.len());
        assert!(noticed > cases / 4);
    });
}

#[test]
fn a_damaged_static_is_named_and_left_and_the_others_go_on() {
    fn old() {
        static OTHER: Var<u32> = Var::new("other", || 0);
        persist::run("task", |task| {
            say(task.transaction(|tx| OTHER.update(tx, |other| other + 1)));
            task.transaction(|tx| COUNT.get(tx));
        });
    }
    fn migrating() {
        static WIDE: Var<u64> =
            Var::new("count", || 0).migrating(&[Migration::new(|old: &u32, _| u64::from(*old))]);
        persist::run("task", |task| say(task.transaction(|tx| WIDE.get(tx))));
    }
    fn resetting() {
        static FRESH: Var<u32> = Var::new("count", || 9).or_reset();
        persist::run("task", |task| say(task.transaction(|tx| FRESH.update(tx, |it| it + 1))));
    }
    isolated(|| {
        let mut memory = Memory::blank(Medium::InPlace);
        memory.boot(Program::new(1, old)).ok();

        // The older value would pass for the newest.
        let mut both = memory.clone();
        both.boot(Program::new(3, migrating)).ok();
        let rank =
            both.bytes.windows(4).position(|bytes| bytes == (0x5555_5555_u32 ^ 6).to_le_bytes());
        both.bytes[rank.unwrap()] ^= 4;
        both.boot(Program::new(4, migrating)).fails_with("the persistent store is damaged");

        let at = memory.bytes.windows(8).position(|bytes| {
            bytes[..4] == MARK.to_le_bytes() && bytes[4..] == (!MARK).to_le_bytes()
        });
        let at = at.unwrap();
        memory.bytes[at] ^= 4;
        let outcome = memory.boot(Program::new(2, old));
        outcome.fails_with("`count` is damaged in the store");
        assert_eq!(outcome.said[0], "2");
        memory.boot(Program::new(3, migrating)).fails_with("`count` is damaged in the store");
        assert_eq!(memory.bytes[at..][..4], (MARK ^ 4).to_le_bytes());
        let outcome = memory.boot(Program::new(4, resetting));
        assert!(outcome.trace.iter().any(|event| event.ends_with("Reset count")));
        assert_eq!(outcome.ok(), ["10"]);
        assert_eq!(memory.boot(Program::new(5, resetting)).ok(), ["11"]);
    });
}

#[test]
#[allow(unsafe_code)]
fn a_damaged_value_in_a_channel_is_not_received() {
    // SAFETY: both ports are ends of one channel of eight bytes.
    static ENDS: (Sender<u64>, Receiver<u64>) =
        unsafe { (Sender::new(0, "sender"), Receiver::new(1, "receiver")) };
    fn main() {
        persist::run("both", |task| {
            task.transaction(|tx| ENDS.0.send(tx, MARK.into()));
            if argument() == 1 {
                outage();
            }
            say(task.transaction(|tx| ENDS.1.recv(tx)));
        });
    }
    isolated(|| {
        let (mut memory, program) = (Memory::blank(Medium::InPlace), Program::new(1, main));
        memory.boot(program.with(1));
        assert_eq!(memory.clone().boot(program).ok(), [MARK.to_string()]);
        let at = memory.bytes.windows(4).rposition(|bytes| bytes == MARK.to_le_bytes()).unwrap();
        memory.bytes[at + 5] ^= 1;
        memory.boot(program).fails_with("the persistent channel is damaged");
    });
}
