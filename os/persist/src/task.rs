//! A persistent task, from its start to its end.

use core::cell::Cell;

use tussock_store::hash;

use crate::failure::{self, OrFail};
use crate::place::Place;
use crate::schema::Persist;
use crate::slot::{self, FLAGS, HAS_CLAIMS, SETBACKS};
use crate::store::{self, Locked, RELEASES};
use crate::transaction::{IS_COUNTED, Phase, Transaction, one_more_failure};
use crate::{heap, port};

/// Runs `body` on the calling task as a persistent task of that name.
///
/// After a power failure or a restart, the caller gets here again and `body` runs from the top. Each transaction
/// that had committed is bypassed, and gives its recorded result, so the task goes on from where it was. That
/// holds once `body` has returned too. A new program starts with no records, and with the old one's data.
///
/// ```ignore
/// static COUNT: Var<u32> = Var::new("count", || 0);
///
/// persist::run("counter", |task| {
///     task.forever(|task| {
///         let count = task.transaction(|tx| {
///             tx.sleep(Duration::from_millis(100));
///             COUNT.update(tx, |count| count + 1)
///         });
///         info!("count {}", count);
///     })
/// });
/// ```
///
/// # Panics
/// If the store is damaged or full, or another task is running under that name.
#[track_caller]
#[inline(always)]
pub fn run(name: &'static str, body: impl FnOnce(&mut Task) + Send) {
    Builder::new(name).run(body);
}

/// Describes a persistent task, and runs or spawns it.
#[derive(Clone, Copy, Debug)]
#[must_use = "a builder does nothing until it runs or spawns"]
pub struct Builder {
    pub(crate) name: &'static str,
    pub(crate) id: u32,
    pub(crate) journal_words: usize,
    #[cfg(not(feature = "loaded"))]
    pub(crate) priority: u8,
    #[cfg(not(feature = "loaded"))]
    pub(crate) stack: usize,
}

impl Builder {
    /// A task with 256 bytes of journal. Its records are kept under `name`.
    #[inline(always)]
    pub const fn new(name: &'static str) -> Self {
        Builder {
            name,
            id: hash(name.as_bytes()) & !1,
            journal_words: 64,
            #[cfg(not(feature = "loaded"))]
            priority: 1,
            #[cfg(not(feature = "loaded"))]
            stack: 2048,
        }
    }

    /// The bytes of the store that the task has for its undo journal and its replay records together.
    ///
    /// A transaction needs the size of each value that it changes, and 12 bytes more, and that of each result and 4 more.
    #[inline(always)]
    pub const fn journal(self, bytes: usize) -> Self {
        Builder { journal_words: bytes.div_ceil(4), ..self }
    }

    /// As [`run`].
    #[track_caller]
    #[inline(always)]
    pub fn run(self, body: impl FnOnce(&mut Task) + Send) {
        let mut task = self.attach(false);
        body(&mut task);
        task.finish();
    }

    /// As [`run`], but nothing is bypassed: an open transaction is undone, and `body` starts anew each time.
    ///
    /// This is for an ordinary task that only keeps some values, such as a count of boots.
    #[track_caller]
    #[inline(always)]
    pub fn run_afresh(self, body: impl FnOnce(&mut Task) + Send) {
        let mut task = self.attach(true);
        body(&mut task);
        task.finish();
    }

    #[track_caller]
    #[inline(always)]
    fn attach(self, is_afresh: bool) -> Task {
        // It is generic so that only a program that has a persistent task is refused.
        port::require_store::<Self>();
        Task::named(self.name, self.id, self.journal_words, is_afresh)
    }
}

/// A persistent task. It is the key to transactions, loops and locks, and a transaction borrows it, so none of
/// those can be inside one.
///
/// Code outside transactions runs again in a replay. It must take the same path, and what it does to hardware
/// happens at least once.
pub struct Task(pub(crate) Transaction);

impl Task {
    /// Runs `body` so that all of its changes to persistent data happen, once, or none does.
    ///
    /// A power failure or a panic undoes them, and `body` runs again. Once it has committed it is bypassed, and
    /// only its result is given. So `body` cannot change a variable that it captures: return the new value.
    #[track_caller]
    #[inline(always)]
    pub fn transaction<R: Persist>(&mut self, body: impl Fn(&Transaction) -> R) -> R {
        self.0.run(body)
    }

