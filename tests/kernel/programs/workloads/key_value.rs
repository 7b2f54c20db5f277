//! Two tasks put, get and remove values in one hash table, under a mutex.
//!
//! The first wakes the second, which is more urgent, while it holds the mutex. Each has keys of its own, so that
//! what it finds does not depend on their order, and both count their batches under one more key.

use super::{Sensor, Tally, hash, spawn, write_decimal};
use crate::api::{Builder, Mutex, Persist, Semaphore, Task, Transaction, Var};

const ENTRIES: usize = 32;
const KEYS_EACH: u32 = 12;
const BATCH: usize = 8;
const BATCHES: Key = *b"batches.";

type Key = [u8; 8];
type Table = [Entry; ENTRIES];

/// A key keeps its entry when its value is removed.
#[derive(Clone, Copy, Persist)]
#[repr(C)]
struct Entry {
    key: Key,
    value: u32,
    has_value: bool,
}

const VACANT: Entry = Entry { key: [0; _], value: 0, has_value: false };

static TABLE: Mutex<Table> = Mutex::new("table", || [VACANT; _]);
static TURNS: Semaphore = Semaphore::new("turns", 0);
static FOUND: [Var<Tally>; 2] =
    [Var::new("found 0", || Tally::EMPTY), Var::new("found 1", || Tally::EMPTY)];

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    let second = task.transaction(|tx| {
        spawn(tx, Builder::new("second").priority(super::PRIORITY + 1).journal(320), follow, rounds)
    });
    task.for_each(0..rounds, |task, round| {
        TABLE.lock(task, |task, table| {
            task.transaction(|tx| {
                TURNS.release(tx);
                serve_batch(tx, table, 0, round);
            });
        });
    });
    task.transaction(|tx| second.join(tx));
    TABLE.lock(task, |task, table| {
        task.transaction(|tx| {
            let batches = get(&table.borrow(tx), &BATCHES).unwrap_or(0);
            FOUND[0].get(tx).merge(FOUND[1].get(tx)).fold(batches)
        })
    })
}

fn follow(task: &mut Task, rounds: u32) {
    task.for_each(0..rounds, |task, round| {
        task.transaction(|tx| TURNS.acquire(tx));
        TABLE.lock(task, |task, table| task.transaction(|tx| serve_batch(tx, table, 1, round)));
    });
}

fn serve_batch(tx: &Transaction, table: &Var<Table>, client: u32, round: u32) {
    let requests: [u32; BATCH] = tx.input(|| Sensor::at(client, round).burst(|raw| raw));
    let mut found = FOUND[client as usize].borrow_mut(tx);
    for request in requests {
        let mut key = *b"node....";
        write_decimal(&mut key[4..], 1000 * client + (request >> 8) % KEYS_EACH);
        match request % 8 {
            0 => put(tx, table, key, None),
            1..4 => put(tx, table, key, Some(request)),
            _ => *found = found.fold(get(&table.borrow(tx), &key).unwrap_or(1)),
        }
    }
    let batches = get(&table.borrow(tx), &BATCHES).unwrap_or(0);
    put(tx, table, BATCHES, Some(batches + 1));
}

/// The key's entry, or the one that it would get.
fn probe(table: &Table, key: &Key) -> usize {
    let mut index = hash(key) as usize % ENTRIES;
    while table[index].key != *key && table[index].key != VACANT.key {
        index = (index + 1) % ENTRIES;
    }
    index
}

fn get(table: &Table, key: &Key) -> Option<u32> {
    let entry = &table[probe(table, key)];
    entry.has_value.then_some(entry.value)
}

fn put(tx: &Transaction, table: &Var<Table>, key: Key, value: Option<u32>) {
    *table.borrow_part(tx, |table| &table[probe(table, &key)]) =
        Entry { key, value: value.unwrap_or(0), has_value: value.is_some() };
}
