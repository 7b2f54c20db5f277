//! Mutexes with transitive priority inheritance.

use crate::list::queue;
use crate::wait::Status;
use crate::{Interruption, Locked, Port, ThreadRef, WaitQueue};

/// Set in the word when unlocking must go through the kernel.
const CONTENDED: usize = 1;

/// Its word is the address of the thread that holds it, or 0. Without contention it needs no lock.
pub struct RawMutex(WaitQueue);

impl RawMutex {
    crate::constructor! {
        /// A mutex that nobody holds.
        #[allow(clippy::new_without_default)]
        pub fn new() -> Self {
            RawMutex(WaitQueue::new(0))
        }
    }

    /// Takes it for `holder`, an even address, if it is free.
    #[inline(always)]
    pub fn try_lock(&self, holder: usize) -> bool {
        self.0.word.replace_if(0, holder)
    }

    /// Gives it up, for its holder, if nobody waits. Otherwise call [`Locked::hand_over`].
    #[inline(always)]
    pub fn try_unlock(&self) -> bool {
        self.0.word.update(|word| (word & CONTENDED == 0).then_some(0)).is_ok()
    }

    /// Whether `holder` has it.
    pub fn is_held_by(&self, holder: usize) -> bool {
        self.0.word.load() & !CONTENDED == holder
    }
}

impl<P: Port> Locked<'_, P> {
    /// Blocks the calling thread until it holds the mutex, lending its priority to the holder.
    #[inline(always)]
    pub fn acquire(mut self, mutex: &RawMutex, deadline: u64) -> Result<(), Interruption> {
        let thread = self.current();
        let claim = |word| Some(if word == 0 { thread.address() } else { word | CONTENDED });
        if mutex.0.word.update(claim) == Ok(0) {
            self.unlock();
            return Ok(());
        }
        self.enqueue(thread, &mutex.0, Status::Mutex);
        if let Some(holder) = self.blocker_of(thread) {
            self.inherit(holder);
        }
        self.block_until(thread, deadline).map(drop)
    }

    /// Passes the calling thread's mutex to the most urgent waiter.
    #[inline(always)]
    pub fn hand_over(&mut self, mutex: &RawMutex) {
        let heir = queue(&mutex.0.waiters).pop(&self.key);
        let contended = usize::from(mutex.0.waiters.get(&self.key).is_some());
        mutex.0.word.store(heir.map_or(0, |heir| heir.address() | contended));
        if let Some(heir) = heir {
            self.wake(heir);
        }
        self.inherit(self.current());
    }

    #[inline(always)]
    fn holder_wanted_by(&self, waiter: ThreadRef) -> Option<usize> {
        let on = waiter.waiting_on.get(&self.key)?;
        (waiter.status.get(&self.key) == Status::Mutex).then(|| on.word.load() & !CONTENDED)
    }

    /// The thread that holds the mutex that `waiter` waits for. One that forgot its guard may have
    /// exited, so the address is looked up and not trusted.
    pub(crate) fn blocker_of(&self, waiter: ThreadRef) -> Option<ThreadRef> {
        let holder = self.holder_wanted_by(waiter)?;
        self.threads().find(|thread| thread.address() == holder)
    }

    /// Works out a thread's priority afresh, and then that of each thread that it waits behind.
    #[inline(never)]
    pub(crate) fn inherit(&mut self, thread: ThreadRef) {
        let mut next = Some(thread);
        while let Some(thread) = next {
            let waiters = self
                .threads()
                .filter(|&waiter| self.holder_wanted_by(waiter) == Some(thread.address()));
            let priority = waiters
                .map(|waiter| waiter.priority(&self.key))
                .fold(thread.base_priority(&self.key), Ord::max);
            if priority == thread.priority(&self.key) {
                return;
            }
            self.reprioritise(thread, priority);
            next = self.blocker_of(thread);
        }
    }
}
