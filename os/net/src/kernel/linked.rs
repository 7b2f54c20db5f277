//! How linked tasks reach the network's task. They take turns at one desk.

use core::ptr;

use tussock_kernel::reactor::Source;
use tussock_kernel::sync::{Counter, Mutex};

use super::desk::{Desk, Papers};
use super::table;
use crate::message::{DONE, Message, operation};

static TURN: Mutex<()> = Mutex::new(());
static DESK: Desk = Desk::new();
static ANSWERS: Counter = Counter::new();
pub(super) static NEWS: Counter = Counter::new();

/// Replaces the message with its answer.
///
/// # Safety
/// There are as many bytes as it says, which can be written if it is to receive.
pub(crate) unsafe fn exchange(message: &mut Message, bytes: *mut u8) {
    if let Some(status) = table::status_at_once(message, None) {
        message.status = status;
        return;
    }
    let _turn = TURN.lock();
    // SAFETY: the caller's promise, and it has the turn.
    unsafe {
        // The last caller has failed while it waited.
        if !DESK.is_idle()
            && let unwanted = wait_for_answer(ptr::dangling_mut(), 0)
            && let (operation::BIND..=operation::ACCEPT, DONE) =
                (unwanted.operation, unwanted.status)
        {
            close(unwanted.socket);
        }
        DESK.ask(tussock_kernel::task::identity(), message, bytes);
        *message = wait_for_answer(bytes, message.length.into());
    }
}

/// # Safety
/// As for [`Desk::collect`].
unsafe fn wait_for_answer(room: *mut u8, room_bytes: usize) -> Message {
    loop {
        let answers = ANSWERS.get();
        // SAFETY: the caller's promise.
        match unsafe { DESK.collect(room, room_bytes) } {
            Some(answer) => return answer,
            None => ANSWERS.wait_for_change(answers),
        }
    }
}

/// It does not wait, so a drop in unwinding may call it.
pub(crate) fn close(socket: u32) {
    table::close(socket, None);
}

pub(crate) fn news() -> Source {
    NEWS.source()
}

/// # Safety
/// The caller is the network's task.
pub(crate) unsafe fn serve(answer: impl FnOnce(&mut Papers)) {
    // SAFETY: the caller's promise.
    if unsafe { DESK.serve(answer) } {
        ANSWERS.add(1);
    }
}
