//! A driver's state that tasks and system calls both change, in steps that are short.

use tussock_sched::LockCell;

use crate::port::SCHEDULER;

/// A value under the kernel's lock. Unlike a mutex it is never left held, whatever becomes of its user.
pub struct Exclusive<T>(LockCell<T>);

impl<T: Copy> Exclusive<T> {
    /// One with that value.
    pub const fn new(value: T) -> Self {
        Exclusive(LockCell::new(value))
    }

    /// Runs `work` with no other task or system call in between. Interrupts still come, and their handlers cannot
    /// call this. `work` must not wait, trace, use another of these, or be able to panic.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        /// It is `extern "C"` so that no panic starts at it, since drops call it.
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        #[allow(improper_ctypes_definitions)]
        extern "C" fn entry<T: Copy, R>(cell: &LockCell<T>, work: impl FnOnce(&mut T) -> R) -> R {
            let kernel = SCHEDULER.lock();
            let mut value = cell.get(&kernel.key);
            let result = work(&mut value);
            cell.set(&kernel.key, value);
            kernel.unlock();
            result
        }
        entry(&self.0, work)
    }
}
