//! A hold on a task that has been started.

use alloc::sync::Arc;
use core::fmt;
use core::ptr::NonNull;
use core::time::Duration;

use tussock_sched::{NEVER, Priority, Want};

use super::record::{RETURNED, RUNNING, Task};
use crate::port::SCHEDULER;
use crate::sync::{self, Mutex};
use crate::time;

/// The task panicked, overflowed its stack or was stopped by its watchdog, and did not restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
pub struct Failed;

impl fmt::Display for Failed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the task failed")
    }
}

impl core::error::Error for Failed {}

enum Outcome<T> {
    Known(T),
    Shared(Arc<Mutex<Option<T>>>),
}

/// Waits for a task or changes its priority. Dropping it lets the task run on.
pub struct JoinHandle<T> {
    task: Reference,
    outcome: Outcome<T>,
}

pub(super) struct Reference(pub NonNull<Task>);

// SAFETY: all that is reached through it is atomic or under the kernel's lock.
unsafe impl Send for Reference {}
// SAFETY: the same.
unsafe impl Sync for Reference {}

impl Reference {
    fn task(&self) -> &Task {
        // SAFETY: this is a counted reference.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Reference {
    #[inline(always)]
    fn drop(&mut self) {
        /// A handler that finds the lock taken leaks the task's record, which is small.
        #[inline(never)]
        #[unsafe(link_section = ".tussock.sealed")]
        extern "C" fn release(task: NonNull<Task>) {
            if let Some(kernel) = SCHEDULER.hold() {
                // SAFETY: the reference ends here.
                unsafe { Task::release(task, &kernel.key) };
                kernel.unlock();
            }
        }
        release(self.0);
    }
}

impl JoinHandle<()> {
    #[inline(always)]
    pub(super) fn without_result(task: NonNull<Task>) -> Self {
        JoinHandle { task: Reference(task), outcome: Outcome::Known(()) }
    }
}

impl<T> JoinHandle<T> {
    pub(super) fn new(task: NonNull<Task>, result: Arc<Mutex<Option<T>>>) -> Self {
        JoinHandle { task: Reference(task), outcome: Outcome::Shared(result) }
    }

    /// Blocks until the task has ended, and gives what it returned. A restart is not an end.
    pub fn join(self) -> Result<T, Failed> {
        let state = sync::wait(&self.task.task().state, Want::Change(RUNNING), NEVER);
        match self.outcome {
            _ if state != Ok(RETURNED) => Err(Failed),
            Outcome::Known(value) => Ok(value),
            Outcome::Shared(slot) => slot.lock().take().ok_or(Failed),
        }
    }

    /// As [`Self::join`], but gives the handle back if the task has not ended in that time.
    pub fn join_timeout(self, timeout: Duration) -> Result<Result<T, Failed>, Self> {
        match sync::wait(
            &self.task.task().state,
            Want::Change(RUNNING),
            time::deadline_after(timeout),
        ) {
            Ok(_) => Ok(self.join()),
            Err(sync::TimedOut) => Err(self),
        }
    }

    /// Whether the task has ended.
    pub fn is_finished(&self) -> bool {
        self.task.task().state.word.load() != RUNNING
    }

    /// Sets the task's priority, for its restarts too.
    pub fn set_priority(&self, priority: u8) {
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        fn entry(task: &Task, priority: u8) -> sync::Waited<()> {
            sync::may_wait()?;
            let mut kernel = SCHEDULER.lock();
            task.set_priority(&mut kernel, Priority::new(priority));
            kernel.unlock();
            Ok(())
        }
        let _: Result<(), sync::TimedOut> = sync::outcome(entry(self.task.task(), priority));
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("JoinHandle").field("is_finished", &self.is_finished()).finish()
    }
}
