//! A lock that is still held after a power failure.

use core::sync::atomic::Ordering::Relaxed;

use crate::failure::OrFail;
use crate::named::{VALUE, owner_of};
use crate::place::{Place, words_of};
use crate::port::{self, MutexGuard};
use crate::schema::Persist;
use crate::store::{self, RELEASES};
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
    turns: port::Mutex<bool>,
}

impl<T: Persist> Mutex<T> {
    /// As [`Var::new`].
    pub const fn new(name: &'static str, first: fn() -> T) -> Self {
        Mutex::around(Var::new(name, first))
    }

    /// One with that variable's name and migrations.
    pub const fn around(value: Var<T>) -> Self {
        Mutex { value, turns: port::Mutex::new(false) }
    }

    /// Blocks until the task holds it, and runs `body`, whose transactions may use the value.
    ///
    /// # Panics
    /// If the task holds it already.
    #[track_caller]
    #[inline(always)]
    pub fn lock<R>(&self, task: &mut Task, body: impl FnOnce(&mut Task, &Var<T>) -> R) -> R {
        let claim = &self.value.claim;
        let owner = owner_of(match claim.name.value() {
            Some(value) => value,
            None => claim.open(&task.0, T::SCHEMA, words_of::<T>()),
        });
        let turn = task.0.acquire(tag::<T>(Kind::Lock), claim, owner, &self.turns);
        let result = body(task, &self.value);
        task.0.release(tag::<T>(Kind::Unlock), claim, owner, turn);
        result
    }
}

/// Its value says whether a task waits for a holder from before the boot.
type Turn<'a> = MutexGuard<'a, bool>;

impl Claim {
    #[cold]
    #[track_caller]
    fn open(&self, tx: &Transaction, schema: u32, words: usize) -> Place {
        let recalled = self.name.recall(tx.base, schema, words);
        let block =
            recalled.unwrap_or_else(|| self.name.find(&mut store::lock(), schema, words, 0).own);
        self.name.bind(block);
        block.plus(VALUE)
    }
}

/// The owner changes before the record is kept. If the power fails in between, the task comes here again, and
/// finds that it already has the mutex, or that it has it no more.
impl Transaction {
    #[track_caller]
    #[inline(always)]
    fn acquire<'a>(
        &self,
        tag: u32,
        claim: &Claim,
        owner: Place,
        turns: &'a port::Mutex<bool>,
    ) -> Option<Turn<'a>> {
        let own = self.slot.above(self.base) as u32;
        if self.pass(tag, 0).is_some() {
            return (owner.get() == own).then(|| take_turn_again(turns));
        }
        self.expect_no_calls();
        let mut turn = turns.lock();
        if owner.get() != 0 {
            turn = wait_for_holder(turn, turns, owner, own);
        }
        self.hand_over(tag, owner, own);
        if claim.is_settled.load(Relaxed) {
            claim.user.store(self.id, Relaxed);
        }
        Some(turn)
    }

    #[track_caller]
    #[inline(always)]
    fn release(&self, tag: u32, claim: &Claim, owner: Place, turn: Option<Turn>) {
        if self.pass(tag, 0).is_some() {
            return;
        }
        self.expect_no_calls();
        let Some(mut turn) = turn else {
            self.slot.plus(self.start.get()).set(tag);
            return self.keep_record(self.slot.plus(self.start.get()), 1);
        };
        claim.user.store(0, Relaxed);
        self.hand_over(tag, owner, 0);
        if core::mem::take(&mut *turn) {
            RELEASES.raise(store::lock());
        }
    }

    #[inline(always)]
    fn hand_over(&self, tag: u32, owner: Place, to: u32) {
        let record = self.slot.plus(self.start.get());
        record.set(tag);
        if store::is_cached() {
            store::lock().set(owner, to)
        } else {
            owner.publish(to)
        }
        self.keep_record(record, 1);
    }
}

/// Those who came before the holder had replayed this far can now lend it their priority.
#[cold]
fn take_turn_again(turns: &port::Mutex<bool>) -> Turn<'_> {
    let mut turn = turns.lock();
    if core::mem::take(&mut *turn) {
        RELEASES.raise(store::lock());
    }
    turn
}

/// The holder has failed, or has yet to replay as far as this mutex.
#[cold]
#[track_caller]
fn wait_for_holder<'a>(
    mut turn: Turn<'a>,
    turns: &'a port::Mutex<bool>,
    owner: Place,
    own: u32,
) -> Turn<'a> {
    loop {
        let store = store::lock();
        if owner.get() == 0 || owner.get() == own {
            return turn;
        }
        store.slot(owner.get()).or_fail();
        *turn = true;
        drop(turn);
        RELEASES.wait_for_change(store);
        turn = turns.lock();
    }
}
