//! A place in an executor for a future on the heap.
//!
//! Embassy can neither cancel a task nor free one, so these have wakers of their own. A waker may outlive its future,
//! and so a slot is used again and never freed.

use alloc::boxed::Box;
use core::cell::Cell;
use core::pin::Pin;
use core::ptr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{AcqRel, Release};
use core::task::{Context, RawWaker, RawWakerVTable, Waker};

use tussock_kernel::reactor::Bell;

use crate::SPAWNED;

type Spawned = Pin<Box<dyn Future<Output = ()>>>;

/// Wakers use only its first two fields.
pub struct Slot {
    bell: &'static Bell,
    is_due: AtomicBool,
    /// Absent while it is being polled, too.
    future: Cell<Option<Spawned>>,
    is_taken: Cell<bool>,
}

static METHODS: RawWakerVTable =
    RawWakerVTable::new(|slot| RawWaker::new(slot, &METHODS), wake, wake, |_| {});

/// # Safety
/// It points to a slot.
unsafe fn wake(slot: *const ()) {
    let slot = slot.cast::<Slot>();
    // SAFETY: the caller's promise.
    unsafe {
        (*slot).is_due.store(true, Release);
        (*slot).bell.ring(SPAWNED);
    }
}

impl Slot {
    pub fn new(bell: &'static Bell) -> &'static Slot {
        let (future, is_taken) = (Cell::new(None), Cell::new(false));
        Box::leak(Box::new(Slot { bell, is_due: false.into(), future, is_taken }))
    }

    fn waker(&'static self) -> Waker {
        // SAFETY: the slot lasts, and anyone may wake it.
        unsafe { Waker::new(ptr::from_ref(self).cast(), &METHODS) }
    }

    pub fn is_free(&self) -> bool {
        !self.is_taken.get()
    }

    pub fn fill(&'static self, future: Spawned) {
        self.is_taken.set(true);
        self.future.set(Some(future));
        self.waker().wake();
    }

    /// Says whether it had a future to drop.
    pub fn empty(&self) -> bool {
        self.is_taken.set(false);
        self.future.take().is_some()
    }

    #[inline(never)]
    pub fn poll_if_due(&'static self) {
        if self.is_due.swap(false, AcqRel)
            && let Some(mut future) = self.future.take()
        {
            if future.as_mut().poll(&mut Context::from_waker(&self.waker())).is_pending() {
                self.future.set(Some(future));
            } else {
                self.is_taken.set(false);
            }
        }
    }
}
