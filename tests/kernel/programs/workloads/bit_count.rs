//! Counts the ones in a run of numbers by seven methods, each in a transaction of its own.

use core::hint::black_box;

use super::{Sensor, Tally};
use crate::api::{Task, Var};

const NUMBERS: u32 = 24;
const METHODS: [fn(u32) -> u32; 7] =
    [by_shifting, by_clearing, in_parallel, in_octal, by_nibbles, by_recursion, by_bytes];

static TOTALS: Var<[u32; METHODS.len()]> = Var::new("totals", || [0; _]);

static ONES: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 1);
    while byte < 256 {
        table[byte] = table[byte / 2] + (byte % 2) as u8;
        byte += 1;
    }
    table
};

pub fn run(task: &mut Task, rounds: u32) -> Tally {
    task.for_each(0..rounds, |task, round| {
        let first = task.input(|| Sensor::at(0, round).read());
        task.for_each(0..METHODS.len() as u32, |task, method| {
            task.transaction(|tx| {
                let count = black_box(METHODS[method as usize]);
                let ones: u32 = (0..NUMBERS).map(|step| count(first.wrapping_add(13 * step))).sum();
                *TOTALS.borrow_part(tx, |totals| &totals[method as usize]) += ones;
            });
        });
    });
    task.transaction(|tx| TOTALS.get(tx).into_iter().fold(Tally::EMPTY, Tally::fold))
}

fn by_shifting(mut number: u32) -> u32 {
    let mut ones = 0;
    while number != 0 {
        (ones, number) = (ones + (number & 1), number >> 1);
    }
    ones
}

fn by_clearing(mut number: u32) -> u32 {
    let mut ones = 0;
    while number != 0 {
        (ones, number) = (ones + 1, number & (number - 1));
    }
    ones
}

fn in_parallel(number: u32) -> u32 {
    let steps =
        [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0xffff)];
    steps.into_iter().fold(number, |sums, (width, mask)| (sums & mask) + (sums >> width & mask))
}

fn in_octal(number: u32) -> u32 {
    let triples = number - (number >> 1 & 0o333_3333_3333) - (number >> 2 & 0o111_1111_1111);
    ((triples + (triples >> 3)) & 0o307_0707_0707) % 63
}

fn by_nibbles(number: u32) -> u32 {
    (0..8).map(|nibble| u32::from(ONES[(number >> (4 * nibble) & 15) as usize])).sum()
}

fn by_recursion(number: u32) -> u32 {
    if number == 0 { 0 } else { u32::from(ONES[number as usize & 15]) + by_recursion(number >> 4) }
}

fn by_bytes(number: u32) -> u32 {
    number.to_le_bytes().into_iter().map(|byte| u32::from(ONES[usize::from(byte)])).sum()
}
