//! Passing values between the tasks of one program.
//!
//! ```text
//! the oldest value's slot << 16 | how many there are │ slots … │ the seal, which leaves out vacant slots
//! ```

use core::marker::PhantomData;
use core::time::Duration;

use tussock_store::{Refusal, hash, mix};

use crate::calls::{Blocked, completed};
use crate::clock::{AT_ONCE, NEVER};
use crate::failure;
use crate::named::Name;
use crate::place::{Place, words_of};
use crate::port::{Full, TimedOut, Want};
use crate::schema::Persist;
use crate::store::{Change, Locked, Signal};
use crate::transaction::Transaction;

/// A persistent queue of at most `N` values, for any number of senders and receivers.
///
/// Each value is sent once and received once, wherever the power fails. A send or a receive takes effect at once,
/// and stays done if its transaction is undone. When that runs again, the call only gives its recorded result.
pub struct Queue<T, const N: usize> {
    name: Name,
    signal: Signal,
    values: PhantomData<fn(T) -> T>,
}

impl<T: Persist + Copy, const N: usize> Queue<T, N> {
    const WORDS: usize = 1 + N * words_of::<T>();

    /// A queue that is empty in a store that has none under that name.
    pub const fn new(name: &'static str) -> Self {
        assert!(0 < N && N < 1 << 15, "a queue holds from 1 to 32,767 values");
        Queue { name: Name::new(name), signal: Signal::new(), values: PhantomData }
    }

    /// Starts empty if it is damaged, or stored with another type or size. Without this, that is a panic.
    pub const fn or_reset(mut self) -> Self {
        self.name.resets = true;
        self
    }

    /// Blocks until there is room, and sends the value.
    #[track_caller]
    #[inline(always)]
    pub fn send(&self, tx: &Transaction, value: T) {
        self.push(tx, value, NEVER);
    }

    /// As [`Self::send`], for at most that much of [`Transaction::now`].
    #[track_caller]
    pub fn send_timeout(
        &self,
        tx: &Transaction,
        value: T,
        timeout: Duration,
    ) -> Result<(), Full<T>> {
        self.push(tx, value, tx.deadline_after(timeout)).ok_or(Full(value))
    }

    /// Sends the value if there is room.
    #[track_caller]
    pub fn try_send(&self, tx: &Transaction, value: T) -> Result<(), Full<T>> {
        self.push(tx, value, AT_ONCE).ok_or(Full(value))
    }

    /// Blocks until there is a value, and takes the oldest.
    #[track_caller]
    #[inline(always)]
    pub fn recv(&self, tx: &Transaction) -> T {
        completed(self.pop(tx, NEVER))
    }

    /// As [`Self::recv`], for at most that much of [`Transaction::now`].
    #[track_caller]
    pub fn recv_timeout(&self, tx: &Transaction, timeout: Duration) -> Result<T, TimedOut> {
        self.pop(tx, tx.deadline_after(timeout)).ok_or(TimedOut)
    }

    /// Takes the oldest value, if there is one.
    #[track_caller]
    pub fn try_recv(&self, tx: &Transaction) -> Option<T> {
        self.pop(tx, AT_ONCE)
    }

    /// Its first word, the oldest value's slot, and how many there are.
    #[track_caller]
    #[inline(always)]
    fn open(&self, store: &mut Locked) -> (Place, usize, usize) {
        let schema = const { mix(&[hash(b"Queue"), N as u32, T::SCHEMA]) };
        let state = self.name.object(store, (schema, Self::WORDS, 0), Self::sum);
        let word = state.get() as usize;
        if word >> 16 >= N || word & 0xffff > N {
            failure::refused(Refusal::Damaged);
        }
        (state, word >> 16, word & 0xffff)
    }

    #[inline(always)]
    fn slot(state: Place, index: usize) -> Place {
        state.plus(1 + wrap::<N>(index) * words_of::<T>())
    }

    fn sum(state: Place) -> u32 {
        let word = state.get();
        let (oldest, count) = ((word as usize >> 16).min(N - 1), (word as usize & 0xffff).min(N));
        (oldest..oldest + count).fold(word, |sum, index| {
            sum.wrapping_add(Self::slot(state, index).sum(words_of::<T>()))
        })
    }

    /// `added` is by how much the sum of the values grows.
    #[inline(always)]
    fn change(
        &self,
        store: &Locked,
        state: Place,
        (oldest, count): (usize, usize),
        added: u32,
    ) -> [Change; 2] {
        self.signal.show(store, count as u32);
        let (word, seal) = ((oldest << 16 | count) as u32, state.plus(Self::WORDS));
        let added = added.wrapping_add(word).wrapping_sub(state.get());
        [(state, word), (seal, seal.get().wrapping_sub(added))]
    }

    #[inline(always)]
    fn unchanged(&self, store: &Locked, count: usize) -> Blocked {
        self.signal.show(store, count as u32);
        Want::Change(count).into()
    }

    #[track_caller]
    #[inline(always)]
    fn push(&self, tx: &Transaction, value: T, deadline: u64) -> Option<()> {
        tx.call(
            &self.signal,
            deadline,
            || None,
            |store, call| {
                let (state, oldest, count) = self.open(store);
                if count == N {
                    return Err(self.unchanged(store, count));
                }
                let slot = Self::slot(state, oldest + count);
                store.mark(slot, words_of::<T>());
                // SAFETY: the slot is in the queue, and vacant.
                unsafe { slot.write(value) };
                call.write(());
                Ok(self.change(store, state, (oldest, count + 1), slot.sum(words_of::<T>())))
            },
        )
    }

    #[track_caller]
    #[inline(always)]
    fn pop(&self, tx: &Transaction, deadline: u64) -> Option<T> {
        tx.call(
            &self.signal,
            deadline,
            || None,
            |store, call| {
                let (state, oldest, count) = self.open(store);
                if count == 0 {
                    return Err(self.unchanged(store, count));
                }
                // SAFETY: the slot holds a value.
                let taken = unsafe { call.copy(state.plus(1 + oldest * words_of::<T>())) };
                Ok(self.change(
                    store,
                    state,
                    (wrap::<N>(oldest + 1), count - 1),
                    taken.wrapping_neg(),
                ))
            },
        )
    }
}

/// A Cortex-M0 cannot divide.
#[inline(always)]
fn wrap<const N: usize>(slot: usize) -> usize {
    if slot >= N { slot - N } else { slot }
}
