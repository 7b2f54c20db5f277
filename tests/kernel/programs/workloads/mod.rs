//! Eight programs after Table 3 of the INTOS paper, which test and measure `tussock::persist`.
//!
//! They take all of its interface from `crate::api`, so the same text runs on a board, on the host, and without
//! transactions. Each wants a store of its own, of 2 KiB, and its first task needs [`JOURNAL_BYTES`]. Every
//! static starts as zeros, which is all that `plain.rs` can give one.
//!
//! The longest transaction of each is meant to take about a third as many instructions as the paper's takes cycles
//! on its 16-bit MSP430.

mod activity;
mod bit_count;
mod events;
mod key_value;
mod messages;
mod perceptron;
mod pipeline;
mod sensing;

use core::hint::black_box;

use crate::api::{Builder, JoinHandle, Persist, Task, Transaction};

pub const JOURNAL_BYTES: usize = 352;
/// That of the first task. Others have one more or one less.
pub const PRIORITY: u8 = 2;
const STACK_BYTES: usize = 1536;

/// It is given the number of rounds.
pub type Workload = fn(&mut Task, u32) -> Tally;

pub const ALL: [(&str, Workload); 8] = [
    ("bit_count", bit_count::run),
    ("perceptron", perceptron::run),
    ("activity", activity::run),
    ("key_value", key_value::run),
    ("sensing", sensing::run),
    ("events", events::run),
    ("messages", messages::run),
    ("pipeline", pipeline::run),
];

/// What a task has seen. None of it depends on timing or scheduling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Persist)]
#[repr(C)]
pub struct Tally {
    pub digest: u32,
    /// The messages that it has received.
    pub received: u32,
    /// Those among them that were not the next in their sequence, or were damaged.
    pub strays: u32,
}

impl Tally {
    const EMPTY: Tally = Tally { digest: 0, received: 0, strays: 0 };

    /// The order of the values counts.
    fn fold(self, value: u32) -> Tally {
        Tally { digest: (self.digest.rotate_left(5) ^ value).wrapping_mul(0x9e37_79b1), ..self }
    }

    fn receive(self, sequence: u32, value: u32) -> Tally {
        let strays = self.strays + u32::from(sequence != self.received);
        Tally { received: self.received + 1, strays, ..self.fold(value) }
    }

    fn merge(self, other: Tally) -> Tally {
        let (received, strays) = (self.received + other.received, self.strays + other.strays);
        Tally { received, strays, ..self.fold(other.digest) }
    }
}

/// A seeded generator, whose values the compiler cannot know.
struct Sensor(u32);

impl Sensor {
    /// What the sensor with that number gives at that moment, however often it is asked.
    fn at(sensor: u32, moment: u32) -> Self {
        let seed = (moment ^ sensor << 24).wrapping_add(0x7f4a_7c15).wrapping_mul(0x85eb_ca6b);
        Sensor(black_box(seed ^ seed >> 15) | 1)
    }

    fn read(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0
    }

    fn burst<T, const N: usize>(mut self, convert: impl Fn(u32) -> T) -> [T; N] {
        core::array::from_fn(|_| convert(self.read()))
    }
}

#[track_caller]
fn spawn<A: Persist + Copy + Send>(
    tx: &Transaction,
    builder: Builder,
    body: fn(&mut Task, A),
    argument: A,
) -> JoinHandle {
    builder.stack(STACK_BYTES).spawn(tx, body, argument).expect("the task cannot start")
}

/// CRC-16/CCITT, a bit at a time.
fn checksum(bytes: &[u8]) -> u16 {
    bytes.iter().fold(0xffff, |sum, &byte| {
        let shift = |sum: u16, _| if sum & 0x8000 == 0 { sum << 1 } else { sum << 1 ^ 0x1021 };
        (0..8).fold(sum ^ u16::from(byte) << 8, shift)
    })
}

/// FNV-1a.
const fn hash(mut bytes: &[u8]) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    while let [byte, rest @ ..] = bytes {
        (hash, bytes) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), rest);
    }
    hash
}

/// Fills `text` with the number's last digits.
fn write_decimal(text: &mut [u8], mut number: u32) {
    for digit in text.iter_mut().rev() {
        (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
    }
}
