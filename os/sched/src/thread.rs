//! What the scheduler knows about something that it runs.

use core::ops::Deref;
use core::ptr::NonNull;

use crate::list::Link;
use crate::wait::{QueueRef, Status};
use crate::{Key, LockCell, NEVER};

/// A higher one is more urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority(u16);

impl Priority {
    /// Below every task.
    pub(crate) const IDLE: Priority = Priority(0);
    /// Above every task, for a core that is not yet ready to run one.
    pub(crate) const STARTING: Priority = Priority(u16::MAX);
    /// For work that may use only the time that no task wants.
    pub const BACKGROUND: Priority = Priority(1);

    /// A task's priority.
    pub const fn new(level: u8) -> Self {
        Priority(level as u16 + 2)
    }

    /// The level of a task's priority.
    pub const fn level(self) -> u8 {
        self.0.wrapping_sub(2) as u8
    }
}

/// A thread is running on a core, ready in the run queue, or blocked. No field says which: a running
/// thread is in no list, and a blocked one waits on a queue, for a deadline, or both.
pub struct Thread {
    /// Its place in the run queue or in a wait queue.
    pub(crate) next: Link,
    pub(crate) next_timer: Link,
    pub(crate) next_of_all: Link,
    /// Its base priority, or that of the most urgent thread that waits for a mutex that it holds.
    pub(crate) priority: LockCell<Priority>,
    pub(crate) base_priority: LockCell<Priority>,
    /// The cores that may run it, a bit each.
    pub(crate) affinity: LockCell<u8>,
    pub(crate) status: LockCell<Status>,
    pub(crate) has_deadline: LockCell<bool>,
    pub(crate) waiting_on: LockCell<Option<QueueRef>>,
    /// The operand of what it waits for, and then the word that satisfied it.
    pub(crate) operand: LockCell<usize>,
    pub(crate) deadline: LockCell<u64>,
}

impl Thread {
    crate::constructor! {
        /// A thread that no scheduler knows yet.
        pub fn new(priority: Priority, affinity: u8) -> Self {
            Thread {
                next: Link::new(None),
                next_timer: Link::new(None),
                next_of_all: Link::new(None),
                priority: LockCell::new(priority),
                base_priority: LockCell::new(priority),
                affinity: LockCell::new(affinity),
                status: LockCell::new(Status::Sleep),
                has_deadline: LockCell::new(false),
                waiting_on: LockCell::new(None),
                operand: LockCell::new(0),
                deadline: LockCell::new(NEVER),
            }
        }
    }

    /// The priority at which it is scheduled now.
    #[inline(always)]
    pub fn priority(&self, key: &Key) -> Priority {
        self.priority.get(key)
    }

    /// Its priority without what it inherits.
    pub fn base_priority(&self, key: &Key) -> Priority {
        self.base_priority.get(key)
    }
}

/// A pointer to a thread that has not exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadRef(NonNull<Thread>);

// SAFETY: a thread is made of lock cells.
unsafe impl Send for ThreadRef {}

impl ThreadRef {
    /// # Safety
    /// The thread stays in place until the switch that follows its exit, and no copy is used after that.
    #[inline(always)]
    pub const unsafe fn new(thread: NonNull<Thread>) -> Self {
        ThreadRef(thread)
    }

    /// The pointer that it was made from.
    #[inline(always)]
    pub const fn pointer(self) -> NonNull<Thread> {
        self.0
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.0.addr().get()
    }
}

impl Deref for ThreadRef {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        // SAFETY: see `new`.
        unsafe { self.0.as_ref() }
    }
}
