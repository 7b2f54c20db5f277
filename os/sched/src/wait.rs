//! Waiting for a word to meet a condition. Every kind of synchronisation is built on this.

use core::ops::Deref;
use core::ptr::NonNull;

use crate::list::{Link, queue};
use crate::scheduler::RECHECK;
use crate::{Key, Locked, NEVER, Port, Scheduler, ThreadRef, Word};

/// A word that anyone may change, and the threads that wait on it, most urgent first.
pub struct WaitQueue {
    /// After a change that may satisfy a waiter, call [`Scheduler::signal`].
    pub word: Word,
    pub(crate) waiters: Link,
}

/// What a thread waits for.
#[derive(Clone, Copy, Debug)]
pub enum Want {
    /// To take one from the word.
    Token,
    /// The word to have any of these bits.
    AnyBits(usize),
    /// The word to have all of these bits.
    AllBits(usize),
    /// The word to differ from this.
    Change(usize),
}

/// Why a wait ended without what it was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The deadline came.
    TimedOut,
    /// Someone called [`Locked::abort_wait`].
    Aborted,
}

/// What a thread waits for. A wait that succeeds leaves it as it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Token,
    AnyBits,
    AllBits,
    Change,
    /// Any signal at all.
    StandIn,
    Mutex,
    Sleep,
    TimedOut,
    Aborted,
}

/// A queue that a blocked thread has borrowed.
#[derive(Clone, Copy)]
pub(crate) struct QueueRef(NonNull<WaitQueue>);

// SAFETY: a queue is an atomic word and a lock cell.
unsafe impl Send for QueueRef {}

impl Deref for QueueRef {
    type Target = WaitQueue;

    #[inline(always)]
    fn deref(&self) -> &WaitQueue {
        // SAFETY: a thread holds this only while it is blocked in a call that borrows the queue.
        unsafe { self.0.as_ref() }
    }
}

impl WaitQueue {
    crate::constructor! {
        /// A queue that nobody waits on.
        pub fn new(word: usize) -> Self {
            WaitQueue { word: Word::new(word), waiters: Link::new(None) }
        }
    }

    /// Whether a thread waits, for a caller that does not hold the lock.
    ///
    /// # Safety
    /// Nobody who does hold it can run meanwhile, or has been interrupted.
    #[inline(always)]
    pub unsafe fn has_waiters(&self) -> bool {
        // SAFETY: the caller's promise.
        self.waiters.get(&unsafe { Key::assume() }).is_some()
    }

    /// Takes one from the word, unless it is 0.
    #[inline(always)]
    pub fn take_token(&self) -> bool {
        self.word.update(|tokens| tokens.checked_sub(1)).is_ok()
    }

    /// The word, if it satisfies such a waiter. For a token, one is taken.
    #[inline(always)]
    fn satisfy(&self, status: Status, operand: usize) -> Option<usize> {
        if status == Status::Token {
            return self.take_token().then_some(0);
        }
        let word = self.word.load();
        let satisfied = match status {
            Status::AnyBits => word & operand != 0,
            Status::AllBits => word & operand == operand,
            Status::Change => word != operand,
            Status::StandIn => true,
            _ => false,
        };
        satisfied.then_some(word)
    }
}

impl<P: Port> Scheduler<P> {
    /// Adds a token, unless the word is at `limit`. It goes straight to the most urgent waiter, if
    /// there is one. Anyone may call this.
    #[inline(always)]
    pub fn give_token(&self, tokens: &WaitQueue, limit: usize) -> bool {
        let add = || tokens.word.update(|count| (count < limit).then(|| count + 1)).is_ok();
        let Some(mut locked) = self.hold() else {
            let added = add();
            self.defer(RECHECK);
            return added;
        };
        let given = match queue(&tokens.waiters).pop(&locked.key) {
            Some(waiter) => {
                locked.wake(waiter);
                true
            }
            None => add(),
        };
        locked.unlock();
        given
    }

    /// Wakes up to `most` of the waiters that the word now satisfies. Anyone may call this. When a
    /// handler finds the lock taken, all of them are woken.
    #[inline(always)]
    pub fn signal(&self, changed: &WaitQueue, most: usize) {
        match self.hold() {
            Some(mut locked) => {
                locked.poll(changed, most);
                locked.unlock();
            }
            None => self.defer(RECHECK),
        }
    }
}

