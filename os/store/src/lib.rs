//! A board's persistent memory.
//!
//! It is an *image* of words. In byte-writable memory the image is all there is, and each change is ordered so
//! that the power may fail after any store. Otherwise the image is a copy in RAM, and a [`Log`] keeps it.
//!
//! An [`Area`] divides the image among the firmware, loaded tasks and channels, and knows nothing of what they
//! put there. The kernel runs all of this while it holds its lock, so nothing here panics.

#![no_std]
#![forbid(unsafe_code)]

mod area;
mod changes;
mod channel;
#[cfg(not(target_os = "none"))]
pub mod hosted;
mod log;

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

pub use self::area::{Area, Owners, task_id};
pub use self::changes::Changes;
pub use self::channel::{Channel, Exchange, NO_POSITION};
pub use self::log::Log;

/// The words of persistent memory, or their copy in RAM.
pub type Image = [AtomicU32];

/// Why the store did not do what it was asked. The codes are part of the system calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// What it holds contradicts itself.
    Damaged = 1,
    /// It is in a format that this version does not know.
    Format = 2,
    /// It has no room.
    Full = 3,
    /// The device did not take a read, a write or an erase.
    Device = 4,
    /// The caller has no persistent memory.
    Absent = 5,
    /// A channel is full or empty.
    WouldBlock = 6,
    /// One transaction has received all that a channel can hold.
    Overdrawn = 7,
}

impl Refusal {
    /// The one with that code.
    pub const fn from_code(code: usize) -> Self {
        match code {
            1 => Refusal::Damaged,
            2 => Refusal::Format,
            3 => Refusal::Full,
            4 => Refusal::Device,
            6 => Refusal::WouldBlock,
            7 => Refusal::Overdrawn,
            _ => Refusal::Absent,
        }
    }
}

/// A hash of a name. It is stored, so it never changes: FNV-1a.
pub const fn hash(name: &[u8]) -> u32 {
    let (mut hash, mut rest) = (0x811c_9dc5_u32, name);
    while let [byte, tail @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), tail);
    }
    hash
}

/// A hash of several words, in which their order counts. It too is stored.
#[inline]
pub const fn mix(words: &[u32]) -> u32 {
    let (mut hash, mut rest) = (0x811c_9dc5_u32, words);
    while let [word, tail @ ..] = rest {
        (hash, rest) = ((hash ^ *word).wrapping_mul(0x9e37_79b1).rotate_left(15), tail);
    }
    hash
}

/// The low 16 bits of a length with their complement above, so that damage to it shows.
#[inline(always)]
pub const fn length_word(length: usize) -> u32 {
    length as u32 & 0xffff | !(length as u32) << 16
}

/// A word outside the image reads as 0.
#[inline]
fn get(image: &Image, index: usize) -> u32 {
    image.get(index).map_or(0, |word| word.load(Relaxed))
}

/// Stores reach the image in the order of these calls.
#[inline]
fn set(image: &Image, index: usize, value: u32) {
    image.get(index).inspect(|word| word.store(value, Relaxed));
    compiler_fence(SeqCst);
    #[cfg(not(target_os = "none"))]
    hosted::stored();
}
