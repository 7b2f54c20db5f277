//! What the network's task shares with those that call it. It is all atomics, and outlasts a restart of that task.
//!
//! A process's calls run in the switch, so whatever they reach here is short, and neither panics nor calls through a pointer.

// A firmware always has a link. Only the documentation is built without.
#![cfg_attr(not(feature = "stack"), allow(dead_code))]
#![allow(unsafe_code)]

pub(crate) mod desk;
pub(crate) mod linked;
#[cfg(feature = "loader")]
pub mod process;
pub(crate) mod table;

use tussock_kernel::sync::Counter;

/// Changes when the network's task has something to do.
pub(crate) static WORK: Counter = Counter::new();

/// Has the sockets closed that the process in that seat has left. Without a seat, the caller is a linked file in
/// `tasks/` that starts again, and whose statics may have held some.
#[inline(never)]
pub fn close_sockets(seat: Option<usize>) {
    match seat {
        #[cfg(feature = "loader")]
        Some(seat) => process::release(seat),
        _ => table::abandon_all(tussock_kernel::task::identity()),
    }
}

/// From now on the caller has one socket at a time, which no other task can take.
#[cfg(feature = "remote")]
pub fn reserve_socket() {
    let caller = tussock_kernel::task::identity();
    table::RESERVED_FOR.store(caller, core::sync::atomic::Ordering::SeqCst);
}

/// Has `answer` deal with the message on each desk.
///
/// # Safety
/// The caller is the network's task.
pub(crate) unsafe fn serve(mut answer: impl FnMut(&mut desk::Papers)) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(feature = "loader")]
        process::serve(&mut answer);
        linked::serve(&mut answer);
    }
}

/// Tells an owner of sockets that it is worth asking again.
pub(crate) fn tell(owner: usize) {
    #[cfg(feature = "loader")]
    if let Some(seat) = process::seat_of(owner) {
        return tussock_kernel::process::news::announce_to(seat, tussock_abi::call::news::NETWORK);
    }
    let _any_linked_task_may_hold_it = owner;
    linked::NEWS.add(1);
}

/// Tells all who may be waiting.
pub(crate) fn tell_all() {
    #[cfg(feature = "loader")]
    tussock_kernel::process::news::announce(tussock_abi::call::news::NETWORK);
    linked::NEWS.add(1);
}