impl<P: Port> Locked<'_, P> {
    /// Blocks the calling thread until it has what it wants, and gives the word that satisfied it.
    #[inline(always)]
    pub fn wait(self, on: &WaitQueue, want: Want, deadline: u64) -> Result<usize, Interruption> {
        let (status, operand) = match want {
            Want::Token => (Status::Token, None),
            Want::AnyBits(bits) => (Status::AnyBits, Some(bits)),
            Want::AllBits(bits) => (Status::AllBits, Some(bits)),
            Want::Change(from) => (Status::Change, Some(from)),
        };
        if let Some(word) = on.satisfy(status, operand.unwrap_or(0)) {
            self.unlock();
            return Ok(word);
        }
        let thread = self.current();
        if let Some(operand) = operand {
            thread.operand.set(&self.key, operand);
        }
        self.enqueue(thread, on, status);
        let key = self.block_until(thread, deadline)?;
        Ok(operand.map_or(0, |_| thread.operand.get(&key)))
    }

    /// Blocks the calling thread until the deadline. That is `Ok`, so only an abort is an error.
    #[inline(always)]
    pub fn sleep_until(self, deadline: u64) -> Result<(), Interruption> {
        let thread = self.current();
        thread.status.set(&self.key, Status::Sleep);
        match self.block_until(thread, deadline.min(NEVER - 1)) {
            Err(Interruption::Aborted) => Err(Interruption::Aborted),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub(crate) fn enqueue(&self, thread: ThreadRef, on: &WaitQueue, status: Status) {
        thread.status.set(&self.key, status);
        thread.waiting_on.set(&self.key, Some(QueueRef(on.into())));
        queue(&on.waiters).push(&self.key, thread);
    }

    /// Gives a key to the cells in which the thread was left its result.
    #[inline(always)]
    pub(crate) fn block_until(self, thread: ThreadRef, deadline: u64) -> Result<Key, Interruption> {
        if deadline != NEVER {
            self.scheduler.set_deadline(&self.key, thread, deadline);
        }
        self.block();
        // SAFETY: others write a thread's status and operand only while it is blocked.
        let key = unsafe { Key::assume() };
        match thread.status.get(&key) {
            status if status < Status::TimedOut => Ok(key),
            Status::TimedOut => Err(Interruption::TimedOut),
            _ => Err(Interruption::Aborted),
        }
    }

    /// Readies a thread that has been taken out of its wait queue.
    #[inline(always)]
    pub(crate) fn wake(&mut self, thread: ThreadRef) {
        thread.waiting_on.set(&self.key, None);
        if thread.has_deadline.get(&self.key) {
            self.scheduler.cancel_deadline(&self.key, thread);
        }
        self.scheduler.port.woke(&self.key, thread, None);
        self.make_ready(thread);
    }

    /// Wakes up to `most` of the waiters that the word satisfies.
    #[inline(never)]
    pub fn poll(&mut self, changed: &WaitQueue, most: usize) {
        for _ in 0..most {
            let key = &self.key;
            let waiter = queue(&changed.waiters).take(key, |waiter| {
                let word = changed.satisfy(waiter.status.get(key), waiter.operand.get(key));
                word.inspect(|&word| waiter.operand.set(key, word)).is_some()
            });
            let Some(waiter) = waiter else { return };
            if self.scheduler.port.has_stand_ins() && waiter.is_stand_in(key) {
                self.ring_for(waiter);
            } else {
                self.wake(waiter);
            }
        }
    }

    /// Does what those who found the lock taken left undone. They name no queue, since one may be gone
    /// by now, but a queue that has a waiter is alive.
    pub(crate) fn recheck(&mut self) {
        self.for_each_thread(|locked, thread| {
            let first = |on: &QueueRef| on.waiters.get(&locked.key) == Some(thread);
            if let Some(on) = thread.waiting_on.get(&locked.key).filter(first) {
                locked.poll(&on, usize::MAX);
            }
        });
        if self.scheduler.port.has_stand_ins() {
            self.ring_for_all();
        }
    }

    /// Ends a thread's wait with [`Interruption::Aborted`], and says whether it was waiting.
    pub fn abort_wait(&mut self, thread: ThreadRef) -> bool {
        let is_blocked =
            thread.waiting_on.get(&self.key).is_some() || thread.has_deadline.get(&self.key);
        if is_blocked {
            self.interrupt(thread, Status::Aborted);
        }
        is_blocked
    }

    pub(crate) fn interrupt(&mut self, thread: ThreadRef, why: Status) {
        let key = &self.key;
        let owner = self.blocker_of(thread);
        if let Some(on) = thread.waiting_on.get(key) {
            queue(&on.waiters).remove(key, thread);
        }
        thread.waiting_on.set(key, None);
        thread.status.set(key, why);
        self.scheduler.cancel_deadline(key, thread);
        self.scheduler.port.woke(
            key,
            thread,
            (why == Status::TimedOut).then(|| thread.deadline.get(key)),
        );
        self.make_ready(thread);
        if let Some(owner) = owner {
            self.inherit(owner);
        }
    }
}
