//! All the memory that a program can reach.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::abi::region;
use crate::instruction::atomic;

/// How often a word is tried that another core keeps changing. Then the access fails, since the budget does not count this.
const TRIES: u32 = 256;

/// How many bytes of a region may be read, and how many written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Extent {
    pub readable: u32,
    pub writable: u32,
}

impl Extent {
    /// That of a region with that many bytes.
    pub const fn new(bytes: u32, is_writable: bool) -> Self {
        Extent { readable: bytes, writable: if is_writable { bytes } else { 0 } }
    }

    /// Whether it allows an access.
    #[inline(always)]
    pub fn allows(&self, offset: u32, bytes: u32, writes: bool) -> bool {
        offset
            .checked_add(bytes)
            .is_some_and(|end| end <= if writes { self.writable } else { self.readable })
    }
}

/// A piece of memory. It is made of atomic words because a task on another core may share it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Region<'a> {
    /// Its contents, little-endian.
    pub words: &'a [AtomicU32],
    /// Only what `words` has can be reached, whatever this says.
    pub extent: Extent,
}

/// The regions, by the high words of their addresses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory<'a>(pub [Region<'a>; region::COUNT]);

/// The words that an access touches: for each its index, the shift and mask of the bytes in it, and their
/// shift in the value.
fn pieces(mut offset: u32, bytes: u32) -> impl Iterator<Item = (usize, u32, u32, u32)> {
    let mut done = 0;
    core::iter::from_fn(move || {
        let taken = (4 - offset % 4).min(bytes.min(8) - done);
        let mask = u32::MAX.checked_shr(32 - 8 * taken)?;
        let piece = (offset as usize / 4, 8 * (offset % 4), mask, 8 * done);
        (offset, done) = (offset.wrapping_add(taken), done + taken);
        Some(piece)
    })
}

impl Memory<'_> {
    #[inline(always)]
    fn words(&self, address: u64, bytes: u32, writes: bool) -> Option<&[AtomicU32]> {
        let region = self.0.get((address >> 32) as usize)?;
        region.extent.allows(address as u32, bytes, writes).then_some(region.words)
    }

    /// Reads up to eight bytes, at any alignment.
    #[inline(never)]
    pub fn load(&self, address: u64, bytes: u32) -> Option<u64> {
        let words = self.words(address, bytes, false)?;
        pieces(address as u32, bytes).try_fold(0, |value, (index, shift, mask, place)| {
            Some(value | u64::from(words.get(index)?.load(Relaxed) >> shift & mask) << place)
        })
    }

    /// Writes up to eight bytes, at any alignment.
    #[inline(never)]
    pub fn store(&self, address: u64, bytes: u32, value: u64) -> Option<()> {
        let words = self.words(address, bytes, true)?;
        pieces(address as u32, bytes).try_for_each(|(index, shift, mask, place)| {
            let (word, bits) = (words.get(index)?, ((value >> place) as u32 & mask) << shift);
            if mask == u32::MAX {
                word.store(bits, Relaxed);
                return Some(());
            }
            // The other bytes of the word may be a task's.
            (0..TRIES).find_map(|_| {
                let old = word.load(Relaxed);
                word.compare_exchange(old, old & !(mask << shift) | bits, Relaxed, Relaxed)
                    .ok()
                    .map(drop)
            })
        })
    }

    /// As [`Self::load`], for an aligned access of up to a word. `None` may only mean that it is not that.
    #[inline(always)]
    pub(crate) fn load_aligned(&self, address: u64, bytes: u32) -> Option<u32> {
        let (offset, word) =
            (address as u32, self.aligned_word(address, bytes, false)?.load(Relaxed));
        Some(word >> (8 * (offset % 4)) & u32::MAX >> (32 - 8 * bytes))
    }

    /// The same for writing a word.
    #[inline(always)]
    pub(crate) fn store_aligned(&self, address: u64, value: u32) -> Option<()> {
        self.aligned_word(address, 4, true).map(|word| word.store(value, Relaxed))
    }

    #[inline(always)]
    fn aligned_word(&self, address: u64, bytes: u32, writes: bool) -> Option<&AtomicU32> {
        let (Region { words, extent }, offset) =
            (self.0.get((address >> 32) as usize)?, address as u32);
        let is_inside =
            offset | (bytes - 1) < if writes { extent.writable } else { extent.readable };
        words.get(offset as usize / 4).filter(|_| offset % bytes == 0 && is_inside)
    }

    /// Carries out one of [`atomic`], and gives the old value.
    ///
    /// No handler interrupts another. For a task on another core, only an aligned word changes in one step.
    #[inline(never)]
    pub fn atomic(
        &self,
        address: u64,
        bytes: u32,
        operation: u8,
        operand: u64,
        r0: u64,
    ) -> Option<u64> {
        let expected = if bytes == 4 { u64::from(r0 as u32) } else { r0 };
        let word = self.aligned_word(address, 4, true).filter(|_| bytes == 4);
        for _ in 0..TRIES {
            let old = self.load(address, bytes)?;
            let new = match operation & !atomic::FETCH {
                atomic::ADD => old.wrapping_add(operand),
                atomic::OR => old | operand,
                atomic::AND => old & operand,
                atomic::XOR => old ^ operand,
                _ if operation == atomic::COMPARE_EXCHANGE && old != expected => old,
                _ => operand,
            };
            let Some(word) = word else { return self.store(address, bytes, new).map(|()| old) };
            if word.compare_exchange(old as u32, new as u32, SeqCst, SeqCst).is_ok() {
                return Some(old);
            }
        }
        None
    }

    /// The words that hold that many readable bytes, and the offset of the first in them.
    pub fn span(&self, address: u64, bytes: u32) -> Option<(&[AtomicU32], usize)> {
        let (words, offset) = (self.words(address, bytes, false)?, address as u32 as usize);
        (offset + bytes as usize <= size_of_val(words)).then_some((words, offset))
    }
}
