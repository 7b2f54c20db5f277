//! The persistent heap neither loses a block nor gives one out twice.

use std::ops::ControlFlow;

use crate::board::{
    MEDIA, Memory, Program, argument, cut_everywhere, isolated, outage, restarts, say, spawn,
};
use crate::persist::{self, Box, Builder, Persist, Queue, Task, Transaction, Var};

#[derive(Persist)]
#[repr(C)]
pub struct Node {
    value: u32,
    next: Option<Box<Node>>,
}

pub type List = Var<Option<Box<Node>>>;

pub fn push(list: &List, tx: &Transaction, value: u32) {
    let mut head = list.borrow_mut(tx);
    *head = Some(Box::new(tx, Node { value, next: head.take() }));
}

pub fn pop(list: &List, tx: &Transaction) -> Option<u32> {
    let mut head = list.borrow_mut(tx);
    let node = head.take()?.free(tx);
    *head = node.next;
    Some(node.value)
}

/// Its first values, as the digits of a number.
fn digits(list: &List, tx: &Transaction) -> u32 {
    let head = list.borrow(tx);
    let nodes = std::iter::successors(head.as_ref(), |node| node.get(tx).next.as_ref());
    nodes.take(9).fold(0, |digits, node| digits * 10 + node.get(tx).value)
}

static LISTS: [List; 2] = [Var::new("first", || None), Var::new("second", || None)];

fn shuffle(task: &mut Task, list: &List) -> u32 {
    task.for_each(1..4, |task, value| {
        task.transaction(|tx| {
            push(list, tx, value);
            push(list, tx, 9);
        });
        task.transaction(|tx| {
            pop(list, tx);
            list.borrow_mut(tx).as_mut().unwrap().get_mut(tx).value *= 2;
        });
    });
    let held = task.transaction(|tx| {
        let held = Box::new(tx, [pop(list, tx).unwrap(); 5]);
        assert!(tx.failures() > 0, "not yet");
        held
    });
    task.transaction_with(held, |tx, held| push(list, tx, held.free(tx)[4] + 1));
    task.transaction(|tx| digits(list, tx))
}

/// Fills the store with the smallest boxes, and says how many it has taken.
fn measure(task: &mut Task) {
    static TAKEN: Var<u32> = Var::new("taken", || 0);
    say(task.repeat(|task| {
        let is_full = task.transaction(|tx| {
            (0..8).any(|_| {
                Box::try_new(tx, ()).map(|_lost| TAKEN.update(tx, |count| count + 1)).is_err()
            })
        });
        if is_full {
            ControlFlow::Break(task.transaction(|tx| TAKEN.get(tx)))
        } else {
            ControlFlow::Continue(())
        }
    }));
}

#[test]
fn two_lists_survive_cuts_and_panics_and_leave_no_block_behind() {
    static RESULT: Queue<u32, 1> = Queue::new("result");
    fn main() {
        if restarts() == 0 {
            spawn("second", 1, || {
                persist::run("second", |task| {
                    let digits = shuffle(task, &LISTS[1]);
                    task.transaction(|tx| RESULT.send(tx, digits));
                });
            });
        }
        persist::run("first", |task| {
            let digits = shuffle(task, &LISTS[0]);
            say((digits, task.transaction(|tx| RESULT.recv(tx))));
        });
        // It is the same program, so nothing has been swept up for it.
        if argument() == 1 {
            persist::run("measure", measure);
        }
    }
    isolated(|| {
        for (medium, program) in MEDIA.map(|medium| (medium, Program::new(1, main))) {
            let mut whole = Memory::blank(medium);
            assert_eq!(whole.boot(program.disturbed(2)).said, ["(742, 742)"]);
            let room = whole.boot(program.with(1)).ok();
            cut_everywhere(&Memory::blank(medium), program.disturbed(2), |memory| {
                assert_eq!(memory.boot(program.with(1)).ok(), room);
            });
        }
    });
}

#[test]
fn a_new_program_frees_the_boxes_that_only_records_held() {
    fn old() {
        persist::run("old", |task| {
            task.transaction(|tx| (1..3).for_each(|value| push(&LISTS[0], tx, value)));
            if argument() == 1 {
                // The list's tail is held only by its head.
                let _held = task.transaction(|tx| {
                    (3..6).for_each(|value| push(&LISTS[0], tx, value));
                    let mut head = LISTS[0].borrow_mut(tx);
                    let mut orphan = head.take().unwrap();
                    let second = orphan.get_mut(tx).next.as_mut().unwrap();
                    *head = second.get_mut(tx).next.as_mut().unwrap().get_mut(tx).next.take();
                    orphan
                });
                task.transaction(|tx| {
                    pop(&LISTS[0], tx);
                    push(&LISTS[0], tx, 8);
                    outage();
                })
            }
        });
    }
    fn new() {
        Builder::new("new").run(|task| {
            say(task.transaction(|tx| digits(&LISTS[0], tx)));
            if argument() == 1 {
                measure(task);
            }
        });
    }
    isolated(|| {
        for medium in MEDIA {
            let [mut tidy, untidy] = [0, 1].map(|argument| {
                let mut memory = Memory::blank(medium);
                memory.boot(Program::new(1, old).with(argument));
                memory
            });
            let room = tidy.boot(Program::new(2, new).with(1)).ok();
            assert_eq!(room[0], "21");
            assert_eq!(untidy.clone().boot(Program::new(2, new).with(1)).ok(), room);
            cut_everywhere(&untidy, Program::new(2, new), |memory| {
                assert_eq!(memory.boot(Program::new(3, new).with(1)).ok(), room);
            });
        }
    });
}
