//! The store's blocks, which lie one behind the other.
//!
//! ```text
//! its words, and their complement above │ tag │ contents …
//! ```
//!
//! Splitting and joining free blocks each take effect with one store, and a block is taken by storing its tag.

use tussock_store::{Refusal, length_word};

use crate::failure::Damaged;
use crate::place::Place;
use crate::store::{END, FIRST_BLOCK, Locked};

pub const TAG: usize = 1;
pub const HEADER_WORDS: usize = 2;

/// The kinds, in the low bits of a tag.
pub const FREE: u32 = 0;
pub const NAMED: u32 = 1;
pub const SLOT: u32 = 2;
/// A box that is free unless a transaction says otherwise. The rest of its tag is that task's slot.
const IN_DOUBT: u32 = 3;
pub const BOX: u32 = 4;

/// What the high half of every box's handle is, so that handles can be found without knowing any type.
pub const HANDLE: u32 = 0xb0c5 << 16;

#[inline(always)]
pub const fn tag(kind: u32, rest: u32) -> u32 {
    kind | rest << 3
}

#[inline(always)]
pub fn in_doubt(slot: u32) -> u32 {
    tag(IN_DOUBT, slot)
}

pub fn kind(block: Place) -> u32 {
    block.plus(TAG).get() & 7
}

/// The words of a block that has been checked.
#[inline(always)]
pub fn size(block: Place) -> usize {
    block.get() as usize & 0xffff
}

/// The tag of a block whose header has those two words, so that damage to any of them shows.
#[inline(always)]
pub fn checked_tag(kind: u32, a: u32, b: u32, words: usize) -> u32 {
    let sum = a ^ b.rotate_left(11) ^ (words as u32).rotate_left(22);
    tag(kind, sum ^ sum >> 29)
}

impl Locked {
    #[inline(always)]
    pub fn block(&self, offset: usize) -> Result<Place, Damaged> {
        let end = self.header(END).get() as usize;
        if !(FIRST_BLOCK..end).contains(&offset) {
            return Err(Damaged);
        }
        let (block, room) = (self.base.plus(offset), end - offset);
        let word = block.get();
        let words = word as usize & 0xffff;
        let is_sound =
            word == length_word(words) && (1..=room).contains(&words) && (words | offset) & 1 == 0;
        is_sound.then_some(block).ok_or(Damaged)
    }

    /// The block behind that one, or the first.
    pub fn next_block(&self, after: Option<Place>) -> Result<Option<Place>, Damaged> {
        let offset = after.map_or(FIRST_BLOCK, |block| block.above(self.base) + size(block));
        (offset != self.header(END).get() as usize).then(|| self.block(offset)).transpose()
    }

    pub fn for_each_block(&self, mut visit: impl FnMut(Place)) -> Result<(), Damaged> {
        let mut last = None;
        while let Some(block) = self.next_block(last)? {
            visit(block);
            last = Some(block);
        }
        Ok(())
    }

    /// A free block of that many words, rounded up to an even number. Its contents are aligned to eight bytes.
    pub fn find_room(&mut self, words: usize) -> Result<Place, Refusal> {
        let words = words
            .checked_next_multiple_of(2)
            .filter(|&words| words < 1 << 15)
            .ok_or(Refusal::Full)?;
        let mut next = self.next_block(None)?;
        while let Some(block) = next {
            next = self.next_block(Some(block))?;
            if kind(block) != FREE {
                continue;
            }
            while let Some(neighbour) = next.filter(|&next| kind(next) == FREE) {
                next = self.next_block(Some(neighbour))?;
                self.set(block, length_word(size(block) + size(neighbour)));
            }
            if size(block) > words {
                self.make_free(block.plus(words), size(block) - words);
                self.set(block, length_word(words));
            }
            if size(block) == words {
                return Ok(block);
            } else if next.is_none() {
                self.set(self.header(END), self.offset(block));
            }
        }
        let end = self.header(END).get() as usize;
        if end + words > self.words {
            self.resize(end + words)?;
        }
        self.make_free(self.base.plus(end), words);
        self.set(self.header(END), (end + words) as u32);
        Ok(self.base.plus(end))
    }

    fn make_free(&self, block: Place, words: usize) {
        self.set(block, length_word(words));
        self.set(block.plus(TAG), FREE);
    }

    /// Frees the boxes that a slot's transaction has left in doubt, now that it is over.
    pub fn settle_boxes(&self, slot: Place) -> Result<(), Damaged> {
        let doubtful = in_doubt(self.offset(slot));
        self.for_each_block(|block| {
            if block.plus(TAG).get() == doubtful {
                self.set(block.plus(TAG), FREE);
            }
        })
    }

    /// Frees the boxes that only replay records held. Each box has one owner, so there are no cycles.
    pub fn free_orphans(&self) -> Result<(), Damaged> {
        let (mut last, mut has_freed) = (None, false);
        loop {
            last = self.next_block(last)?;
            let Some(block) = last else {
                if core::mem::take(&mut has_freed) {
                    continue;
                }
                return Ok(());
            };
            let (handle, mut is_held) = (HANDLE | self.offset(block), kind(block) != BOX);
            if !is_held {
                self.for_each_block(|owner| {
                    is_held = is_held
                        || matches!(kind(owner), NAMED | BOX)
                            && (HEADER_WORDS..size(owner)).any(|at| owner.plus(at).get() == handle);
                })?;
            }
            if !is_held {
                self.set(block.plus(TAG), FREE);
                has_freed = true;
            }
        }
    }
}
