//! What a task keeps through its restarts.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use tussock_sched::{Key, LockCell, Priority, ThreadRef, WaitQueue};

use crate::heap;
use crate::port::Kernel;
use crate::recovery::History;
use crate::trace::{self, Meter};

/// What follows a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    /// The task ends.
    Once,
    /// A new instance starts at once, beside the one that unwinds.
    Concurrent,
    /// The instance unwinds and then starts again.
    Reuse,
}

/// The values of [`Task::state`].
pub(crate) const RUNNING: usize = 0;
pub(crate) const RETURNED: usize = 1;
pub(crate) const FAILED: usize = 2;

/// Runs the task's code, or drops it.
pub(crate) type Entry = unsafe extern "C-unwind" fn(*const ());

/// It starts an allocation, whose rest is the task's closure.
#[repr(C)]
pub(crate) struct Task {
    /// First, because freeing overwrites it, and the switch from the last instance still reads the meter.
    pub layout: Layout,
    pub run: Entry,
    pub discard: Option<Entry>,
    pub policy: Policy,
    pub affinity: u8,
    /// It is a file in `tasks/`.
    pub is_single_threaded: bool,
    pub stack_bytes: usize,
    pub growth_bytes: usize,
    /// Ticks between check-ins, or `NEVER`.
    pub watchdog: u64,
    pub priority: LockCell<Priority>,
    pub state: WaitQueue,
    /// The instance that runs the task's code.
    pub live: LockCell<Option<ThreadRef>>,
    pub has_old_instance: LockCell<bool>,
    /// Its instances and its handle.
    pub references: LockCell<u8>,
    pub history: History,
    /// Too large to build on a stack and move here.
    pub meter: MaybeUninit<Meter>,
}

impl Task {
    pub fn meter(&self) -> &Meter {
        // SAFETY: it is written right after the rest.
        unsafe { self.meter.assume_init_ref() }
    }

    pub fn set_priority(&self, kernel: &mut Kernel, priority: Priority) {
        self.priority.set(&kernel.key, priority);
        self.meter().set_priority(priority);
        if let Some(live) = self.live.get(&kernel.key) {
            kernel.set_priority(live, priority);
        }
    }

    /// Gives up a reference, and frees the task with the last one.
    ///
    /// # Safety
    /// The caller has one, and does not use the task once the lock has been free.
    pub unsafe fn release(task: NonNull<Task>, key: &Key) {
        // SAFETY: the caller's promise. The closure was dropped when the task ended.
        unsafe {
            let references = task.as_ref().references.get(key) - 1;
            task.as_ref().references.set(key, references);
            if references == 0 {
                trace::withdraw(key, task.as_ref().meter());
                heap::free_late(task.cast(), task.as_ref().layout);
            }
        }
    }
}
