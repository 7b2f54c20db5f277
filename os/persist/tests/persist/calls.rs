//! What tasks share: each call takes effect once.

use std::time::Duration;

use crate::board::{
    MEDIA, Memory, Program, argument, cut_everywhere, isolated, outage, restarts, say, spawn,
    survives_every_cut,
};
use crate::persist::{
    self, Builder, EventFlags, Mutex, Queue, Receiver, Semaphore, Sender, Timer, Var,
};

const MOMENT: Duration = Duration::from_millis(2);

#[test]
fn a_mutex_is_held_through_an_outage_so_nobody_sees_between_two_transactions() {
    static PAIR: Mutex<[u32; 2]> = Mutex::new("pair", || [0; 2]);
    static DONE: Semaphore = Semaphore::new("done", 0);
    fn add(name: &'static str) {
        persist::run(name, |task| {
            task.for_each(0..2, |task, _| {
                PAIR.lock(task, |task, pair| {
                    task.transaction(|tx| {
                        let [first, second] = pair.get(tx);
                        assert_eq!(first, second);
                        pair.set(tx, [first + 1, second]);
                    });
                    task.transaction(|tx| {
                        pair.borrow_mut(tx)[1] += 1;
                        tx.sleep(MOMENT);
                    });
                });
            });
            task.transaction(|tx| DONE.release(tx));
        });
    }
    fn main() {
        spawn("lazy", 0, || add("lazy"));
        spawn("urgent", 3, || add("urgent"));
        persist::run("main", |task| {
            task.for_each(0..2, |task, _| task.transaction(|tx| DONE.acquire(tx)));
            say(PAIR.lock(task, |task, pair| {
                task.transaction(|tx| (pair.get(tx), DONE.try_acquire(tx)))
            }));
        });
    }
    isolated(|| survives_every_cut(main, &["([4, 4], false)"]));
}

#[test]
fn timeouts_timers_and_flags_keep_their_meaning() {
    static QUEUE: Queue<u64, 1> = Queue::new("queue");
    static PERMITS: Semaphore = Semaphore::new("permits", 1);
    static FLAGS: EventFlags = EventFlags::new("flags");
    static TIMER: Timer = Timer::new("timer");
    fn main() {
        spawn("ringer", 2, || {
            persist::run("ringer", |task| {
                task.for_each(0..3, |task, ring| {
                    task.transaction(|tx| {
                        TIMER.wait(tx);
                        FLAGS.set(tx, 1 << ring);
                    });
                });
            });
        });
        persist::run("main", |task| {
            let start = task.transaction(|tx| tx.now());
            say(task.transaction(|tx| {
                let sends = (
                    QUEUE.try_send(tx, 1 << 40).is_ok(),
                    QUEUE.send_timeout(tx, 2, MOMENT).is_ok(),
                );
                (sends, QUEUE.recv_timeout(tx, MOMENT), QUEUE.recv_timeout(tx, MOMENT))
            }));
            say(task.transaction(|tx| {
                [PERMITS.acquire_timeout(tx, MOMENT), PERMITS.acquire_timeout(tx, MOMENT)]
            }));
            say(task.transaction(|tx| {
                let early = FLAGS.wait_any_timeout(tx, 7, MOMENT);
                TIMER.start_periodic(tx, MOMENT);
                FLAGS.wait_all(tx, 7);
                TIMER.stop(tx);
                (early, FLAGS.clear(tx, 9), FLAGS.get(tx), FLAGS.wait_all_timeout(tx, 7, MOMENT))
            }));
            say(task.transaction(|tx| {
                TIMER.start_once(tx, MOMENT);
                (TIMER.wait(tx), tx.now() - start >= 9 * MOMENT)
            }));
        });
    }
    let expected = [
        "((true, false), Ok(1099511627776), Err(TimedOut))",
        "[Ok(()), Err(TimedOut)]",
        "(Err(TimedOut), 1, 6, Err(TimedOut))",
        "(0, true)",
    ];
    isolated(|| survives_every_cut(main, &expected));
}

#[allow(unsafe_code)]
// SAFETY: the board's channel is of eight bytes.
static ENDS: (Sender<u64>, Receiver<u64>) =
    unsafe { (Sender::new(0, "out"), Receiver::new(1, "in")) };
static DIGITS: Var<u64> = Var::new("digits", || 0);

fn receive_until(last: u64) {
    Builder::new("receiver").run(|task| {
        while task.transaction(|tx| DIGITS.get(tx)) % 10 < last {
            task.transaction(|tx| {
                for _ in 0..2 {
                    let value = ENDS.1.recv(tx);
                    assert_eq!(value >> 32, value & 0xff);
                    DIGITS.update(tx, |digits| digits * 10 + (value & 0xff));
                }
                if argument() == 1 && DIGITS.get(tx) > 1000 {
                    tx.sleep(MOMENT);
                    outage();
                }
            });
        }
        say(task.transaction(|tx| (DIGITS.get(tx), ENDS.1.recv_timeout(tx, MOMENT))));
    });
}

fn send_up_to(last: u32) {
    persist::run("sender", |task| {
        task.for_each(1..last + 1, |task, value| {
            task.transaction(|tx| ENDS.0.send(tx, u64::from(value) << 32 | u64::from(value)));
        });
    });
}

#[test]
fn a_channel_passes_each_value_once_even_to_a_new_program() {
    fn both() {
        spawn("sender", 2, || send_up_to(if argument() == 1 { 4 } else { 8 }));
        receive_until(8);
    }
    isolated(|| {
        survives_every_cut(both, &["(12345678, Err(TimedOut))"]);
        for mut memory in MEDIA.map(Memory::blank) {
            memory.boot(Program::new(1, both).with(1));
            let new = Program::new(2, || receive_until(4));
            assert_eq!(memory.clone().boot(new).ok(), ["(1234, Err(TimedOut))"]);
            cut_everywhere(&memory, new, |_| ());
        }
    });
}

#[test]
fn a_transaction_that_would_wait_for_its_own_commit_is_told_so() {
    fn main() {
        if restarts() == 0 {
            spawn("sender", 2, || send_up_to(5));
        }
        persist::run(
            "greedy",
            |task| say(task.transaction(|tx| [(); 4].map(|()| ENDS.1.recv(tx)))),
        );
    }
    isolated(|| {
        for mut memory in MEDIA.map(Memory::blank) {
            memory.boot(Program::new(1, main)).fails_with("received all that the channel holds");
        }
    });
}
