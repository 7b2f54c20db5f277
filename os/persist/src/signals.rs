//! Semaphores and event flags, each of which is one persistent word and its seal.

use core::time::Duration;

use tussock_store::hash;

use crate::calls::completed;
use crate::clock::{AT_ONCE, NEVER};
use crate::named::Name;
use crate::place::Place;
use crate::port::{TimedOut, Want};
use crate::store::{self, Signal};
use crate::transaction::Transaction;

struct Word {
    name: Name,
    signal: Signal,
    first: u32,
}

impl Word {
    const fn new(name: &'static str, first: u32) -> Self {
        Word { name: Name::new(name), signal: Signal::new(), first }
    }

    /// Waits until `change` takes the word, and gives what it was.
    #[track_caller]
    #[inline(always)]
    fn change(
        &self,
        tx: &Transaction,
        schema: u32,
        deadline: u64,
        change: impl Fn(u32) -> Option<u32>,
    ) -> Option<u32> {
        tx.call(
            &self.signal,
            deadline,
            || None,
            |store, call| {
                let word = self.name.object(store, (schema, 1, self.first), Place::get);
                let old = word.get();
                let new = change(old);
                self.signal.show(store, new.unwrap_or(old));
                call.write(old);
                new.map(|new| [(word, new), (word.plus(1), !new)])
                    .ok_or(Want::Change(old as usize).into())
            },
        )
    }
}

/// Counts permits, and keeps the count through a power failure. Its calls are bypassed as a [`Queue`](crate::Queue)'s are.
pub struct Semaphore(Word);

impl Semaphore {
    const SCHEMA: u32 = hash(b"Semaphore");

    /// It has that many permits in a store that has none under that name.
    pub const fn new(name: &'static str, permits: u32) -> Self {
        Semaphore(Word::new(name, permits))
    }

    /// Adds a permit.
    #[track_caller]
    #[inline(always)]
    pub fn release(&self, tx: &Transaction) {
        self.0.change(tx, Self::SCHEMA, NEVER, |permits| Some(permits.saturating_add(1)));
    }

    /// Blocks until there is a permit, and takes it.
    #[track_caller]
    #[inline(always)]
    pub fn acquire(&self, tx: &Transaction) {
        self.take(tx, NEVER);
    }

    /// As [`Self::acquire`], for at most that much of [`Transaction::now`].
    #[track_caller]
    pub fn acquire_timeout(&self, tx: &Transaction, timeout: Duration) -> Result<(), TimedOut> {
        self.take(tx, tx.deadline_after(timeout)).then_some(()).ok_or(TimedOut)
    }

    /// Takes a permit if there is one.
    #[track_caller]
    pub fn try_acquire(&self, tx: &Transaction) -> bool {
        self.take(tx, AT_ONCE)
    }

    #[track_caller]
    #[inline(always)]
    fn take(&self, tx: &Transaction, deadline: u64) -> bool {
        self.0.change(tx, Self::SCHEMA, deadline, |permits| permits.checked_sub(1)).is_some()
    }
}

/// An event group: 32 flags that keep their state through a power failure.
///
/// A task that waits sees the flags that are set when it next runs, so let the waiter clear them.
pub struct EventFlags(Word);

impl EventFlags {
    const SCHEMA: u32 = hash(b"EventFlags");

    /// None is set in a store that has no flags under that name.
    pub const fn new(name: &'static str) -> Self {
        EventFlags(Word::new(name, 0))
    }

    /// Sets those flags.
    #[track_caller]
    #[inline(always)]
    pub fn set(&self, tx: &Transaction, flags: u32) {
        self.change(tx, flags, 0);
    }

    /// Clears those flags, and gives the ones among them that were set.
    #[track_caller]
    #[inline(always)]
    pub fn clear(&self, tx: &Transaction, flags: u32) -> u32 {
        self.change(tx, 0, flags) & flags
    }

    /// The flags that are set.
    #[track_caller]
    pub fn get(&self, tx: &Transaction) -> u32 {
        completed(self.wait(tx, 0, true, NEVER))
    }

    /// Blocks until any of those flags is set, and gives the ones that are.
    #[track_caller]
    #[inline(always)]
    pub fn wait_any(&self, tx: &Transaction, flags: u32) -> u32 {
        completed(self.wait(tx, flags, false, NEVER)) & flags
    }

    /// As [`Self::wait_any`], for at most that much of [`Transaction::now`].
    #[track_caller]
    pub fn wait_any_timeout(
        &self,
        tx: &Transaction,
        flags: u32,
        timeout: Duration,
    ) -> Result<u32, TimedOut> {
        self.wait(tx, flags, false, tx.deadline_after(timeout))
            .map(|word| word & flags)
            .ok_or(TimedOut)
    }

    /// Blocks until all of those flags are set.
    #[track_caller]
    #[inline(always)]
    pub fn wait_all(&self, tx: &Transaction, flags: u32) {
        self.wait(tx, flags, true, NEVER);
    }

    /// As [`Self::wait_all`], for at most that much of [`Transaction::now`].
    #[track_caller]
    pub fn wait_all_timeout(
        &self,
        tx: &Transaction,
        flags: u32,
        timeout: Duration,
    ) -> Result<(), TimedOut> {
        self.wait(tx, flags, true, tx.deadline_after(timeout)).map(drop).ok_or(TimedOut)
    }

    #[track_caller]
    #[inline(always)]
    fn change(&self, tx: &Transaction, set: u32, clear: u32) -> u32 {
        completed(self.0.change(tx, Self::SCHEMA, NEVER, |word| Some(word & !clear | set)))
    }

    #[track_caller]
    #[inline(always)]
    fn wait(&self, tx: &Transaction, flags: u32, wants_all: bool, deadline: u64) -> Option<u32> {
        let is_met = |word: u32| if wants_all { word & flags == flags } else { word & flags != 0 };
        let want =
            if wants_all { Want::AllBits(flags as usize) } else { Want::AnyBits(flags as usize) };
        // In place, a word that has been stored stays so, even if the rest of its call has not been.
        let peek = || {
            self.0
                .name
                .value()
                .filter(|_| !store::is_cached())
                .map(Place::get)
                .filter(|&word| is_met(word))
        };
        tx.call(&self.0.signal, deadline, peek, |store, call| {
            let word = self.0.name.object(store, (Self::SCHEMA, 1, 0), Place::get).get();
            self.0.signal.show(store, word);
            call.write(word);
            is_met(word).then_some([]).ok_or(want.into())
        })
    }
}
