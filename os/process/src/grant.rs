//! A driver's state for one process, inside that process's memory.

#![allow(unsafe_code)]

use core::ptr;

use crate::upcalls::{Event, Queue};
use crate::{Driver, Memory, Misuse, Process, Readable, Rights, Writable};

/// An upcall's function and its data, or a buffer's address and length. Zeros are none.
pub(crate) type Slot = [usize; 2];

/// What a driver has of one process. It is lent to a closure, and can be kept by nothing:
///
/// ```compile_fail
/// # use tussock_process::*;
/// fn escape<D: Driver>(caller: &mut Caller<D>) {
///     let mut kept = None;
///     let _ = caller.grant(|grant| kept = Some(&mut *grant.state));
/// }
/// ```
///
/// ```
/// # use tussock_process::*;
/// fn copy<D: Driver>(caller: &mut Caller<D>) {
///     let mut kept = None;
///     let _ = caller.grant(|grant| kept = Some(*grant.state));
/// }
/// ```
pub struct Grant<'a, D: Driver> {
    /// The driver's own.
    pub state: &'a mut D::State,
    /// What the process may use.
    pub rights: Rights,
    /// Its upcalls, its read-only buffers and its read-write buffers.
    pub(crate) slots: &'a mut [Slot],
    pub(crate) queue: &'a mut Queue,
    memory: &'a Memory,
    index: u8,
}

impl<'a, D: Driver> Grant<'a, D> {
    /// The bytes that the process has allowed under that number, for reading.
    pub fn read_only(&self, number: usize) -> Option<Readable<'a>> {
        let [address, length] =
            *self.slots.get(D::UPCALLS + number).filter(|_| number < D::READ_ONLY)?;
        self.memory.readable(address, length)
    }

    /// The same for reading and writing.
    pub fn read_write(&self, number: usize) -> Option<Writable<'a>> {
        let [address, length] = *self.slots.get(D::UPCALLS + D::READ_ONLY + number)?;
        self.memory.writable(address, length)
    }

    /// Whether that upcall would be kept now. If not, the driver is polled again when it would.
    pub fn can_upcall(&self, number: u8) -> bool {
        self.queue.has_room_for(self.index, number)
    }

    /// Has the process told at its next yield.
    pub fn upcall(&mut self, number: u8, values: [u32; 3]) {
        self.queue.push(Event { driver: self.index, number, values });
    }
}

impl Process {
    /// The grant of the driver at that position, which is made at its first use.
    pub(crate) fn grant<D: Driver>(&mut self, index: usize) -> Result<Grant<'_, D>, Misuse> {
        let (_, slots_at, bytes) = Self::shape::<D>();
        if self.upcalls == 0 {
            self.upcalls = self.memory.take_for_grant(size_of::<Queue>()).ok_or(Misuse::NoGrant)?;
        }
        let address = self.grants.get_mut(index).ok_or(Misuse::NoGrant)?;
        if *address == 0 {
            *address = self.memory.take_for_grant(bytes).ok_or(Misuse::NoGrant)?;
            // SAFETY: the memory is new, and has the state at its start.
            unsafe {
                ptr::with_exposed_provenance_mut::<D::State>(*address).write(D::State::default())
            };
        }
        // SAFETY: a position always stands for the same driver, so the memory has this shape. The process
        // cannot reach it, and the borrow of the process keeps everyone else out.
        unsafe {
            Ok(Grant {
                state: &mut *ptr::with_exposed_provenance_mut(*address),
                rights: self.rights,
                slots: core::slice::from_raw_parts_mut(
                    ptr::with_exposed_provenance_mut(*address + slots_at),
                    Self::shape::<D>().0,
                ),
                queue: &mut *ptr::with_exposed_provenance_mut(self.upcalls),
                memory: &self.memory,
                index: index as u8,
            })
        }
    }

    pub(crate) fn has_grant(&self, index: usize) -> bool {
        self.grants.get(index).is_some_and(|&address| address != 0)
    }

    pub(crate) fn queue(&mut self) -> Option<&mut Queue> {
        // SAFETY: as in `grant`.
        unsafe { ptr::with_exposed_provenance_mut::<Queue>(self.upcalls).as_mut() }
    }

    /// The number of slots, their offset, and the whole size.
    const fn shape<D: Driver>() -> (usize, usize, usize) {
        const { assert!(align_of::<D::State>() <= 8) };
        let slots = D::UPCALLS + D::READ_ONLY + D::READ_WRITE;
        let slots_at = size_of::<D::State>().next_multiple_of(align_of::<Slot>());
        (slots, slots_at, slots_at + slots * size_of::<Slot>())
    }
}
