//! A persistent static.

use core::cell::{self, Ref, RefCell};
use core::mem::transmute;
use core::ptr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use tussock_wire::trace::payload::Recovery;

use crate::failure::OrFail;
use crate::named::{Found, NO_RANK, Name, OWNER, RANK, SCHEMA, VALUE};
use crate::place::{Place, words_of};
use crate::schema::{self, Persist};
use crate::seal::{self, RefMut};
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
    /// Whether a committed transaction has made the block the newest, and its seal is checked since the boot.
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
    words: usize,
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
        Migration { schema: Old::SCHEMA, words: words_of::<Old>(), convert, call: call::<Old, T> }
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

    /// Starts from its first value if it is damaged, or stored with a type from which it has no migration.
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
        tx.log(place, words_of::<T>() + 1);
        RefMut::whole(value, place, words_of::<T>())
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
        self.lend_part(tx, pick, true)
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn lend_part<'a, P>(
        &'a self,
        tx: &'a Transaction,
        pick: impl FnOnce(&T) -> &P,
        is_logged: bool,
    ) -> RefMut<'a, P> {
        let place = self.place(tx);
        let value = self.lend(place);
        let offset = ptr::from_ref(pick(&value)).addr().wrapping_sub(ptr::from_ref(&*value).addr());
        let is_inside =
            size_of::<P>() <= size_of::<T>() && offset <= size_of::<T>() - size_of::<P>();
        assert!(is_inside, "`borrow_part` needs a part of the value itself");
        let (first, seal) = (place.plus(offset / 4), place.plus(words_of::<T>()));
        let words = if align_of::<P>() >= 4 || size_of::<P>() == align_of::<P>() {
            words_of::<P>()
        } else {
            (offset % 4 + size_of::<P>()).div_ceil(4)
        };
        if is_logged {
            tx.log(seal, 1);
            tx.log(first, words);
        }
        // SAFETY: a `P` lies there, inside the value that is borrowed.
        let part = cell::RefMut::map(value, |value| unsafe {
            &mut *ptr::from_mut(value).byte_add(offset).cast()
        });
        RefMut::part(part, first, words, seal)
    }

    #[track_caller]
    #[inline(always)]
    pub(crate) fn borrow_unlogged<'a>(&'a self, tx: &'a Transaction) -> RefMut<'a, T> {
        let place = self.place(tx);
        RefMut::whole(self.lend(place), place, words_of::<T>())
    }

    /// `value` is from [`Self::place`].
    #[track_caller]
    #[inline(always)]
    fn lend(&self, value: Place) -> cell::RefMut<'_, T> {
        // SAFETY: the task owns the value, and the cell counts its borrows.
        cell::RefMut::map(self.borrows.borrow_mut(), |()| unsafe { &mut *value.pointer() })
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
        let name = &self.claim.name;
        let (block, unsettled) = self.claim.take(tx, T::SCHEMA, words_of::<T>());
        let is_settled = unsettled.is_none();
        if let Some(found) = unsettled {
            let is_from =
                |old: &Place, migration: &Migration<T>| old.plus(SCHEMA).get() == migration.schema;
            let migration = found
                .newest
                .and_then(|old| Some((old, self.migrations.iter().find(|it| is_from(&old, it))?)));
            if migration.is_some() || name.needs_first_value(&found) {
                let migration =
                    migration.filter(|(old, migration)| name.is_usable(*old, migration.words));
                store::lock().set(block.plus(RANK), NO_RANK);
                self.fill(tx, block, migration);
                migration.inspect(|_| port::report(Recovery::Migrated, 0, name.text));
            }
            tx.log(block.plus(RANK), 1);
            block.plus(RANK).publish(found.next_rank());
        }
        if !name.is_usable(block, words_of::<T>()) {
            self.fill(tx, block, None);
        }
        self.claim.is_settled.store(is_settled, Relaxed);
        self.claim.user.store(tx.id, Relaxed);
    }

    /// Gives a block that is the task's, and holds nothing that counts, its first value or a migrated one.
    #[inline(never)]
    fn fill(&self, tx: &Transaction, block: Place, migration: Option<(Place, &Migration<T>)>) {
        let value = match migration {
            // SAFETY: the migration is for that block's type.
            Some((old, migration)) => unsafe {
                (migration.call)(migration.convert, old.plus(VALUE), tx)
            },
            None => (self.first)(),
        };
        // SAFETY: see above.
        unsafe { block.plus(VALUE).pointer::<T>().write(value) };
        seal::close(block.plus(VALUE), words_of::<T>());
        store::lock().mark(block.plus(VALUE), words_of::<T>() + 1);
    }
}

impl Claim {
    /// Takes a block that was the task's before the boot, and says whether there was one.
    #[cold]
    #[inline(never)]
    fn resume(&self, tx: &Transaction, schema: u32, words: usize) -> bool {
        let is_own = |block: &Place| {
            block.plus(OWNER).get() as usize == tx.slot.above(tx.base)
                && seal::holds(block.plus(VALUE), words)
        };
        let Some(block) = self.name.recall(tx.base, schema, words).filter(is_own) else {
            return false;
        };
        self.name.bind(block);
        self.is_settled.store(true, Relaxed);
        self.user.store(tx.id, Relaxed);
        true
    }

    /// Makes the task the block's owner. It gives that, and what it has found unless the block holds the value.
    #[track_caller]
    #[inline(never)]
    fn take(&self, tx: &Transaction, schema: u32, words: usize) -> (Place, Option<Found>) {
        let slot = tx.slot.above(tx.base) as u32;
        let mut store = store::lock();
        let found = self.name.find(&mut store, schema, words, slot);
        let owner = found.own.plus(OWNER);
        if owner.get() == 0 {
            store.set_flag(tx.slot, HAS_CLAIMS, true);
            store.set(owner, slot);
        } else if owner.get() != slot {
            store.slot(owner.get()).or_fail();
            failure::named(
                self.name.text,
                "belongs to another task: share it through a `persist::Mutex`",
            );
        }
        self.name.bind(found.own);
        let is_settled = found.newest == Some(found.own);
        (found.own, (!is_settled).then_some(found))
    }
}
