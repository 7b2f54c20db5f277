//! Synchronisation between tasks, and from handlers to tasks.
//!
//! The most urgent waiter is served first, and equals in the order in which they came. A handler may
//! call whatever does not wait.

mod channel;
mod condvar;
mod flags;
mod mutex;
mod semaphore;

use core::fmt;

use tussock_runtime::Cause;
#[doc(hidden)]
pub use tussock_sched::Want;
use tussock_sched::{Interruption, NEVER, WaitQueue};

pub use self::channel::{Channel, Full};
pub use self::condvar::Condvar;
pub use self::flags::EventFlags;
pub use self::mutex::{Mutex, MutexGuard};
pub use self::semaphore::{Mailbox, Semaphore};
use crate::port::SCHEDULER;
pub(crate) use crate::port::may_wait;
use crate::reactor::Source;

/// The time ran out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
pub struct TimedOut;

impl fmt::Display for TimedOut {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the wait timed out")
    }
}

impl core::error::Error for TimedOut {}

/// Why a kernel entry did not wait to the end. It cannot panic itself, so [`outcome`] does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
#[cfg_attr(feature = "loaded", expect(dead_code))]
pub(crate) enum Refusal {
    TimedOut = 1,
    Watchdog,
    InHandler,
    InCriticalSection,
    HeldByCaller,
}

pub(crate) type Waited<T> = Result<T, Refusal>;

impl From<Interruption> for Refusal {
    #[inline(always)]
    fn from(interruption: Interruption) -> Self {
        match interruption {
            Interruption::TimedOut => Refusal::TimedOut,
            Interruption::Aborted => Refusal::Watchdog,
        }
    }
}

#[inline(always)]
pub(crate) fn outcome<T>(waited: Waited<T>) -> Result<T, TimedOut> {
    waited.map_err(refuse)
}

#[cold]
#[inline(never)]
fn refuse(refusal: Refusal) -> TimedOut {
    let message: &str = match refusal {
        Refusal::TimedOut => return TimedOut,
        Refusal::Watchdog => tussock_runtime::raise(&Cause::Condemned),
        _ if !crate::TRACES => "",
        Refusal::InHandler => {
            "an interrupt handler cannot wait: use the `try_` form, or notify a task"
        }
        Refusal::InCriticalSection => "a task cannot wait while it has interrupts masked",
        Refusal::HeldByCaller => {
            "the task already holds this mutex, and would wait for itself for ever"
        }
    };
    tussock_runtime::raise(&Cause::Panic { message: message.as_bytes(), location: None })
}

/// Waits on a queue, for whatever has no entry of its own.
#[inline]
pub(crate) fn wait(on: &WaitQueue, want: Want, deadline: u64) -> Result<usize, TimedOut> {
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    fn entry(on: &WaitQueue, want: Want, deadline: u64) -> Waited<usize> {
        may_wait()?;
        Ok(SCHEDULER.lock().wait(on, want, deadline)?)
    }
    outcome(entry(on, want, deadline))
}

/// Changes a queue's word and wakes up to `most` waiters, with no chance of a panic in between.
#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
pub(crate) fn change(queue: &WaitQueue, set_bits: usize, add: usize, most: usize) {
    let _always = queue.word.update(|word| Some((word | set_bits).wrapping_add(add)));
    SCHEDULER.signal(queue, most);
}

/// A count that tasks can wait to see change. Drivers build on it.
#[doc(hidden)]
pub struct Counter(WaitQueue);

impl Counter {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Counter(WaitQueue::new(0))
    }

    #[inline]
    pub fn get(&self) -> usize {
        self.0.word.load()
    }

    #[inline]
    pub fn add(&self, amount: usize) {
        change(&self.0, 0, amount, usize::MAX);
    }

    #[inline]
    pub fn source(&'static self) -> Source {
        Source::Queue(&self.0)
    }

    #[inline]
    pub fn wait_for_change(&self, from: usize) {
        let _never_times_out = wait(&self.0, Want::Change(from), NEVER);
    }
}

/// A word that tasks can wait on. Persistent tasks copy into it what they wait for.
#[doc(hidden)]
pub struct Watched(WaitQueue);

impl Watched {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Watched(WaitQueue::new(0))
    }

    #[inline(always)]
    pub fn get(&self) -> usize {
        self.0.word.load()
    }

    /// It wakes nobody.
    #[inline(always)]
    pub fn set(&self, value: usize) {
        self.0.word.store(value);
    }

    /// Wakes those whom the word satisfies. Only a task calls this.
    #[inline(always)]
    pub fn wake(&self) {
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        extern "C" fn entry(watched: &Watched) {
            let mut kernel = SCHEDULER.lock();
            kernel.poll(&watched.0, usize::MAX);
            kernel.unlock();
        }
        // SAFETY: it is the only core, and a task does not run while another holds the lock.
        if tussock_boards::CORES > 1 || unsafe { self.0.has_waiters() } {
            entry(self);
        }
    }

    /// Blocks until the word satisfies the caller, or until that tick.
    #[inline(always)]
    pub fn wait(&self, want: Want, deadline: u64) {
        let _the_caller_looks_again = wait(&self.0, want, deadline);
    }
}
