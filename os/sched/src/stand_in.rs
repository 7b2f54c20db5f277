//! Lets one thread wait on many queues: it leaves a stand-in on each, and waits on a bell of its own.

use core::ptr::NonNull;

use crate::list::{Link, List, queue};
use crate::wait::Status;
use crate::{Key, LockCell, Locked, Port, Priority, Thread, ThreadRef, WaitQueue};

/// The bit that a stand-in sets in its bell's word.
pub const HAS_NEWS: usize = 1 << 31;

/// It waits behind every thread on a queue. The queue's next signal takes it off, and rings its bell.
#[repr(C)]
pub struct StandIn {
    thread: Thread,
    bell: LockCell<Option<&'static WaitQueue>>,
}

impl StandIn {
    crate::constructor! {
        /// One that is on no queue.
        #[allow(clippy::new_without_default)]
        pub fn new() -> Self {
            StandIn { thread: Thread::new(Priority::IDLE, 0), bell: LockCell::new(None) }
        }
    }

    /// Whether it is on a queue.
    #[inline(always)]
    pub fn is_waiting(&self, key: &Key) -> bool {
        self.thread.waiting_on.get(key).is_some()
    }

    #[inline(always)]
    fn as_thread(&self) -> ThreadRef {
        // SAFETY: only lists keep it, which it leaves before it moves.
        unsafe { ThreadRef::new(NonNull::from(self).cast()) }
    }
}

impl Thread {
    #[inline(always)]
    pub(crate) fn is_stand_in(&self, key: &Key) -> bool {
        self.status.get(key) == Status::StandIn
    }
}

impl<'a, P: Port> Locked<'a, P> {
    #[inline(always)]
    fn stand_ins(&self) -> List<'a, impl Fn(&Thread) -> &Link + Copy + use<P>> {
        fn next(thread: &Thread) -> &Link {
            &thread.next_of_all
        }
        List(&self.scheduler.stand_ins, next)
    }

    /// Puts a stand-in on a queue, unless it is on one.
    ///
    /// # Safety
    /// Both stay in place until it has rung or been withdrawn. The queue holds no tokens and is no mutex's, only
    /// one thread waits on the bell, and [`Port::has_stand_ins`] is true.
    #[inline(always)]
    pub unsafe fn post(&mut self, stand_in: &StandIn, on: &WaitQueue, bell: &'static WaitQueue) {
        if !stand_in.is_waiting(&self.key) {
            stand_in.bell.set(&self.key, Some(bell));
            self.enqueue(stand_in.as_thread(), on, Status::StandIn);
            self.stand_ins().insert(&self.key, stand_in.as_thread(), |_| true);
        }
    }

    /// Takes a stand-in off its queue, if it is on one.
    #[inline(always)]
    pub fn withdraw(&mut self, stand_in: &StandIn) {
        self.take_off(stand_in.as_thread());
    }

    #[inline(never)]
    fn take_off(&self, stand_in: ThreadRef) {
        if let Some(on) = stand_in.waiting_on.get(&self.key) {
            queue(&on.waiters).remove(&self.key, stand_in);
            self.stand_ins().remove(&self.key, stand_in);
            stand_in.waiting_on.set(&self.key, None);
        }
    }

    #[inline(never)]
    pub(crate) fn ring_for(&mut self, stand_in: ThreadRef) {
        self.take_off(stand_in);
        // SAFETY: a stand-in starts with its thread.
        let stand_in = unsafe { stand_in.pointer().cast::<StandIn>().as_ref() };
        let Some(bell) = stand_in.bell.get(&self.key) else { return };
        bell.word.set_bits(HAS_NEWS);
        if let Some(owner) = queue(&bell.waiters).pop(&self.key) {
            self.wake(owner);
        }
    }

    /// A handler that found the lock taken has not said which queue it changed.
    #[inline(always)]
    pub(crate) fn ring_for_all(&mut self) {
        while let Some(stand_in) = self.scheduler.stand_ins.get(&self.key) {
            self.ring_for(stand_in);
        }
    }
}
