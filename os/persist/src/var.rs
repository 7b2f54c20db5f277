//! A persistent static.

use core::cell::{Ref, RefCell, RefMut};
use core::mem::transmute;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use tussock_wire::trace::payload::Recovery;

use crate::named::{Found, Name, OWNER, RANK, SCHEMA, VALUE};
use crate::place::{Place, words_of};
use crate::schema::{self, Persist};
use crate::slot::HAS_CLAIMS;
use crate::transaction::Transaction;
use crate::{failure, port, store};

/// A persistent static. Only a transaction can read or change it.
///
/// ```ignore
/// static COUNT: Var<u32> = Var::new("count", || 0);
/// ```
///
/// It is known by its name, so its value survives a new program that has a `Var` of the same name and type. It
/// belongs to the first task that uses it, until that task ends: tasks share data through a [`Mutex`](crate::Mutex).
pub struct Var<T: 'static> {
    pub(crate) claim: Claim,
    first: fn() -> T,
    migrations: &'static [Migration<T>],
    borrows: RefCell<()>,
}

// SAFETY: only the task that owns the block reaches the value and the borrows.
unsafe impl<T> Sync for Var<T> {}

/// The part that is the same for every type.
pub struct Claim {
    pub name: Name,
    /// The run of a task that owns the block, and has seen that it holds the value.
    pub user: AtomicU32,
    /// Whether a committed transaction has made the block the newest.
    pub is_settled: AtomicBool,
}

/// Makes a static's value from the one that a program with another type for it has stored.
///
/// ```ignore
/// static COUNT: Var<u64> =
///     Var::new("count", || 0).migrating(&[Migration::new(|old: &u32, _| u64::from(*old))]);
/// ```
pub struct Migration<T> {
    schema: u32,
    convert: fn(),
    call: unsafe fn(fn(), Place, &Transaction) -> T,
}

impl<T> Migration<T> {
    /// `convert` runs in the first transaction that uses the static. The old value stays, for a rollback.
    pub const fn new<Old: Persist>(convert: fn(&Old, &Transaction) -> T) -> Self {
        unsafe fn call<Old, T>(convert: fn(), old: Place, tx: &Transaction) -> T {
            // SAFETY: `new` has erased this type, and the block has the schema of `Old`.
            unsafe { transmute::<fn(), fn(&Old, &Transaction) -> T>(convert)(&*old.pointer(), tx) }
        }
        // SAFETY: only `call` uses it.
        let convert = unsafe { transmute::<fn(&Old, &Transaction) -> T, fn()>(convert) };
        Migration { schema: Old::SCHEMA, convert, call: call::<Old, T> }
    }
}

impl<T: Persist> Var<T> {
    /// `first` gives its value in a store that has none under that name.
    pub const fn new(name: &'static str, first: fn() -> T) -> Self {
        schema::check::<T>();
        let claim = Claim {
            name: Name::new(name),
            user: AtomicU32::new(0),
            is_settled: AtomicBool::new(false),
        };
        Var { claim, first, migrations: &[], borrows: RefCell::new(()) }
    }

    /// Takes over a value that is stored with one of those other types. Without this, that is a panic.
    pub const fn migrating(mut self, migrations: &'static [Migration<T>]) -> Self {
        self.migrations = migrations;
        self
    }

    /// Starts from its first value if it is stored with a type from which it has no migration.
    pub const fn or_reset(mut self) -> Self {
        self.claim.name.resets = true;
        self
    }

    /// A copy of the value.
    #[track_caller]
    #[inline(always)]
    pub fn get(&self, tx: &Transaction) -> T
    where
        T: Copy,
    {
        *self.borrow(tx)
    }

    /// Replaces the value. Free any boxes in the old one first.
    #[track_caller]
    #[inline(always)]
    pub fn set(&self, tx: &Transaction, value: T) {
        *self.borrow_mut(tx) = value;
    }

    /// Replaces the value by what `change` makes of it, and gives that.
    #[track_caller]
    #[inline(always)]
    pub fn update(&self, tx: &Transaction, change: impl FnOnce(T) -> T) -> T
    where
        T: Copy,
    {
        let mut value = self.borrow_mut(tx);
        *value = change(*value);
        *value
    }

    /// Lends the value, as a `RefCell` does. That needs no room in the journal.
    #[track_caller]
    #[inline(always)]
    pub fn borrow<'a>(&'a self, tx: &'a Transaction) -> Ref<'a, T> {
        let value = self.place(tx);
        // SAFETY: the task owns the value, and the cell counts its borrows.
        Ref::map(self.borrows.borrow(), |()| unsafe { &*value.pointer() })
    }

    /// Lends the value to be changed. The first time in a transaction, all of it is copied to the journal.
    #[track_caller]
    #[inline(always)]
    pub fn borrow_mut<'a>(&'a self, tx: &'a Transaction) -> RefMut<'a, T> {
        let place = self.place(tx);
        let value = self.lend(place);
        tx.log(place, words_of::<T>());
        value
    }

