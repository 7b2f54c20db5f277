//! Waiting for one future.

use core::pin::pin;
use core::ptr;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use tussock_kernel::reactor::{Bell, Reactor};

use crate::FIRST;
use crate::pool::Pool;

static BELLS: Pool<Bell> = Pool::new();

static METHODS: RawWakerVTable =
    RawWakerVTable::new(|bell| RawWaker::new(bell, &METHODS), ring, ring, |_| {});

/// # Safety
/// It is the pointer of [`waker`].
unsafe fn ring(bell: *const ()) {
    // SAFETY: the caller's promise.
    unsafe { &*bell.cast::<Bell>() }.ring(FIRST);
}

/// One that rings the bell for [`FIRST`].
pub(crate) fn waker(bell: &'static Bell) -> Waker {
    // SAFETY: the bell lasts, and anyone may ring it.
    unsafe { Waker::new(ptr::from_ref(bell).cast(), &METHODS) }
}

/// Blocks the calling task until the future ends, and gives its value. Other tasks run meanwhile.
///
/// ```ignore
/// let winner = block_on(select(BUTTONS[0].wait_for_press_async(), channels::STOP.recv_async()));
/// ```
///
/// Inside an executor it holds up that executor's other futures, as any call that blocks does.
///
/// # Panics
/// In a handler.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let mut future = pin!(future.into_future());
    let bell = BELLS.take(Bell::new);
    let waker = waker(bell.get());
    Reactor::enter(bell.get(), ptr::null(), |reactor| {
        loop {
            if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                reactor.wake_all();
                return value;
            }
            reactor.next(|| false);
        }
    })
}
