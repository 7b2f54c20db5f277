//! Transactions, loops, and what a replay makes of them.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::board::{
    MEDIA, Medium, Memory, Program, argument, isolated, outage, restarts, say, survives_every_cut,
    work,
};
use crate::persist::{self, Builder, Ptr, Queue, Var};

static COUNT: Var<u32> = Var::new("count", || 0);

#[test]
fn loops_nest_and_carry_state_in_a_journal_that_holds_one_round() {
    static CELLS: Var<[u16; 5]> = Var::new("cells", || [1; 5]);
    fn main() {
        Builder::new("loops").journal(112).run(|task| {
            let sum = task.fold(2..6, 0_u64, |task, outer, sum| {
                task.for_each(0..outer, |task, inner| {
                    task.transaction(|tx| {
                        *CELLS.borrow_part(tx, |cells| &cells[inner as usize]) += 1
                    });
                });
                sum + (u64::from(task.transaction(|tx| COUNT.update(tx, |count| count + outer)))
                    << 31)
            });
            let last = task.repeat(|task| {
                match task.transaction(|tx| COUNT.update(tx, |count| count + 1)) {
                    count @ 17.. => ControlFlow::Break(count),
                    _ => ControlFlow::Continue(()),
                }
            });
            task.for_each(3..3, |_, _| unreachable!());
            say((sum >> 31, last, task.transaction(|tx| CELLS.get(tx))));
        });
    }
    isolated(|| survives_every_cut(main, &["(30, 17, [5, 5, 4, 3, 2])"]));
}

#[test]
fn a_pointer_is_logged_only_on_a_write_after_a_read() {
    static SAMPLES: Ptr<[u32; 8]> = Ptr::new("samples", || [0; 8]);
    fn main() {
        persist::run("pointer", |task| {
            task.transaction(|tx| SAMPLES.write(tx, [1; 8]));
            task.transaction(|tx| {
                SAMPLES.write(tx, [2; 8]);
                SAMPLES.write_at(tx, 1, 3);
                if argument() == 1 {
                    outage();
                }
            });
            task.transaction(|tx| {
                SAMPLES.write_at(tx, 0, SAMPLES.read_at(tx, 0) + SAMPLES.read_at(tx, 1));
                if argument() == 2 {
                    outage();
                }
            });
            say(task.transaction(|tx| SAMPLES.read(tx)));
        });
    }
    isolated(|| {
        let (mut memory, program) = (Memory::blank(Medium::InPlace), Program::new(1, main));
        memory.boot(program.with(1));
        assert_eq!(memory.boot(program.with(2)).trace, ["main: Replayed 1"]);
        assert_eq!(memory.boot(program).trace[..2], ["main: Undone 8", "main: Replayed 2"]);
        survives_every_cut(main, &["[5, 3, 2, 2, 2, 2, 2, 2]"]);
    });
}

#[test]
fn a_panic_aborts_the_transaction_and_a_send_stays_sent() {
    static SENT: Queue<u32, 4> = Queue::new("sent");
    fn main() {
        persist::reset(1);
        persist::run("failing", |task| {
            task.transaction(|tx| COUNT.set(tx, 10));
            task.transaction(|tx| {
                SENT.send(tx, COUNT.update(tx, |count| count + 1));
                assert!(tx.failures() >= 2, "not yet");
            });
            say(task.transaction(|tx| {
                (COUNT.get(tx), SENT.try_recv(tx), SENT.try_recv(tx), tx.failures())
            }));
        });
    }
    isolated(|| {
        for medium in MEDIA {
            assert_eq!(Memory::blank(medium).boot(Program::new(1, main)).panics, ["not yet"; 2]);
        }
        survives_every_cut(main, &["(11, Some(11), None, 0)"]);
    });
}

