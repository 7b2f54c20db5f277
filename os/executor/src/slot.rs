//! A place in an executor for a future on the heap.
//!
//! Embassy can neither cancel a task nor free one, and a panic that passes through its executor loses the tasks that
//! were next. So Embassy has only a relay, which never ends and cannot fail, and which says that the slot is due.

use alloc::boxed::Box;
use core::cell::{Cell, OnceCell};
use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use embassy_executor::Spawner;
use embassy_executor::raw::TaskStorage;

pub type Spawned = Pin<Box<dyn Future<Output = ()>>>;

/// The first slot that is due.
pub type Due = Cell<Option<&'static Slot>>;

pub struct Slot {
    storage: TaskStorage<Relay>,
    /// The relay's, once that has run.
    waker: OnceCell<Waker>,
    /// Absent while it is being polled, too.
    future: Cell<Option<Spawned>>,
    is_taken: Cell<bool>,
    is_due: Cell<bool>,
    next_due: Due,
}

struct Relay(&'static Slot, &'static Due);

impl Future for Relay {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        let Relay(slot, due) = *self;
        slot.waker.get_or_init(|| context.waker().clone());
        if !slot.is_due.replace(true) {
            slot.next_due.set(due.replace(Some(slot)));
        }
        Poll::Pending
    }
}

impl Slot {
    pub fn new(spawner: Spawner, due: &'static Due) -> &'static Slot {
        let slot: &'static Slot = Box::leak(Box::new(Slot {
            storage: TaskStorage::new(),
            waker: OnceCell::new(),
            future: Cell::new(None),
            is_taken: Cell::new(false),
            is_due: Cell::new(false),
            next_due: Cell::new(None),
        }));
        spawner.spawn(slot.storage.spawn(|| Relay(slot, due)).expect("the storage is new"));
        slot
    }

    pub fn is_free(&self) -> bool {
        !self.is_taken.get()
    }

    pub fn fill(&self, future: Spawned) {
        self.is_taken.set(true);
        self.future.set(Some(future));
        self.waker.get().inspect(|waker| waker.wake_by_ref());
    }

    /// Says whether it had a future to drop.
    pub fn empty(&self) -> bool {
        self.is_taken.set(false);
        self.future.take().is_some()
    }

    /// Polls those that are due.
    #[inline(never)]
    pub fn poll_all(due: &Due) {
        while let Some(slot) = due.get() {
            due.set(slot.next_due.get());
            slot.is_due.set(false);
            let Some((mut future, waker)) = slot.future.take().zip(slot.waker.get()) else {
                continue;
            };
            match future.as_mut().poll(&mut Context::from_waker(waker)) {
                Poll::Pending => slot.future.set(Some(future)),
                Poll::Ready(()) => slot.is_taken.set(false),
            }
        }
    }
}
