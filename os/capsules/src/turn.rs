//! A task's turn at something that tasks share, such as a bus.
//!
//! Each transfer is written once, as a future. With `BLOCKS` its pauses block, so that one poll finishes it.

use core::future::poll_fn;
use core::pin::pin;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::task::{Context, Poll, Waker};

use tussock_abi::peripheral::{MAX_BYTES, Request, action};
use tussock_kernel::reactor::until_tick;
use tussock_kernel::time::{now_in_ticks, sleep_until_tick};

use crate::driver::peripherals::ask;
use crate::hal::Error;

static NEXT_TOKEN: AtomicU32 = AtomicU32::new(0);

/// Runs a future whose pauses block.
#[inline(always)]
pub fn block<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

/// A future that pauses for no ticks still lets the others of its executor run.
///
/// As an `async fn`, the form that blocks would carry the reactor too, and its stack could not be bounded.
pub fn pause<const BLOCKS: bool>(ticks: u32) -> impl Future<Output = ()> {
    let due = (ticks != 0).then(|| now_in_ticks() + u64::from(ticks));
    let mut has_yielded = false;
    poll_fn(move |context| {
        match due {
            _ if BLOCKS => due.into_iter().for_each(sleep_until_tick),
            Some(due) => return pin!(until_tick(due)).poll(context),
            None if !core::mem::replace(&mut has_yielded, true) => {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            None => {}
        }
        Poll::Ready(())
    })
}

/// Dropping one that is not over, as unwinding and `select` do, cuts its transfer short.
pub struct Turn<const KIND: usize, const BLOCKS: bool> {
    request: Request,
    is_over: bool,
}

impl<const KIND: usize, const BLOCKS: bool> Turn<KIND, BLOCKS> {
    /// One that has yet to be claimed.
    pub fn new(index: u8, hz: u32) -> Self {
        let token = NEXT_TOKEN.fetch_add(1, Relaxed);
        Turn {
            request: Request { index: index.into(), token, hz, ..Request::default() },
            is_over: false,
        }
    }

    /// Carries out an action on all of the bytes.
    pub async fn act(
        &mut self,
        action: u32,
        option: u32,
        mut bytes: &mut [u8],
    ) -> Result<(), Error> {
        (self.request.action, self.request.option) = (action, option);
        loop {
            let length = bytes.len().min(MAX_BYTES);
            let progress = ask::<KIND>(&self.request, &mut bytes[..length])?;
            bytes = &mut bytes[progress.moved..];
            let is_done = progress.is_done && bytes.is_empty();
            self.is_over = is_done && action == action::FINISH;
            if progress.wait != 0 || !is_done {
                pause::<BLOCKS>(progress.wait).await;
            }
            if is_done {
                return Ok(());
            }
        }
    }
}

impl<const KIND: usize, const BLOCKS: bool> Drop for Turn<KIND, BLOCKS> {
    fn drop(&mut self) {
        if !self.is_over {
            let _may_have_ended =
                ask::<KIND>(&Request { action: action::ABANDON, ..self.request }, &mut []);
        }
    }
}

/// A whole turn that only reads.
pub async fn read<const KIND: usize, const BLOCKS: bool>(
    index: u8,
    bytes: &mut [u8],
) -> Result<(), Error> {
    let mut turn = Turn::<KIND, BLOCKS>::new(index, 0);
    turn.act(action::CLAIM, 0, &mut []).await?;
    turn.act(action::READ, 0, bytes).await?;
    turn.act(action::FINISH, 0, &mut []).await
}
