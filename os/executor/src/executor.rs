//! An Embassy executor that has a task to itself, and leaves nothing running when that fails.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell, UnsafeCell};
use core::mem::ManuallyDrop;
use core::pin::pin;
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use core::task::Context;

use embassy_executor::{Spawner, raw};
use tussock_kernel::reactor::{AfterFailure, Bell, Reactor, after_failure, order_cores};

use crate::block_on::waker;
use crate::pool::{Lease, Pool};
use crate::slot::Slot;
use crate::{FIRST, SPAWNED, STATIC};

static EXECUTORS: Pool<Executor> = Pool::new();

#[derive(Default)]
struct Executor {
    bell: Bell,
    /// Whether a task has been woken since Embassy last began to poll.
    is_pending: AtomicBool,
    /// Absent until its first run.
    embassy: UnsafeCell<Option<raw::Executor>>,
    slots: RefCell<Vec<&'static Slot>>,
    /// Whether this run may have tasks in Embassy's static pools, which nothing can drop.
    has_static_tasks: Cell<bool>,
    /// Whether a failure has left Embassy's queue with tasks that are gone, or without some that are not.
    is_spoilt: Cell<bool>,
}

// SAFETY: wakers use only the bell, `is_pending`, Embassy's run queue and a part of each slot, which are made for
// that. The rest is for the one task that has the lease, and that leaves no future behind.
unsafe impl Sync for Executor {}

/// Embassy calls this when a task of an idle executor is woken.
#[unsafe(no_mangle)]
#[allow(improper_ctypes_definitions)]
unsafe extern "C" fn __pender(executor: *mut ()) {
    // SAFETY: it is what `start` gave Embassy.
    let executor = unsafe { &*executor.cast::<Executor>() };
    order_cores();
    executor.is_pending.store(true, Relaxed);
    executor.bell.nudge(STATIC);
}

impl Executor {
    #[track_caller]
    fn current() -> &'static Executor {
        // SAFETY: only `run` gives a reactor an owner.
        let executor = unsafe { Reactor::current_owner().cast::<Executor>().as_ref() };
        executor.expect("this task has no executor: make its `main` async, or call `executor::run`")
    }

    fn start(&'static self) {
        // SAFETY: the caller has the lease. A stale waker may be adding to the old queue, which is lost anyway.
        unsafe {
            if self.is_spoilt.take() || (*self.embassy.get()).is_none() {
                let embassy = raw::Executor::new(ptr::from_ref(self).cast_mut().cast());
                self.embassy.get().write(Some(embassy));
            }
        }
    }

    /// Polls Embassy's tasks for as long as they wake each other and nothing else is due.
    #[inline(never)]
    fn poll(&'static self, reactor: &Reactor) {
        loop {
            self.is_pending.store(false, Relaxed);
            order_cores();
            // SAFETY: nothing else polls it, and no future can get here.
            unsafe { self.embassy().poll() };
            if !(self.is_pending.load(Relaxed) && reactor.is_quiet()) {
                break;
            }
        }
    }

    /// Whoever is given one may spawn.
    fn slots(&self) -> impl Iterator<Item = &'static Slot> {
        (0..).map_while(|index| self.slots.borrow().get(index).copied())
    }

    #[inline(always)]
    fn embassy(&'static self) -> &'static raw::Executor {
        // SAFETY: it has been started.
        unsafe { (*self.embassy.get()).as_ref().unwrap_unchecked() }
    }
}

/// Only a failure drops it.
struct Run(ManuallyDrop<Lease<Executor>>);

impl Drop for Run {
    fn drop(&mut self) {
        let executor = self.0.get();
        while executor.slots().filter(|slot| slot.empty()).count() != 0 {}

        let has_static_tasks = executor.has_static_tasks.take();
        executor.is_spoilt.set(has_static_tasks);
        // Otherwise those tasks are still there, and would be polled by the next to have this executor.
        if !has_static_tasks || after_failure() == AfterFailure::RestartAfresh {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}

/// Makes the calling task an executor, which polls `first` and whatever is spawned on it. An `async fn main` does this.
///
/// ```ignore
/// task::Builder::new("sensors").priority(3).spawn_restartable(|| executor::run(sample())).unwrap();
/// ```
///
/// A panic in any of its futures is the task's. That restarts as it always does, and no other executor notices.
#[track_caller]
pub fn run(first: impl Future<Output = ()>) -> ! {
    let lease = EXECUTORS.take(Executor::default);
    let executor = lease.get();
    executor.start();
    Reactor::enter(&executor.bell, ptr::from_ref(executor).cast(), |reactor| {
        let _run = Run(ManuallyDrop::new(lease));
        let (mut first, waker) = (pin!(Some(first)), waker(&executor.bell));
        waker.wake_by_ref();
        loop {
            let reasons = reactor.next(|| executor.is_pending.load(Relaxed));
            if reasons & FIRST != 0
                && let Some(future) = first.as_mut().as_pin_mut()
                && future.poll(&mut Context::from_waker(&waker)).is_ready()
            {
                first.set(None);
            }
            executor.poll(reactor);
            if reasons & SPAWNED != 0 {
                executor.slots().for_each(Slot::poll_if_due);
            }
        }
    })
}

/// Runs a future beside the caller's, on the same executor. It is kept on the heap, and is dropped when it ends or
/// the task fails.
///
/// # Panics
/// If the calling task is no executor.
#[track_caller]
pub fn spawn(future: impl Future<Output = ()> + 'static) {
    let (executor, future) = (Executor::current(), Box::pin(future));
    let slot = executor.slots().find(|slot| slot.is_free()).unwrap_or_else(|| {
        let mut slots = executor.slots.borrow_mut();
        slots.reserve(1);
        *slots.push_mut(Slot::new(&executor.bell))
    });
    slot.fill(future);
}

/// Embassy's own spawner for the caller's executor, which takes functions marked `#[embassy_executor::task]`.
///
/// # Panics
/// If the calling task is no executor, or is one that `src/main.rs` has made restartable. Such functions live in
/// statics, which only a file in `tasks/` has afresh after a failure. Use [`spawn`] there.
#[track_caller]
pub fn spawner() -> Spawner {
    let executor = Executor::current();
    assert!(
        after_failure() != AfterFailure::Restart,
        "Embassy's static tasks cannot restart in src/: use `executor::spawn`, or move this to a file in tasks/"
    );
    executor.has_static_tasks.set(true);
    executor.embassy().spawner()
}
