//! The wakers that wait for a source to change.
//!
//! They belong to the reactor and not to the futures, so one that is dropped or forgotten leaves nothing dangling.
//! It only costs its task one more poll.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::ptr;
use core::task::Waker;

use tussock_sched::{StandIn, WaitQueue};

use super::{Source, host};
use crate::port::SCHEDULER;

/// It is free while it has no waker.
struct Watch {
    stand_in: Box<StandIn>,
    waiter: Option<(&'static WaitQueue, Waker)>,
}

#[derive(Default)]
pub(super) struct Watches {
    queues: RefCell<Vec<Watch>>,
    /// The kernel does not say which of its sources has changed.
    #[cfg(feature = "loaded")]
    kernel: RefCell<Vec<Waker>>,
}

impl Watches {
    pub fn add(&self, source: Source, waker: &Waker, bell: &'static WaitQueue) {
        match source {
            Source::Queue(queue) => self.add_queue(queue, waker, bell),
            #[cfg(feature = "loaded")]
            Source::Kernel { ports, news } => {
                let mut wakers = self.kernel.borrow_mut();
                if !wakers.iter().any(|other| other.will_wake(waker)) {
                    wakers.push(waker.clone());
                }
                host::watch(ports, news);
            }
        }
    }

    fn add_queue(&self, queue: &'static WaitQueue, waker: &Waker, bell: &'static WaitQueue) {
        let mut watches = self.queues.borrow_mut();
        let is_same = |watch: &Watch| {
            watch.waiter.as_ref().is_some_and(|it| ptr::eq(it.0, queue) && it.1.will_wake(waker))
        };
        // If that has rung, the waker is due. To post it again would hide that.
        if watches.iter().any(is_same) {
            return;
        }
        let found = watches.iter().position(|watch| watch.waiter.is_none());
        let index = found.unwrap_or_else(|| {
            watches.push(Watch { stand_in: Box::new(StandIn::new()), waiter: None });
            watches.len() - 1
        });
        let watch = &mut watches[index];
        watch.waiter = Some((queue, waker.clone()));
        host::allow_stand_ins();
        // SAFETY: the box is kept until `drop` has withdrawn it, and a bell has one reactor at a time.
        unsafe { post(&watch.stand_in, queue, bell) };
    }

    #[inline(always)]
    pub fn are_in_kernel(&self) -> bool {
        #[cfg(feature = "loaded")]
        return !self.kernel.borrow().is_empty();
        #[cfg(not(feature = "loaded"))]
        false
    }

    /// Their sources then count as changed.
    pub fn withdraw_all(&self) {
        self.queues.borrow().iter().for_each(|watch| withdraw(&watch.stand_in));
    }

    /// Wakes those whose source has changed.
    #[inline(never)]
    pub fn wake(&self) {
        let mut index = 0;
        while index < self.queues.borrow().len() {
            let waiter = {
                let Watch { stand_in, waiter } = &mut self.queues.borrow_mut()[index];
                waiter.take_if(|_| !is_waiting(stand_in))
            };
            waiter.into_iter().for_each(|(_, waker)| waker.wake());
            index += 1;
        }
        #[cfg(feature = "loaded")]
        core::iter::from_fn(|| self.kernel.borrow_mut().pop()).for_each(Waker::wake);
    }
}

impl Drop for Watches {
    fn drop(&mut self) {
        self.withdraw_all();
    }
}

/// # Safety
/// As for `Locked::post`.
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
unsafe fn post(stand_in: &StandIn, on: &WaitQueue, bell: &'static WaitQueue) {
    let mut kernel = SCHEDULER.lock();
    // SAFETY: the caller's promise.
    unsafe { kernel.post(stand_in, on, bell) };
    kernel.unlock();
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
fn is_waiting(stand_in: &StandIn) -> bool {
    let kernel = SCHEDULER.lock();
    let is_waiting = stand_in.is_waiting(&kernel.key);
    kernel.unlock();
    is_waiting
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
extern "C" fn withdraw(stand_in: &StandIn) {
    let mut kernel = SCHEDULER.lock();
    kernel.withdraw(stand_in);
    kernel.unlock();
}
