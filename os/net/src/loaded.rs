//! How a loaded task reaches the network's task.

#![allow(unsafe_code)]

use core::ptr;

use tussock_abi::call::kernel::NETWORK;
use tussock_abi::call::{class, driver, news, variant};
use tussock_arch::system_call;
use tussock_kernel::reactor::Source;

use crate::Error;
use crate::message::{Message, operation};

/// Replaces the message with its answer.
///
/// # Safety
/// There are as many bytes as it says, which can be written if it is to receive.
pub(crate) unsafe fn exchange(message: &mut Message, bytes: *mut u8) {
    let place = ptr::from_mut(message).expose_provenance();
    let call = [driver::KERNEL, NETWORK, place, bytes.expose_provenance()];
    // SAFETY: the caller's promise, and the kernel is done with both when this returns.
    if unsafe { system_call::<{ class::COMMAND }>(call) }[0] != variant::SUCCESS {
        message.status = Error::Unsupported as u8;
    }
}

pub(crate) fn close(socket: u32) {
    // SAFETY: it has no bytes.
    unsafe { exchange(&mut Message::new(operation::CLOSE, socket), ptr::dangling_mut()) };
}

pub(crate) fn news() -> Source {
    Source::Kernel { ports: 0, news: news::NETWORK }
}