#[test]
fn an_input_is_read_once_and_a_task_run_afresh_bypasses_nothing() {
    fn main() {
        Builder::new("boots")
            .run_afresh(|task| say(task.transaction(|tx| COUNT.update(tx, |count| count + 1))));
        persist::run("inputs", |task| {
            let first = task.input(argument);
            say(task.transaction(|tx| {
                let second = tx.input(argument);
                // On flash, a wait keeps the records.
                tx.sleep(Duration::from_millis(5));
                if argument() == 7 {
                    outage();
                }
                (first, second, tx.input(argument))
            }));
        });
    }
    isolated(|| {
        for mut memory in MEDIA.map(Memory::blank) {
            memory.boot(Program::new(1, main).with(7));
            assert_eq!(memory.boot(Program::new(1, main).with(8)).ok(), ["2", "(7, 7, 8)"]);
            assert_eq!(memory.boot(Program::new(1, main).with(9)).ok(), ["3", "(7, 7, 8)"]);
        }
    });
}

#[test]
fn a_replay_that_takes_another_path_is_noticed_and_starts_again() {
    fn main() {
        persist::run("fickle", |task| {
            match argument() {
                0 => task.transaction(|tx| COUNT.set(tx, 5)),
                1 => task.transaction(|tx| COUNT.set(tx, COUNT.get(tx) + 1)),
                2 => task.for_each(0..1, |_, _| ()),
                _ => return,
            }
            say(task.transaction(|tx| COUNT.get(tx)));
        });
    }
    isolated(|| {
        for (medium, (path, said)) in
            MEDIA.into_iter().flat_map(|it| [(1, "6"), (2, "5"), (3, "")].map(|case| (it, case)))
        {
            let mut memory = Memory::blank(medium);
            memory.boot(Program::new(1, main)).ok();
            let outcome = memory.boot(Program::new(1, main).with(path));
            outcome.fails_with("the replay took another path");
            assert_eq!((outcome.panics.len(), outcome.said.concat().as_str()), (1, said));
        }
    });
}

#[test]
fn a_replay_that_logs_more_does_not_overwrite_the_records_ahead() {
    static WIDE: Var<[u32; 8]> = Var::new("wide", || [7; 8]);
    fn main() {
        Builder::new("tight").journal(64).run(|task| {
            task.transaction(|tx| WIDE.borrow(tx).len() as u8);
            say(task.transaction(|tx| {
                if restarts() == 1 {
                    WIDE.set(tx, [0; 8]);
                }
                let read = tx.input(|| [restarts(); 6]);
                assert!(restarts() > 1, "not yet");
                read[5]
            }));
        });
    }
    isolated(|| {
        let outcome = Memory::blank(Medium::InPlace).boot(Program::new(1, main));
        assert!(outcome.panics[1].contains("journal is full"), "{:?}", outcome.panics);
        assert_eq!(outcome.said, ["0"]);
    });
}

#[test]
fn a_transaction_too_long_for_a_charge_is_reported_with_its_line_and_a_long_wait_is_not() {
    const LINE: u32 = line!() + 3;
    fn main() {
        persist::run("slow", |task| {
            task.transaction(|tx| {
                static SILENT: Queue<u8, 1> = Queue::new("silent");
                match argument() {
                    0 => {}
                    1 => tx.sleep(Duration::from_micros(100_500)),
                    _ => SILENT.recv_timeout(tx, Duration::from_micros(100_500)).map_or((), drop),
                }
                work(20_000);
            });
        });
    }
    isolated(|| {
        for (medium, waits) in MEDIA.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
            let (mut memory, program) = (Memory::blank(medium), Program::new(1, main).with(waits));
            let stall = (1..40).find_map(|boot| {
                let trace = memory.boot(program.on_charge(10_000)).trace;
                Some((boot, trace.into_iter().find(|event| event.contains("Stalled"))?))
            });
            let (boots, event) =
                stall.unwrap_or_else(|| panic!("{medium:?} {waits}: no stall is reported"));
            assert_eq!(event, format!("main: Stalled 4 at {}:{LINE}", file!()));
            assert!(
                if waits == 0 { boots == 5 } else { boots > 14 },
                "{medium:?} {waits}: at boot {boots}"
            );
            memory.boot(program.on_charge(30_000)).ok();
        }
    });
}
