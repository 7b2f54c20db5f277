//! What the kinds of socket share: asking, and asking again at the next news.

#![allow(unsafe_code)]

use core::future::poll_fn;
use core::pin::pin;
use core::task::Poll;
use core::time::Duration;

use tussock_kernel::reactor::{until, wake_at};
use tussock_kernel::time::{now_in_ticks, to_ticks};

use crate::message::{DONE, MAX_BYTES, Message, NOT_YET, operation};
use crate::{Error, caller};

pub(crate) const NEVER: u64 = u64::MAX;

/// `None` is [`NOT_YET`].
pub(crate) type Answer = Option<Result<Message, Error>>;

/// # Safety
/// The bytes can be read, and for [`operation::RECEIVE`] written.
unsafe fn exchange(mut message: Message, bytes: *mut u8, length: usize) -> Answer {
    message.length = length.min(MAX_BYTES) as u16;
    // SAFETY: the caller's promise.
    unsafe { caller::exchange(&mut message, bytes) };
    match message.status {
        DONE => Some(Ok(message)),
        NOT_YET => None,
        status => Some(Err(Error::from_status(status))),
    }
}

/// Asks anything but to receive, with the first [`MAX_BYTES`] of the bytes.
pub(crate) fn ask(message: Message, bytes: &[u8]) -> Answer {
    assert!(message.operation != operation::RECEIVE);
    // SAFETY: no other operation writes to them.
    unsafe { exchange(message, bytes.as_ptr().cast_mut(), bytes.len()) }
}

/// Bytes that others cannot easily guess. They are not fit for keys.
pub(crate) fn random() -> Result<[u8; 16], Error> {
    Ok(ask(Message::new(operation::RANDOM, 0), &[]).ok_or(Error::Unsupported)??.address)
}

/// The tick at which that time will have passed.
pub(crate) fn deadline(timeout: Option<Duration>) -> u64 {
    timeout.map_or(NEVER, |timeout| now_in_ticks().saturating_add(to_ticks(timeout)))
}

/// Repeats `attempt` at each news, until it is answered or that tick has come.
pub(crate) async fn retry(
    deadline: u64,
    attempt: impl FnMut() -> Answer,
) -> Result<Message, Error> {
    let mut answered = pin!(until(caller::news(), attempt));
    poll_fn(|context| match answered.as_mut().poll(context) {
        Poll::Pending if deadline != NEVER && now_in_ticks() >= deadline => {
            Poll::Ready(Err(Error::TimedOut))
        }
        Poll::Pending => {
            wake_at(deadline, context.waker());
            Poll::Pending
        }
        ready => ready,
    })
    .await
}

/// A socket of the kernel's, which is closed when this is dropped.
#[derive(Debug)]
pub(crate) struct Socket(u32);

impl Socket {
    /// Gives it with the answer to a message that opens one.
    pub fn open(message: Message, bytes: &[u8]) -> Result<(Self, Message), Error> {
        let answer = ask(message, bytes).ok_or(Error::Unsupported)??;
        Ok((Socket::opened_by(&answer), answer))
    }

    pub fn opened_by(answer: &Message) -> Self {
        Socket(answer.socket)
    }

    pub fn message(&self, operation: u8) -> Message {
        Message::new(operation, self.0)
    }

    pub async fn receive(&self, buffer: &mut [u8], deadline: u64) -> Result<Message, Error> {
        let message = self.message(operation::RECEIVE);
        // SAFETY: the buffer is borrowed for writing.
        retry(deadline, || unsafe { exchange(message, buffer.as_mut_ptr(), buffer.len()) }).await
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        caller::close(self.0);
    }
}