    /// The same for the part that `pick` gives, such as one item of an array. Only that part is copied.
    ///
    /// # Panics
    /// If what `pick` gives is not inside the value.
    #[track_caller]
    #[inline(always)]
    pub fn borrow_part<'a, P: Persist>(
        &'a self,
        tx: &'a Transaction,
        pick: impl FnOnce(&T) -> &P,
    ) -> RefMut<'a, P> {
        let place = self.place(tx);
        let value = self.lend(place);
        let offset = ptr::from_ref(pick(&value)).addr().wrapping_sub(ptr::from_ref(&*value).addr());
        let is_inside =
            size_of::<P>() <= size_of::<T>() && offset <= size_of::<T>() - size_of::<P>();
        assert!(is_inside, "`borrow_part` needs a part of the value itself");
        let first = place.plus(offset / 4);
        tx.log(
            first,
            if align_of::<P>() >= 4 {
                words_of::<P>()
            } else {
                (offset % 4 + size_of::<P>()).div_ceil(4)
            },
        );
        // SAFETY: a `P` lies there, inside the value that is borrowed.
        RefMut::map(value, |value| unsafe { &mut *ptr::from_mut(value).byte_add(offset).cast() })
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn borrow_unlogged<'a>(&'a self, tx: &'a Transaction) -> RefMut<'a, T> {
        self.lend(self.place(tx))
    }

    /// `value` is from [`Self::place`].
    #[track_caller]
    #[inline(always)]
    fn lend(&self, value: Place) -> RefMut<'_, T> {
        // SAFETY: the task owns the value, and the cell counts its borrows.
        RefMut::map(self.borrows.borrow_mut(), |()| unsafe { &mut *value.pointer() })
    }

    /// Where the value is. The task owns it from here on.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn place(&self, tx: &Transaction) -> Place {
        if self.claim.user.load(Relaxed) != tx.id
            && !self.claim.resume(tx, T::SCHEMA, words_of::<T>())
        {
            self.take(tx);
        }
        // SAFETY: it has a user, and so has been bound.
        unsafe { self.claim.name.value().unwrap_unchecked() }
    }

    #[cold]
    #[track_caller]
    #[inline(never)]
    fn take(&self, tx: &Transaction) {
        if let Some(found) = self.claim.take(tx, T::SCHEMA, words_of::<T>()) {
            let is_from =
                |old: &Place, migration: &Migration<T>| old.plus(SCHEMA).get() == migration.schema;
            let migration = found
                .newest
                .and_then(|old| Some((old, self.migrations.iter().find(|it| is_from(&old, it))?)));
            if migration.is_some() || self.claim.name.needs_first_value(&found) {
                store::lock().set(found.own.plus(RANK), 0);
                let value = match migration {
                    // SAFETY: the migration is for that block's type.
                    Some((old, migration)) => unsafe {
                        (migration.call)(migration.convert, old.plus(VALUE), tx)
                    },
                    None => (self.first)(),
                };
                // SAFETY: the block is the task's, and holds no value.
                unsafe { found.own.plus(VALUE).pointer::<T>().write(value) };
                store::lock().mark(found.own.plus(VALUE), words_of::<T>());
                migration.inspect(|_| port::report(Recovery::Migrated, 0, self.claim.name.text));
            }
            tx.log(found.own.plus(RANK), 1);
            found.own.plus(RANK).publish(found.next_rank());
        }
        self.claim.user.store(tx.id, Relaxed);
    }
}

impl Claim {
    /// Takes a block that was the task's before the boot, and says whether there was one.
    #[cold]
    #[inline(never)]
    fn resume(&self, tx: &Transaction, schema: u32, words: usize) -> bool {
        let is_own = |block: &Place| block.plus(OWNER).get() as usize == tx.slot.above(tx.base);
        let Some(block) = self.name.recall(tx.base, schema, words).filter(is_own) else {
            return false;
        };
        self.name.bind(block);
        self.is_settled.store(true, Relaxed);
        self.user.store(tx.id, Relaxed);
        true
    }

    /// Makes the task the block's owner. It gives what it has found, unless that block holds the value.
    #[track_caller]
    #[inline(never)]
    fn take(&self, tx: &Transaction, schema: u32, words: usize) -> Option<Found> {
        let slot = tx.slot.above(tx.base) as u32;
        let mut store = store::lock();
        let found = self.name.find(&mut store, schema, words, slot);
        let owner = found.own.plus(OWNER);
        if owner.get() == 0 {
            store.set_flag(tx.slot, HAS_CLAIMS, true);
            store.set(owner, slot);
        } else if owner.get() != slot {
            failure::named(
                self.name.text,
                "belongs to another task: share it through a `persist::Mutex`",
            );
        }
        self.name.bind(found.own);
        let is_settled = found.newest == Some(found.own);
        self.is_settled.store(is_settled, Relaxed);
        (!is_settled).then_some(found)
    }
}
