//! The undo journal. An entry is the old contents of some words, behind their offset and their number. The
//! newest entry is the lowest.

use crate::failure::{self, Damaged, OrFail};
use crate::place::Place;
use crate::slot::{self, JOURNAL};
use crate::store::{self, Locked};
use crate::transaction::Transaction;
use crate::{heap, seal};

/// Beside an entry's number of words: they are a box's value and its seal, which the commit renews.
pub const IS_BOX: u32 = 1 << 15;

/// The entries from one place up to another.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entries(Place, Place);

struct Entry {
    offset: usize,
    words: usize,
    old: Place,
}

impl Iterator for Entries {
    type Item = (usize, usize, Place);

    /// The words' offset, their number, and their old contents.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Entry { offset, words, old } = (self.0 != self.1).then(|| Entry::at(self.0))?;
        self.0 = old.plus(words);
        Some((offset, words, old))
    }
}

impl Entry {
    #[inline(always)]
    fn at(place: Place) -> Self {
        let head = place.get() as usize;
        Entry { offset: head >> 16, words: head & (IS_BOX as usize - 1), old: place.plus(1) }
    }
}

impl Entries {
    /// Those of a slot that has been read from the store.
    pub fn checked(store: &Locked, slot: Place, first: usize) -> Result<Self, Damaged> {
        let (mut at, end) = (first, heap::size(slot));
        while (slot::HEADER_WORDS..end).contains(&at) {
            let Entry { offset, words, .. } = Entry::at(slot.plus(at));
            store.within(offset, words)?;
            at += 1 + words;
        }
        let entries =
            (at == end).then(|| Entries(slot.plus(first), slot.plus(end))).ok_or(Damaged)?;
        // Slots are trusted once they have been checked, and those of spawned tasks hold addresses.
        store.for_each_slot(|any| {
            let (low, high) = (any.above(store.base), any.above(store.base) + heap::size(any));
            let is_hit =
                { entries }.any(|(offset, words, _)| offset < high && low < offset + words);
            if is_hit { Err(Damaged) } else { Ok(()) }
        })?;
        Ok(entries)
    }

    /// Gives the number of bytes.
    pub fn undo(self, base: Place) -> u32 {
        self.fold(0, |bytes, (offset, words, old)| {
            // SAFETY: the words are the task's, whose transaction has ended.
            unsafe { old.copy_to(base.plus(offset), words) };
            bytes + 4 * words as u32
        })
    }

    /// A box is lent as a plain reference, so only the commit knows that its changes have ended.
    pub fn seal_boxes(mut self, base: Place) {
        while let (head, Some((offset, words, _))) = (self.0, self.next()) {
            if head.get() & IS_BOX != 0 {
                seal::close(base.plus(offset), words - 1);
            }
        }
    }

    /// Empties the journal of a transaction that has been committed or undone, and marks its words.
    #[inline(always)]
    pub fn close(self, store: &Locked, slot: Place) {
        /// It is `extern "C"` so that no panic leaves only some of them marked.
        #[inline(never)]
        #[allow(improper_ctypes_definitions)]
        extern "C" fn mark(entries: Entries, store: &Locked) {
            entries.for_each(|(offset, words, _)| store.mark(store.base.plus(offset), words));
        }
        if store::is_cached() {
            mark(self, store);
        }
        store.set(slot.plus(JOURNAL), 0);
    }
}

impl Transaction {
    #[inline(always)]
    pub(crate) fn entries(&self) -> Entries {
        Entries(self.slot.plus(self.floor.get()), self.slot.plus(self.words))
    }

    /// What a word held when the transaction began.
    pub(crate) fn original(&self, place: Place) -> u32 {
        let at = place.above(self.base);
        let holding =
            self.entries().filter(|(offset, words, _)| (*offset..offset + words).contains(&at));
        holding.last().map_or(place, |(offset, _, old)| old.plus(at - offset)).get()
    }

    /// Has an abort give those words, which are the task's, the contents that they had at the start.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn log(&self, place: Place, words: usize) {
        self.log_as(place, words, 0);
    }

    /// `kind` is 0 or [`IS_BOX`].
    #[track_caller]
    #[inline(always)]
    pub(crate) fn log_as(&self, place: Place, words: usize, kind: u32) {
        let offset = place.above(self.base);
        let bit = 1_u32.rotate_right((offset ^ offset >> 5) as u32);
        let (logged, floor) = (self.logged.get(), self.floor.get());
        if store::is_cached() || logged & bit != 0 || floor <= self.cursor.get() + words {
            return self.log_with_care(place, words, kind);
        }
        // The bit stands only for the first word, and a large value's parts must not be logged again.
        self.logged.set(if words > 8 { u32::MAX } else { logged | bit });
        self.append(place, words, kind, floor);
    }

    #[track_caller]
    #[inline(never)]
    fn log_with_care(&self, place: Place, words: usize, kind: u32) {
        let offset = place.above(self.base);
        for (first, count, _) in self.entries() {
            if first <= offset && offset + words <= first + count {
                return;
            }
        }
        // A replay may log more than the first run did, and has records still ahead of it.
        if self.floor.get() <= self.cursor.get().max(self.calls_end()) + words {
            failure::journal_is_full();
        }
        // The lock keeps a snapshot from taking the words as they will be, and the journal as it was.
        let _store = store::is_cached().then(|| ready_to_change(place, words));
        self.append(place, words, kind, self.floor.get());
    }

    #[inline(always)]
    fn append(&self, place: Place, words: usize, kind: u32, floor: usize) {
        let (slot, start, floor) = (self.slot, self.start.get(), floor - 1 - words);
        self.floor.set(floor);
        slot.plus(floor).set((place.above(self.base) << 16 | words) as u32 | kind);
        // SAFETY: the entry lies between the records and the rest of the journal.
        unsafe { place.copy_to(slot.plus(floor + 1), words) };
        slot.plus(JOURNAL).publish((start << 16 | floor) as u32);
    }
}

/// A word that is marked would be kept by anyone's flush, as it is in the middle of this transaction.
#[track_caller]
#[inline(never)]
fn ready_to_change(place: Place, words: usize) -> Locked {
    let mut store = store::lock();
    if store.is_any_marked(place, words) {
        store.flush().or_fail();
    }
    store
}
