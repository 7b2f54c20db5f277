//! Threads that do not run the scheduler on a stack of their own: processes, for which the switch does it.

use crate::list::queue;
use crate::wait::Status;
use crate::{Key, Locked, NEVER, Port, Scheduler, ThreadRef, WaitQueue};

impl<P: Port> Locked<'_, P> {
    /// Blocks the thread on the caller's core until the deadline, or until the queue's word differs from
    /// the one given. Gives the thread to run, which is the same one if the word differs already.
    ///
    /// # Safety
    /// The caller is the switch, and has saved the thread.
    #[inline(always)]
    pub unsafe fn park(
        self,
        until_changed: Option<(&WaitQueue, usize)>,
        deadline: u64,
    ) -> ThreadRef {
        let thread = self.current();
        if let Some((on, seen)) = until_changed {
            if on.word.load() != seen {
                self.unlock();
                return thread;
            }
            thread.operand.set(&self.key, seen);
            self.enqueue(thread, on, Status::Change);
        }
        if deadline != NEVER {
            self.scheduler.set_deadline(&self.key, thread, deadline);
        }
        // SAFETY: the caller's promise, and the lock is passed on.
        unsafe { self.scheduler.finish_blocking() }
    }

    /// As [`Self::yield_now`], and gives the thread to run.
    ///
    /// # Safety
    /// As for [`Self::park`].
    pub unsafe fn pass_turn(self) -> ThreadRef {
        queue(&self.scheduler.ready).push(&self.key, self.current());
        // SAFETY: the caller's promise, and the lock is passed on.
        unsafe { self.scheduler.finish_blocking() }
    }

    /// Adds a thread that is not to run.
    pub fn add_stopped(&mut self, thread: ThreadRef) {
        self.all().insert(&self.key, thread, |_| true);
    }

    /// Takes a thread that holds no mutex out of the scheduler. If it is running, it is pinned to its core
    /// instead, which is the error: a more urgent caller can go there and try again.
    pub fn evict(&mut self, thread: ThreadRef) -> Result<(), usize> {
        let key = &self.key;
        if let Some(core) = (0..P::CORES).find(|&core| self.running(core) == thread) {
            thread.affinity.set(key, 1 << core);
            return Err(core);
        }
        let waiting_on = thread.waiting_on.get(key);
        queue(waiting_on.as_ref().map_or(&self.scheduler.ready, |on| &on.waiters))
            .remove(key, thread);
        self.scheduler.cancel_deadline(key, thread);
        self.all().remove(key, thread);
        Ok(())
    }

    /// Whether the thread could run, and has no core.
    pub fn is_ready(&self, thread: ThreadRef) -> bool {
        queue(&self.scheduler.ready).iter(&self.key).any(|other| other == thread)
    }

    /// Has that core's switch handler run once the lock is released, even if it is running now.
    pub fn interrupt_core(&mut self, core: usize) {
        if core == self.scheduler.port.core() {
            self.scheduler.port.request_switch();
        } else {
            self.wanted |= 1 << core;
        }
    }
}

impl<P: Port> Scheduler<P> {
    /// [`Port::switch_now`] for a scheduler with one thread and no handlers, as a loaded task has. Nothing
    /// can end that thread's wait, so it sleeps until its deadline.
    ///
    /// # Safety
    /// As for [`Self::finish_blocking`].
    pub unsafe fn wait_alone(&self, sleep_until: impl FnOnce(u64)) {
        // SAFETY: the thread that blocked passed the lock on.
        let locked = self.locked(unsafe { Key::assume() });
        let (key, thread) = (&locked.key, locked.current());
        sleep_until(if thread.has_deadline.get(key) { thread.deadline.get(key) } else { NEVER });
        if let Some(on) = thread.waiting_on.get(key) {
            queue(&on.waiters).remove(key, thread);
        }
        thread.waiting_on.set(key, None);
        thread.status.set(key, Status::TimedOut);
        self.cancel_deadline(key, thread);
        locked.unlock();
    }
}
