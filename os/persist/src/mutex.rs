//! A lock that is still held after a power failure.

use core::sync::atomic::Ordering::Relaxed;

use crate::clock::NEVER;
use crate::named::OWNER;
use crate::place::{Place, words_of};
use crate::port::{self, MutexGuard};
use crate::schema::Persist;
use crate::slot::TAIL;
use crate::store::{self, Locked, RELEASES};
use crate::task::Task;
use crate::transaction::{Kind, Transaction, tag};
use crate::var::{Claim, Var};

/// A persistent static that tasks share, one at a time.
///
/// ```ignore
/// static TOTAL: Mutex<u32> = Mutex::new("total", || 0);
///
/// TOTAL.lock(task, |task, total| task.transaction(|tx| total.update(tx, |total| total + 1)));
/// ```
///
/// Its holder keeps it through a power failure or a panic, and goes on from where it was. So nobody sees what a
/// transaction has not committed, or the state between two of the holder's.
pub struct Mutex<T: 'static> {
    value: Var<T>,
    /// Holders take this too, which gives them the priority of those who wait.
    turns: port::Mutex<()>,
}

impl<T: Persist> Mutex<T> {
    /// As [`Var::new`].
    pub const fn new(name: &'static str, first: fn() -> T) -> Self {
        Mutex::around(Var::new(name, first))
    }

    /// One with that variable's name and migrations.
    pub const fn around(value: Var<T>) -> Self {
        Mutex { value, turns: port::Mutex::new(()) }
    }

    /// Blocks until the task holds it, and runs `body`, whose transactions may use the value.
    ///
    /// # Panics
    /// If the task holds it already.
    #[track_caller]
    #[inline(always)]
    pub fn lock<R>(&self, task: &mut Task, body: impl FnOnce(&mut Task, &Var<T>) -> R) -> R {
        let claim = &self.value.claim;
        let block = match claim.name.block() {
            Some(block) => block,
            None => claim.open(T::SCHEMA, words_of::<T>()),
        };
        let turn = task.0.acquire(tag::<T>(Kind::Lock), claim, block.plus(OWNER), &self.turns);
        let result = body(task, &self.value);
        task.0.release(tag::<T>(Kind::Unlock), claim, block.plus(OWNER), turn);
        result
    }
}

impl Claim {
    #[cold]
    #[track_caller]
    fn open(&self, schema: u32, words: usize) -> Place {
        let block = self.name.find(&mut store::lock(), schema, words).own;
        self.name.bind(block);
        block
    }
}

impl Transaction {
    #[track_caller]
    #[inline]
    fn acquire<'a>(
        &self,
        tag: u32,
        claim: &Claim,
        owner: Place,
        turns: &'a port::Mutex<()>,
    ) -> Option<MutexGuard<'a, ()>> {
        let own = self.slot.above(self.base) as u32;
        if self.pass(tag, 0).is_some() {
            return (owner.get() == own).then(|| turns.lock());
        }
        self.expect_no_calls();
        loop {
            let (turn, store) = (turns.lock(), store::lock());
            if owner.get() == 0 || owner.get() == own {
                self.hand_over(&store, tag, owner, own);
                if claim.is_settled.load(Relaxed) {
                    claim.user.store(self.id, Relaxed);
                }
                return Some(turn);
            }
            // Its holder has yet to replay as far as that.
            drop(turn);
            RELEASES.wait(store, NEVER);
        }
    }

    #[track_caller]
    #[inline]
    fn release(&self, tag: u32, claim: &Claim, owner: Place, turn: Option<MutexGuard<'_, ()>>) {
        if self.pass(tag, 0).is_some() {
            return;
        }
        self.expect_no_calls();
        let store = store::lock();
        let is_own = owner.get() == store.offset(self.slot);
        if is_own {
            claim.user.store(0, Relaxed);
        }
        self.hand_over(&store, tag, owner, if is_own { 0 } else { owner.get() });
        RELEASES.raise(store);
        drop(turn);
    }

    #[inline(always)]
    fn hand_over(&self, store: &Locked, tag: u32, owner: Place, to: u32) {
        store.set(self.slot.plus(self.start.get()), tag);
        store.apply([(owner, to)], (self.slot.plus(TAIL), self.cursor.get() as u32));
    }
}
