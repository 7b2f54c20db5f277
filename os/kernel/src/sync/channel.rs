//! Passing values.

use core::fmt;
use core::mem::{MaybeUninit, forget};
use core::ptr;
use core::time::Duration;

use tussock_sched::{NEVER, Ring};

use super::{TimedOut, Waited, may_wait, outcome};
use crate::port::SCHEDULER;
use crate::reactor::{Source, until};
use crate::time::deadline_after;

/// A queue of at most `N` values, for any number of senders and receivers. It needs no heap.
pub struct Channel<T, const N: usize>(Ring<T, N>);

/// The channel had no room. This is the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Full<T>(pub T);

impl<T> fmt::Debug for Full<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Full(..)")
    }
}

impl<T> defmt::Format for Full<T> {
    fn format(&self, formatter: defmt::Formatter) {
        defmt::write!(formatter, "Full(..)");
    }
}

impl<T> fmt::Display for Full<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the channel is full")
    }
}

impl<T> core::error::Error for Full<T> {}

/// The value stays with the caller until the entry has taken it, so a panic at the entry drops it.
#[inline(always)]
fn lend<T>(value: T, send: impl FnOnce(&MaybeUninit<T>) -> bool) -> Result<(), Full<T>> {
    // SAFETY: `MaybeUninit<T>` has the layout of `T`.
    if send(unsafe { &*ptr::from_ref(&value).cast() }) {
        forget(value);
        return Ok(());
    }
    Err(Full(value))
}

#[inline(always)]
fn collect<T>(receive: impl FnOnce(&mut MaybeUninit<T>) -> bool) -> Option<T> {
    let mut value = MaybeUninit::uninit();
    // SAFETY: an entry that succeeds has filled it.
    receive(&mut value).then(|| unsafe { value.assume_init() })
}

impl<T, const N: usize> Channel<T, N> {
    /// An empty channel.
    pub const fn new() -> Self {
        Channel(Ring::new())
    }

    /// Blocks until there is room, and sends the value.
    #[inline(always)]
    pub fn send(&self, value: T) {
        // SAFETY: `lend` keeps the promise.
        let _never_times_out =
            lend(value, |value| unsafe { self.offer(value) || self.wait_to_send(value, NEVER) });
    }

    /// As [`Self::send`], for at most that long.
    #[inline(always)]
    pub fn send_timeout(&self, value: T, timeout: Duration) -> Result<(), Full<T>> {
        // SAFETY: `lend` keeps the promise.
        lend(value, |value| unsafe { self.wait_to_send(value, deadline_after(timeout)) })
    }

    /// Sends the value if there is room. A handler may call this.
    #[inline(always)]
    pub fn try_send(&self, value: T) -> Result<(), Full<T>> {
        // SAFETY: `lend` keeps the promise.
        lend(value, |value| unsafe { self.offer(value) })
    }

    /// Blocks until there is a value, and takes the oldest.
    #[inline(always)]
    pub fn recv(&self) -> T {
        let value = collect(|into| self.poll(into) || self.wait_to_receive(into, NEVER));
        // SAFETY: a wait without a deadline does not time out.
        unsafe { value.unwrap_unchecked() }
    }

    /// As [`Self::recv`], for at most that long.
    #[inline(always)]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, TimedOut> {
        collect(|into| self.wait_to_receive(into, deadline_after(timeout))).ok_or(TimedOut)
    }

    /// Takes the oldest value, if there is one. A handler may call this.
    #[inline(always)]
    pub fn try_recv(&self) -> Option<T> {
        collect(|into| self.poll(into))
    }

    /// Waits until there is room, and sends the value. If the future is dropped first, so is the value.
    pub async fn send_async(&'static self, value: T) {
        let mut unsent = Some(value);
        let attempt = || {
            unsent = self.try_send(unsent.take()?).err().map(|Full(value)| value);
            unsent.is_none().then_some(())
        };
        until(Source::Queue(&self.0.turns.changes), attempt).await;
    }

    /// Waits until there is a value, and takes the oldest. A future that is dropped has taken none.
    pub async fn recv_async(&'static self) -> T {
        until(Source::Queue(&self.0.turns.changes), || self.try_recv()).await
    }

    /// # Safety
    /// The value is initialised, and is not used again if it is sent.
    #[inline(never)]
    #[unsafe(link_section = ".tussock.sealed")]
    unsafe fn offer(&self, value: &MaybeUninit<T>) -> bool {
        // SAFETY: the caller's promise.
        self.0.turns.try_once(&SCHEDULER, move || unsafe { self.0.push(value) })
    }

    #[inline(never)]
    #[unsafe(link_section = ".tussock.sealed")]
    fn poll(&self, into: &mut MaybeUninit<T>) -> bool {
        self.0.turns.try_once(&SCHEDULER, move || self.0.pop(into))
    }

    /// # Safety
    /// As for [`Self::offer`].
    #[inline(always)]
    unsafe fn wait_to_send(&self, value: &MaybeUninit<T>, deadline: u64) -> bool {
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        unsafe fn entry<T, const N: usize>(
            ring: &Ring<T, N>,
            value: &MaybeUninit<T>,
            deadline: u64,
        ) -> Waited<()> {
            may_wait()?;
            // SAFETY: the caller's promise.
            Ok(ring.turns.keep_trying(&SCHEDULER, deadline, || unsafe { ring.push(value) })?)
        }
        // SAFETY: the caller's promise.
        outcome(unsafe { entry(&self.0, value, deadline) }).is_ok()
    }

    #[inline(always)]
    fn wait_to_receive(&self, into: &mut MaybeUninit<T>, deadline: u64) -> bool {
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        fn entry<T, const N: usize>(
            ring: &Ring<T, N>,
            into: &mut MaybeUninit<T>,
            deadline: u64,
        ) -> Waited<()> {
            may_wait()?;
            Ok(ring.turns.keep_trying(&SCHEDULER, deadline, || ring.pop(into))?)
        }
        outcome(entry(&self.0, into, deadline)).is_ok()
    }
}

impl<T, const N: usize> Default for Channel<T, N> {
    fn default() -> Self {
        Self::new()
    }
}
