//! Who has each socket, and whether it is worth asking about.
//!
//! A task that must wait learns so from here, and not from the network's task. Otherwise each look would be news,
//! and cause another.

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize};

use super::WORK;
use crate::Error;
use crate::message::{DONE, Message, NOT_YET, operation};

/// How many the program's tasks share.
pub const SHARED_SOCKETS: usize = 8;
pub const SOCKETS: usize = SHARED_SOCKETS + cfg!(feature = "remote") as usize;

/// The task that has the slot behind the shared ones, and no other.
pub static RESERVED_FOR: AtomicUsize = AtomicUsize::new(0);

/// The low byte of a slot's state. Its handle has the slot's index there, and both have a serial number above.
pub const MAY_RECEIVE: u32 = 1;
pub const MAY_SEND: u32 = 1 << 1;
pub const IS_DROPPED: u32 = 1 << 2;
/// Its task has failed or is gone.
pub const IS_ABANDONED: u32 = 1 << 3;
const LOW_BYTE: u32 = 0xff;

pub struct Slot {
    /// 0 while it is free. Only the network's task changes it.
    pub owner: AtomicUsize,
    pub state: AtomicU32,
    /// The operation that opened it, above its port.
    origin: AtomicU32,
}

pub static SLOTS: [Slot; SOCKETS] = [const {
    Slot { owner: AtomicUsize::new(0), state: AtomicU32::new(0), origin: AtomicU32::new(0) }
}; _];

/// The families in which the board has an address, as [`family_bit`] gives them.
pub static FAMILIES: AtomicU8 = AtomicU8::new(0);

#[inline(always)]
pub fn family_bit(family: u8) -> u8 {
    if family == 4 { 1 } else { 2 }
}

impl Slot {
    /// Gives the handle.
    pub fn take(&self, index: usize, owner: usize, operation: u8, port: u16) -> u32 {
        let serial = (self.state.load(SeqCst) | LOW_BYTE).wrapping_add(1);
        self.state.store(serial | MAY_RECEIVE | MAY_SEND, SeqCst);
        self.origin.store(u32::from(operation) << 16 | u32::from(port), SeqCst);
        self.owner.store(owner, SeqCst);
        serial | index as u32
    }

    /// The operation that opened it and its port, unless it is free.
    pub fn origin(&self) -> Option<(u8, u16)> {
        let origin = self.origin.load(SeqCst);
        (self.owner.load(SeqCst) != 0).then_some(((origin >> 16) as u8, origin as u16))
    }
}

/// The slot that a handle is for and its index, if that is still open. With an `owner`, it must be that one's.
#[inline(always)]
pub fn find(handle: u32, owner: Option<usize>) -> Option<(usize, &'static Slot)> {
    let index = (handle & LOW_BYTE) as usize;
    let slot = SLOTS.get(index)?;
    let actual = slot.owner.load(SeqCst);
    let is_open = slot.state.load(SeqCst) & !(MAY_RECEIVE | MAY_SEND) == handle & !LOW_BYTE;
    (is_open && actual != 0 && owner.is_none_or(|owner| owner == actual)).then_some((index, slot))
}

/// The flag without which an operation is not worth trying.
#[inline(always)]
pub fn needs(operation: u8) -> u32 {
    match operation {
        operation::ACCEPT | operation::RECEIVE => MAY_RECEIVE,
        operation::SEND | operation::FLUSH => MAY_SEND,
        _ => 0,
    }
}

pub fn close(handle: u32, owner: Option<usize>) {
    if let Some((_, slot)) = find(handle, owner) {
        slot.state.fetch_or(IS_DROPPED, SeqCst);
        WORK.add(1);
    }
}

pub fn abandon_all(owner: usize) {
    for slot in SLOTS.iter().filter(|slot| slot.owner.load(SeqCst) == owner) {
        slot.state.fetch_or(IS_ABANDONED, SeqCst);
        WORK.add(1);
    }
}

/// The status of a message for which the network's task is not needed.
pub fn status_at_once(message: &Message, owner: Option<usize>) -> Option<u8> {
    match message.operation {
        operation::ADDRESS => {
            (FAMILIES.load(SeqCst) & family_bit(message.family) == 0).then_some(NOT_YET)
        }
        operation::CLOSE => {
            close(message.socket, owner);
            Some(DONE)
        }
        operation::ACCEPT..=operation::SHUT_DOWN => {
            let Some((_, slot)) = find(message.socket, owner) else {
                return Some(Error::ConnectionReset as u8);
            };
            (!slot.state.load(SeqCst) & needs(message.operation) != 0).then_some(NOT_YET)
        }
        _ => None,
    }
}