    /// The same, and hands `value` to the transaction, which may change or free its boxes and give it back.
    #[track_caller]
    #[inline(always)]
    pub fn transaction_with<A: Persist, R: Persist>(
        &mut self,
        value: A,
        body: impl Fn(&Transaction, A) -> R,
    ) -> R {
        self.0.run(|tx| body(tx, value))
    }

    /// Reads something from outside, and gives the same value in a replay without calling `read`.
    ///
    /// It is a transaction without persistent data, whose body may use a driver by `&mut`.
    #[track_caller]
    #[inline(always)]
    pub fn input<R: Persist + Copy>(&mut self, read: impl FnOnce() -> R) -> R {
        self.0.run(|_| read())
    }

    #[track_caller]
    #[inline(never)]
    fn named(name: &str, id: u32, journal_words: usize, is_afresh: bool) -> Task {
        loop {
            let mut store = store::lock();
            store.mount().or_fail();
            #[cfg(not(feature = "loaded"))]
            let mut store = store.respawn();
            let found = store.find_slot(id).or_fail();
            let slot = match found {
                Some(slot) => slot,
                None => store.make_slot(id, journal_words).or_fail(),
            };
            if store.attached & slot::bit(slot) == 0 {
                let task = Task::attach(store, slot, found.is_some() && !is_afresh);
                if is_afresh {
                    let store = store::lock();
                    let setbacks = slot.plus(SETBACKS).get();
                    store.start_afresh(slot).or_fail();
                    store.set(slot.plus(SETBACKS), setbacks);
                    RELEASES.raise(store);
                }
                return task;
            } else if port::restarts() == 0 {
                failure::named(
                    name,
                    "is the name of a persistent task that is running: give each its own",
                );
            }
            // The run that failed is still unwinding.
            RELEASES.wait_for_change(store);
        }
    }

    /// Recovers a slot that no task is running in.
    #[track_caller]
    pub(crate) fn attach(mut store: Locked, slot: Place, replays: bool) -> Task {
        store.recover_slot(slot).or_fail();
        // The journal's word must not be marked while a transaction is open.
        store.flush().or_fail();
        let (words, first, base) = (heap::size(slot), slot::first_record(slot), store.base);
        let id =
            store.last_id.checked_add(1).expect("there have been too many runs since the boot");
        store.attached |= slot::bit(slot);
        store.last_id = id;
        drop(store);
        Task(Transaction {
            base,
            slot,
            words,
            id,
            cursor: Cell::new(first),
            start: Cell::new(first),
            floor: Cell::new(words),
            logged: Cell::new(u32::MAX),
            serial: Cell::new(1),
            phase: Cell::new(Phase::Replaying),
            has_boxes: Cell::new(false),
            bypassed: Cell::new(replays.then_some(0)),
        })
    }

    #[track_caller]
    #[inline(never)]
    pub(crate) fn finish(self) {
        self.0.expect_no_record();
        self.0.report_replay();
        let (mut store, slot) = (store::lock(), self.0.slot);
        if slot.plus(FLAGS).get() & HAS_CLAIMS != 0 {
            store.release_claims(slot).or_fail();
        }
        #[cfg(not(feature = "loaded"))]
        store.set_flag(slot, slot::IS_RUNNING, false);
        store.flush().or_fail();
        core::mem::forget(self);
        store.attached &= !slot::bit(slot);
        RELEASES.raise(store);
    }
}

impl Drop for Task {
    /// Only a panic drops it, and so aborts its open transaction.
    fn drop(&mut self) {
        let mut store = store::lock();
        let setbacks = self.0.slot.plus(SETBACKS);
        store.set(setbacks, one_more_failure(setbacks.get()) | IS_COUNTED);
        let _found_again_by_the_next_run =
            store.recover_slot(self.0.slot).is_ok() && store.flush().is_ok();
        store.attached &= !slot::bit(self.0.slot);
        RELEASES.raise(store);
    }
}
