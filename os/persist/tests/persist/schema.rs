//! What a new program makes of an old one's data.

use crate::board::{MEDIA, Memory, Program, argument, cut_everywhere, isolated, outage, say};
use crate::persist::{self, Box, Migration, Persist, Queue, Var};

/// A program that adds to its variable of the name `value`, and says the sum.
macro_rules! adding {
    ($id:literal, $kind:ty, $($more:tt)*) => {
        Program::new($id, || {
            static VALUE: Var<$kind> = Var::new("value", || 100 as $kind)$($more)*;
            persist::run("adder", |task| {
                say(task.transaction(|tx| {
                    let sum = VALUE.update(tx, |value| value + 1 as $kind);
                    if argument() == 1 {
                        outage();
                    }
                    sum
                }));
            });
        })
    };
}

/// Boots the program, whose takeover and all must survive every cut.
#[track_caller]
fn deploy(memory: &mut Memory, program: Program, trace: &[&str]) {
    cut_everywhere(memory, program, |_| ());
    let outcome = memory.boot(program);
    let steps = outcome.trace.iter().filter_map(|event| event.strip_prefix("main: "));
    assert_eq!(
        steps
            .filter(|step| !["Adopted", "Undone"].iter().any(|it| step.starts_with(it)))
            .collect::<Vec<_>>(),
        trace
    );
}

#[test]
fn a_value_survives_its_program_and_a_change_of_type_needs_a_migration() {
    let wide =
        adding!(4, u64, .migrating(&[Migration::new(|old: &u32, _| u64::from(*old) * 1000)]));
    isolated(|| {
        for mut memory in MEDIA.map(Memory::blank) {
            deploy(&mut memory, adding!(1, u32,), &["101"]);
            memory.boot(adding!(7, u32,).with(1));
            assert_eq!(memory.boot(adding!(2, u32,)).ok(), ["102"]);

            let refusal = memory.boot(adding!(3, f32,));
            refusal.fails_with("`value` is stored with another type, and is left as it is");
            deploy(&mut memory, adding!(2, u32,), &["103"]);

            // A migration that has not committed has not happened.
            memory.boot(wide.with(1));
            deploy(&mut memory, adding!(2, u32,), &["104"]);
            deploy(&mut memory, wide, &["Migrated value", "104001"]);
            deploy(&mut memory, adding!(2, u32,), &["Restored value", "105"]);
            deploy(&mut memory, wide, &["Migrated value", "105001"]);

            deploy(&mut memory, adding!(5, i8, .or_reset()), &["Reset value", "101"]);
            deploy(&mut memory, wide, &["Restored value", "105002"]);
        }
    });
}

#[test]
fn a_reset_happens_once_for_each_generation() {
    static QUEUE: Queue<u8, 4> = Queue::new("queue");
    fn main<const GENERATION: u32>() {
        persist::reset(GENERATION);
        persist::run("main", |task| {
            say(task.transaction(|tx| {
                let last = QUEUE.try_recv(tx);
                QUEUE.send(tx, last.map_or(0, |last| last + 1));
                last
            }));
        });
    }
    isolated(|| {
        for mut memory in MEDIA.map(Memory::blank) {
            memory.boot(adding!(1, u32,)).ok();
            deploy(&mut memory, Program::new(2, main::<0>), &["None"]);
            deploy(&mut memory, Program::new(3, main::<0>), &["Some(0)"]);
            deploy(&mut memory, Program::new(4, main::<2>), &["Emptied 2", "None"]);
            deploy(&mut memory, Program::new(5, main::<2>), &["Some(0)"]);
            deploy(&mut memory, Program::new(6, main::<1>), &["Some(1)"]);
            assert_eq!(memory.boot(adding!(7, f32,)).ok(), ["101.0"]);
        }
    });
}

#[test]
fn what_a_box_leads_to_is_never_read_as_another_type() {
    macro_rules! nesting {
        ($id:literal, $kind:ty) => {
            Program::new($id, || {
                static OUTER: Var<Option<Box<Box<$kind>>>> = Var::new("outer", || None);
                persist::run("main", |task| {
                    say(task.transaction(|tx| {
                        let mut outer = OUTER.borrow_mut(tx);
                        *outer
                            .get_or_insert_with(|| Box::new(tx, Box::new(tx, $id as $kind)))
                            .get(tx)
                            .get(tx)
                    }));
                });
            })
        };
    }
    isolated(|| {
        let mut memory = Memory::blank(MEDIA[0]);
        memory.boot(nesting!(1, u32)).ok();
        memory.boot(nesting!(2, f32)).fails_with("stored with another type");
        assert_eq!(memory.boot(nesting!(3, u32)).ok(), ["1"]);
    });
}

#[test]
fn the_derive_tells_apart_all_but_the_names_of_types() {
    macro_rules! schemas {
        ($($item:item)*) => { [$({ #[derive(Persist)] #[allow(dead_code)] $item <It as Persist>::SCHEMA }),*] };
    }
    let schemas = schemas! {
        #[repr(C)] struct It { a: u32, b: u32 }
        #[repr(C)] struct It { b: u32, a: u32 }
        #[repr(C)] struct It { a: u32, c: u32 }
        #[repr(C)] struct It { a: u32, b: i32 }
        #[repr(C)] struct It { a: u32, b: f32 }
        #[repr(C)] struct It { a: u32, b: [u16; 2] }
        #[repr(C)] struct It { a: u32, b: (u16, u16) }
        #[repr(C)] struct It { a: u32, b: Box<u32> }
        #[repr(C)] struct It { a: u32, b: Box<i32> }
        #[repr(C)] struct It { a: u32, b: Option<Box<u32>> }
        #[repr(C)] struct It { a: u32, b: Option<Box<It>> }
        #[repr(C, align(8))] struct It { a: u32, b: u32 }
        #[repr(C)] struct It(u32, u32);
        #[repr(u8)] enum It { A, B }
        #[repr(u8)] enum It { B, A }
        #[repr(u8)] enum It { A, C }
        #[repr(i8)] enum It { A, B }
        #[repr(u8)] enum It { A, B = 2 }
        #[repr(u8)] enum It { A, B, C }
        #[repr(u8)] enum It { A(u8), B }
        #[repr(u8)] enum It { A, B(u8) }
        #[repr(u8)] enum It { A, B { a: u8 } }
        #[repr(u8)] enum It { A(u8), B(u32) }
        #[repr(C, u8)] enum It { A(u8), B(u32) }
    };
    for (index, schema) in schemas.iter().enumerate() {
        assert_eq!(schemas.iter().position(|other| other == schema), Some(index));
    }

    #[derive(Persist)]
    #[repr(C)]
    struct Renamed<T> {
        a: u32,
        b: T,
    }
    assert_eq!(Renamed::<u32>::SCHEMA, schemas[0]);
}
