//! A persistent static that is logged only on a write after a read.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::schema::Persist;
use crate::store;
use crate::transaction::Transaction;
use crate::var::Var;

/// Points to a persistent value, like a [`Var`], but logs the old value only if the transaction has read it.
///
/// A transaction that only writes it will write it again after a power failure, so there is nothing to undo. That
/// suits results, such as a layer's outputs. The price is that a write stays, in whole or in part, if a new
/// program takes over before the transaction has run again. So it holds only numbers, and arrays and structs of them.
pub struct Ptr<T: 'static> {
    value: Var<T>,
    /// The transaction that last read it. A match by chance only costs an entry in the journal.
    read_in: AtomicU32,
}

impl<T: Persist + Copy> Ptr<T> {
    /// As [`Var::new`].
    pub const fn new(name: &'static str, first: fn() -> T) -> Self {
        Ptr::to(Var::new(name, first))
    }

    /// One with that variable's name and migrations.
    pub const fn to(value: Var<T>) -> Self {
        assert!(
            T::MAY_TEAR,
            "a `Ptr` holds only numbers, and arrays and structs of them: use a `Var`"
        );
        Ptr { value, read_in: AtomicU32::new(0) }
    }

    /// A copy of the value.
    #[track_caller]
    #[inline(always)]
    pub fn read(&self, tx: &Transaction) -> T {
        self.read_part(tx, |value| value)
    }

    /// Replaces the value.
    #[track_caller]
    #[inline(always)]
    pub fn write(&self, tx: &Transaction, value: T) {
        *if self.must_log(tx) {
            self.value.borrow_mut(tx)
        } else {
            self.value.borrow_unlogged(tx)
        } = value;
    }

    #[track_caller]
    #[inline(always)]
    fn read_part<P: Copy>(&self, tx: &Transaction, pick: impl FnOnce(&T) -> &P) -> P {
        let value = *pick(&self.value.borrow(tx));
        self.read_in.store(tx.serial.get(), Relaxed);
        value
    }

    /// On flash, the journal is also what tells a commit which words to keep.
    #[inline(always)]
    fn must_log(&self, tx: &Transaction) -> bool {
        store::is_cached() || self.read_in.load(Relaxed) == tx.serial.get()
    }
}

impl<T: Persist + Copy, const N: usize> Ptr<[T; N]> {
    /// A copy of one item.
    #[track_caller]
    #[inline(always)]
    pub fn read_at(&self, tx: &Transaction, index: usize) -> T {
        self.read_part(tx, |items| &items[index])
    }

    /// Replaces one item. It is logged if the transaction has read any.
    #[track_caller]
    #[inline(always)]
    pub fn write_at(&self, tx: &Transaction, index: usize, item: T) {
        *self.value.lend_part(tx, |items| &items[index], self.must_log(tx)) = item;
    }
}
