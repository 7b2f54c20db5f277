//! Extracts, transforms and loads a weather station's observations in five tasks: a range filter, a Bloom filter,
//! interpolation, a join of each two, and annotation into a store.

use core::hint::black_box;

use super::{Sensor, Tally, hash, write_decimal};
use crate::api::{Builder, Persist, Queue, Task, Transaction, Var};

const FIELDS: usize = 8;
const HISTORY: usize = 4;
const PLACES: [&[u8; 6]; 4] = [b"meadow", b"ridge.", b"forest", b"shore."];
const BLOOM_BITS: usize = 2048;
const BLOOM_HASHES: u8 = 3;

#[derive(Clone, Copy, Persist)]
#[repr(C)]
struct Observation {
    sequence: u32,
    station: u16,
    /// A bit for each field that a filter has refused.
    missing: u16,
    fields: [u16; FIELDS],
}

type Link = Queue<Observation, 2>;

static LINKS: [Link; 4] =
    [Queue::new("in range"), Queue::new("trusted"), Queue::new("whole"), Queue::new("joined")];
/// What has come out of each link.
static SEEN: [Var<Tally>; 4] = [
    Var::new("in range seen", || Tally::EMPTY),
    Var::new("trusted seen", || Tally::EMPTY),
    Var::new("whole seen", || Tally::EMPTY),
    Var::new("joined seen", || Tally::EMPTY),
];
static EARLIER: Var<[[u16; FIELDS]; HISTORY]> = Var::new("earlier", || [[0; _]; _]);
/// A digest of the lines of each place.
static STORED: Var<[u32; PLACES.len()]> = Var::new("stored", || [0; _]);

/// Holds the values that a faulty sensor is known to give, which are the multiples of 37.
static SUSPECTS: [u8; BLOOM_BITS / 8] = {
    let (mut bits, mut step) = ([0; _], 0);
    while step < 4096 / 37 * BLOOM_HASHES as u16 {
        let bit = bloom_bit(step / BLOOM_HASHES as u16 * 37, (step % BLOOM_HASHES as u16) as u8);
        bits[bit / 8] |= 1 << (bit % 8);
        step += 1;
    }
    bits
};

const fn bloom_bit(value: u16, which: u8) -> usize {
    (hash(&[value as u8, (value >> 8) as u8, which, 0]) >> 8) as usize % BLOOM_BITS
}

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    let stages = task.transaction(|tx| {
        let stage = |name, body: fn(&mut Task, u32)| {
            // A Cortex-M0 has no room for four more stacks of the usual size.
            let builder = Builder::new(name).priority(super::PRIORITY).journal(120).stack(1024);
            builder.spawn(tx, body, rounds).expect("the task cannot start")
        };
        [
            stage("bloom", distrust),
            stage("fill", interpolate),
            stage("join", join),
            stage("store", store),
        ]
    });
    task.for_each(0..2 * rounds, |task, sequence| {
        task.transaction(|tx| {
            let fields = tx.input(|| Sensor::at(0, sequence).burst(|raw| raw as u16 >> 4));
            let missing = flag(&fields, |index, value| !(100 + 20 * index..3900).contains(&value));
            let station = (sequence / 2) as u16;
            LINKS[0].send(tx, Observation { sequence, station, missing, fields });
        });
    });
    task.transaction(|tx| {
        stages.into_iter().for_each(|stage| stage.join(tx));
        let left = LINKS.iter().filter(|link| link.try_recv(tx).is_some()).count();
        let tally = Tally { strays: left as u32, ..Tally::EMPTY };
        let tally = SEEN.iter().fold(tally, |tally, seen| tally.merge(seen.get(tx)));
        STORED.get(tx).into_iter().fold(tally, Tally::fold)
    })
}

fn flag(fields: &[u16; FIELDS], is_bad: impl Fn(u16, u16) -> bool) -> u16 {
    (0..).zip(fields).map(|(index, &value)| u16::from(is_bad(index, value)) << index).sum()
}

#[track_caller]
fn receive(tx: &Transaction, link: usize) -> Observation {
    let observation = LINKS[link].recv(tx);
    SEEN[link].update(tx, |seen| seen.receive(observation.sequence, observation.missing.into()));
    observation
}

fn distrust(task: &mut Task, rounds: u32) {
    task.for_each(0..2 * rounds, |task, _| {
        task.transaction(|tx| {
            let (mut observation, suspects) = (receive(tx, 0), black_box(&SUSPECTS));
            observation.missing |= flag(&observation.fields, |_, value| {
                let mut bits = (0..BLOOM_HASHES).map(|which| bloom_bit(value, which));
                bits.all(|bit| suspects[bit / 8] >> (bit % 8) & 1 != 0)
            });
            LINKS[1].send(tx, observation);
        });
    });
}

fn interpolate(task: &mut Task, rounds: u32) {
    task.for_each(0..2 * rounds, |task, round| {
        task.transaction(|tx| {
            let mut observation = receive(tx, 1);
            for index in (0..FIELDS).filter(|index| observation.missing >> index & 1 != 0) {
                let sum: u16 = EARLIER.borrow(tx).iter().map(|fields| fields[index]).sum();
                observation.fields[index] = sum / HISTORY as u16;
            }
            *EARLIER.borrow_part(tx, |earlier| &earlier[round as usize % HISTORY]) =
                observation.fields;
            LINKS[2].send(tx, observation);
        });
    });
}

fn join(task: &mut Task, rounds: u32) {
    task.for_each(0..rounds, |task, sequence| {
        task.transaction(|tx| {
            let (first, second) = (receive(tx, 2), receive(tx, 2));
            let fields =
                core::array::from_fn(|index| first.fields[index].midpoint(second.fields[index]));
            let missing = first.missing & second.missing;
            LINKS[3].send(tx, Observation { sequence, missing, fields, ..first });
        });
    });
}

fn store(task: &mut Task, rounds: u32) {
    task.for_each(0..rounds, |task, _| {
        task.transaction(|tx| {
            let observation = receive(tx, 3);
            let place = usize::from(observation.station) % PLACES.len();
            let mut line = [b','; 6 + 5 * FIELDS];
            line[..6].copy_from_slice(PLACES[place]);
            for (text, value) in line[6..].chunks_exact_mut(5).zip(observation.fields) {
                write_decimal(&mut text[1..], value.into());
            }
            let mut stored = STORED.borrow_part(tx, |stored| &stored[place]);
            *stored = stored.rotate_left(7) ^ hash(&line);
        });
    });
}
