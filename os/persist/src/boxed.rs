//! The persistent heap.
//!
//! A block that a transaction takes or frees is *in doubt* on the side of it where the block is not in use. So
//! nobody else gets it until the transaction is over, however long its undoing is put off.
//!
//! ```text
//! a block's header │ the value │ its seal │ the boot in which that was last checked
//! ```

use core::marker::PhantomData;
use core::num::NonZero;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use tussock_store::{Refusal, hash, mix};

use crate::failure::{self, OrFail};
use crate::heap::{self, BOX, HANDLE, HEADER_WORDS, TAG};
use crate::journal::IS_BOX;
use crate::place::{Place, words_of};
use crate::schema::{self, Persist};
use crate::seal;
use crate::slot::HAS_DOUBTS;
use crate::store::{self, BOOTS, END, FIRST_BLOCK};
use crate::transaction::Transaction;

/// No count of boots comes to this, and neither does blank memory.
const NOT_COUNTED: u32 = 0xb007_b007;

static THIS_BOOT: AtomicU32 = AtomicU32::new(NOT_COUNTED);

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
    const IS_SEALED: bool = size_of::<T>() != 0;
    /// Those behind the header.
    const WORDS: usize = words_of::<T>() + if Self::IS_SEALED { 2 } else { 0 };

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
        let Some(block) = tx.take_block(Self::WORDS) else { return Err(value) };
        // SAFETY: the block is new and large enough.
        unsafe { block.plus(HEADER_WORDS).pointer::<T>().write(value) };
        if Self::IS_SEALED {
            seal::close(block.plus(HEADER_WORDS), words_of::<T>());
            block.plus(HEADER_WORDS + words_of::<T>() + 1).set(this_boot());
        }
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
        if Self::IS_SEALED {
            tx.has_boxes.set(true);
            tx.log_as(value, words_of::<T>() + 1, IS_BOX);
        }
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
            && offset.saturating_add(HEADER_WORDS + Self::WORDS)
                <= tx.base.plus(END).get() as usize;
        if !is_inside || tx.base.plus(offset + TAG).get() != Self::TAG {
            mismatched();
        }
        let value = tx.base.plus(offset + HEADER_WORDS);
        if Self::IS_SEALED && value.plus(words_of::<T>() + 1).get() != THIS_BOOT.load(Relaxed) {
            check(value, words_of::<T>());
        }
        tx.base.plus(offset)
    }
}

#[cold]
#[track_caller]
#[inline(never)]
fn check(value: Place, words: usize) {
    if !seal::holds(value, words) {
        mismatched();
    }
    value.plus(words + 1).set(this_boot());
}

/// Neither the count nor a box's copy of it is marked: a log has its own checksums.
fn this_boot() -> u32 {
    if THIS_BOOT.load(Relaxed) == NOT_COUNTED {
        let store = store::lock();
        if THIS_BOOT.load(Relaxed) == NOT_COUNTED {
            let boots = store.header(BOOTS).get().wrapping_add(1) % (1 << 31);
            store.header(BOOTS).publish(boots);
            THIS_BOOT.store(boots, Relaxed);
        }
    }
    THIS_BOOT.load(Relaxed)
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
        self.has_boxes.set(true);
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
        self.has_boxes.set(true);
        store::lock().set_flag(self.slot, HAS_DOUBTS, true);
        self.log(block.plus(TAG), 1);
        block.plus(TAG).publish(heap::in_doubt(self.slot.above(self.base) as u32));
    }
}
