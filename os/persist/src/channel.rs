//! The ends of a channel that `Tussock.toml` makes persistent. The kernel keeps its values.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::time::Duration;
use core::{ptr, slice};

use tussock_store::{Exchange, NO_POSITION, Refusal};

use crate::calls::completed;
use crate::clock::{AT_ONCE, NEVER};
use crate::failure::{self, OrFail};
use crate::port::{self, Full, TimedOut};
use crate::schema::Persist;
use crate::store;
use crate::transaction::Transaction;
use crate::var::Var;

/// A task's end of a persistent channel whose `from` names it.
///
/// A send is bypassed as a [`Queue`](crate::Queue)'s is, so each value is sent once wherever the power fails.
pub struct Sender<T> {
    port: usize,
    /// Keeps a second task from using this end.
    claim: Var<()>,
    values: PhantomData<fn(T)>,
}

/// A task's end of a persistent channel whose `to` names it.
///
/// A value leaves the channel only when the transaction that has received it commits. So none is lost or received
/// twice, even if the task is replaced.
pub struct Receiver<T> {
    port: usize,
    position: Var<u32>,
    values: PhantomData<fn() -> T>,
}

impl<T: Persist + Copy> Sender<T> {
    /// # Safety
    /// The caller's port with that index sends values of this type, which has no padding.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize, name: &'static str) -> Self {
        Sender { port, claim: Var::new(name, || ()), values: PhantomData }
    }

    /// Blocks until there is room, and sends the value.
    #[track_caller]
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
        self.push(tx, value, tx.deadline_after(timeout)).then_some(()).ok_or(Full(value))
    }

    /// Sends the value if there is room.
    #[track_caller]
    pub fn try_send(&self, tx: &Transaction, value: T) -> Result<(), Full<T>> {
        self.push(tx, value, AT_ONCE).then_some(()).ok_or(Full(value))
    }

    #[track_caller]
    fn push(&self, tx: &Transaction, value: T, deadline: u64) -> bool {
        self.claim.place(tx);
        // SAFETY: see `new`.
        let position =
            tx.record(|| unsafe { port::exchange(self.port, Exchange::Tell, AT_ONCE) }.or_fail());
        tx.record(|| {
            // The position must be kept before the send is, or a second try would not be known for one.
            store::lock().flush().or_fail();
            // SAFETY: see `new`.
            let sent = tx.keep_trying(deadline, |until| unsafe {
                let value = slice::from_raw_parts(ptr::from_ref(&value).cast(), size_of::<T>());
                port::exchange(self.port, Exchange::Send { position, value }, until)
            });
            sent.is_some()
        })
    }
}

impl<T: Persist + Copy> Receiver<T> {
    /// # Safety
    /// The caller's port with that index receives values of this type, for which any bytes are valid.
    #[doc(hidden)]
    pub const unsafe fn new(port: usize, name: &'static str) -> Self {
        Receiver { port, position: Var::new(name, || NO_POSITION), values: PhantomData }
    }

    /// Blocks until there is a value, and takes the oldest.
    ///
    /// # Panics
    /// If one transaction asks for more values than the channel holds.
    #[track_caller]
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

    #[track_caller]
    fn pop(&self, tx: &Transaction, deadline: u64) -> Option<T> {
        let place = self.position.place(tx);
        let (position, committed) = (place.get(), tx.original(place));
        let (next, value) = tx.record(|| {
            let mut room = MaybeUninit::<T>::zeroed();
            // SAFETY: see `new`.
            let next = tx.keep_trying(deadline, |until| unsafe {
                let value = slice::from_raw_parts_mut(room.as_mut_ptr().cast(), size_of::<T>());
                match port::exchange(
                    self.port,
                    Exchange::Receive { position, committed, value },
                    until,
                ) {
                    Err(Refusal::Overdrawn) if deadline != NEVER => port::sleep_until(until),
                    outcome => return outcome,
                }
                Err(Refusal::WouldBlock)
            });
            // SAFETY: the same.
            next.map(|next| (next, unsafe { room.assume_init() }))
        })?;
        self.position.set(tx, next);
        Some(value)
    }
}

impl Transaction {
    /// `attempt` waits in the kernel until the tick that it is given.
    #[track_caller]
    fn keep_trying(
        &self,
        deadline: u64,
        mut attempt: impl FnMut(u64) -> Result<u32, Refusal>,
    ) -> Option<u32> {
        let mut until = AT_ONCE;
        loop {
            match attempt(until) {
                Err(Refusal::WouldBlock) if store::lock().has_reached(deadline) => return None,
                Err(Refusal::WouldBlock) => self.note_waiting(),
                Err(Refusal::Damaged) => failure::channel_is_damaged(),
                outcome => return Some(outcome.or_fail()),
            }
            until = store::lock().wake_time(deadline);
        }
    }
}
