//! The persistent heap.
//!
//! A block that a transaction takes or frees is *in doubt* on the side of it where the block is not in use. So
//! nobody else gets it until the transaction is over, however long its undoing is put off.

use core::marker::PhantomData;
use core::num::NonZero;

use tussock_store::{Refusal, hash, mix};

use crate::failure::{self, OrFail};
use crate::heap::{self, BOX, HANDLE, HEADER_WORDS, TAG};
use crate::place::{Place, words_of};
use crate::schema::{self, Persist};
use crate::slot::HAS_DOUBTS;
use crate::store::{self, END, FIRST_BLOCK};
use crate::transaction::Transaction;

/// A value on the persistent heap. Keep the box in a static or in another box, or return it from the transaction.
///
/// Dropping it does not free it: [`Self::free`] does. One that nothing holds is freed when a new program takes over.
#[repr(transparent)]
#[must_use = "a persistent box takes its room until it is freed"]
pub struct Box<T>(NonZero<u32>, PhantomData<*mut T>);

// SAFETY: it is an offset in the store. It is not `Send`, so only the store passes it from task to task.
unsafe impl<T: Persist> Persist for Box<T> {
    const SHAPE: u32 = hash(b"Box");
    const SCHEMA: u32 = mix(&[Self::SHAPE, T::SHAPE]);
}

impl<T: Persist> Box<T> {
    const TAG: u32 = heap::tag(BOX, T::SCHEMA);

    /// Moves `value` to the heap. If the transaction is undone, so is this.
    ///
    /// # Panics
    /// If the store has no room.
    #[track_caller]
    pub fn new(tx: &Transaction, value: T) -> Self {
        match Self::try_new(tx, value) {
            Ok(new) => new,
            Err(_) => failure::refused(Refusal::Full),
        }
    }

    /// The same, but gives the value back if the store has no room.
    #[track_caller]
    pub fn try_new(tx: &Transaction, value: T) -> Result<Self, T> {
        const { schema::check::<T>() };
        let Some(block) = tx.take_block(words_of::<T>()) else { return Err(value) };
        // SAFETY: the block is new and large enough.
        unsafe { block.plus(HEADER_WORDS).pointer::<T>().write(value) };
        tx.fill_block(block, Self::TAG);
        let handle = const { NonZero::new(HANDLE).unwrap() } | block.above(tx.base) as u32;
        Ok(Box(handle, PhantomData))
    }

    /// Lends the value.
    #[track_caller]
    #[inline(always)]
    pub fn get<'a>(&'a self, tx: &'a Transaction) -> &'a T {
        // SAFETY: the block holds a `T`, which this box owns.
        unsafe { &*self.block(tx).plus(HEADER_WORDS).pointer() }
    }

    /// Lends the value to be changed. The first time in a transaction, all of it is copied to the journal.
    #[track_caller]
    #[inline(always)]
    pub fn get_mut<'a>(&'a mut self, tx: &'a Transaction) -> &'a mut T {
        let value = self.block(tx).plus(HEADER_WORDS);
        tx.log(value, words_of::<T>());
        // SAFETY: the same.
        unsafe { &mut *value.pointer() }
    }

    /// Gives the value back, and frees its room when the transaction commits.
    #[track_caller]
    pub fn free(self, tx: &Transaction) -> T {
        let block = self.block(tx);
        tx.free_block(block);
        // SAFETY: the same, and nobody else gets the block before the transaction is over.
        unsafe { block.plus(HEADER_WORDS).read() }
    }

    #[track_caller]
    #[inline(always)]
    fn block(&self, tx: &Transaction) -> Place {
        let offset = (self.0.get() ^ HANDLE) as usize;
        let is_inside = offset >= FIRST_BLOCK
            && offset.is_multiple_of(2)
            && offset.saturating_add(HEADER_WORDS + words_of::<T>())
                <= tx.base.plus(END).get() as usize;
        if !is_inside || tx.base.plus(offset + TAG).get() != Self::TAG {
            mismatched();
        }
        tx.base.plus(offset)
    }
}

#[cold]
#[track_caller]
fn mismatched() -> ! {
    panic!(
        "the box is damaged, or was stored with another type: give the static that leads to it a new name"
    )
}

impl Transaction {
    #[track_caller]
    fn take_block(&self, words: usize) -> Option<Place> {
        let mut store = store::lock();
        let block = match store.find_room(HEADER_WORDS + words) {
            Err(Refusal::Full) => return None,
            found => found.or_fail(),
        };
        self.has_doubts.set(true);
        store.set_flag(self.slot, HAS_DOUBTS, true);
        store.set(block.plus(TAG), heap::in_doubt(store.offset(self.slot)));
        Some(block)
    }

    #[track_caller]
    fn fill_block(&self, block: Place, tag: u32) {
        if store::is_cached() {
            store::lock().mark(block, heap::size(block));
        }
        self.log(block.plus(TAG), 1);
        block.plus(TAG).publish(tag);
    }

    #[track_caller]
    fn free_block(&self, block: Place) {
        self.has_doubts.set(true);
        store::lock().set_flag(self.slot, HAS_DOUBTS, true);
        self.log(block.plus(TAG), 1);
        block.plus(TAG).publish(heap::in_doubt(self.slot.above(self.base) as u32));
    }
}
