//! A process's calls on its channels.

use tussock_abi::call::{Error, kernel as command};
use tussock_arch::{Isolation, Processor};
use tussock_process::{Arguments, Misuse, Reply};
use tussock_sched::{ByteRing, NEVER, ThreadRef, WaitQueue};

use super::Isolated;
use super::calls::contents;
use crate::clock;
use crate::port::{Kernel, SCHEDULER};

impl Isolated {
    /// Gives the thread to run next, or `None` for the same one.
    ///
    /// # Safety
    /// As for [`Self::serve_call`], and the port's number is below the most that there are.
    #[inline(always)]
    pub(super) unsafe fn transfer(
        &self,
        port: usize,
        registers: &mut Arguments,
    ) -> Option<ThreadRef> {
        // SAFETY: the caller's promise. A port that has one of these bits is a channel.
        unsafe {
            let ring = || &self.ports.get_unchecked(port).unwrap_unchecked().as_ref().ring;
            if self.sends >> port & 1 != 0 {
                self.send(ring(), registers)
            } else if self.receives >> port & 1 != 0 {
                self.receive(ring(), registers)
            } else {
                Some(self.stop_for(Misuse::NotGranted))
            }
        }
    }

    #[inline(always)]
    unsafe fn send(&self, ring: &ByteRing, registers: &mut Arguments) -> Option<ThreadRef> {
        // SAFETY: the promise of `transfer`. Each end's memory has been checked for a value of the channel,
        // and a receiver that waits here has made its call and not run since.
        unsafe {
            let memory = &(*self.process.get()).memory;
            let Some(item) = memory.readable(registers[2], ring.item_bytes()) else {
                return Some(self.stop_for(Misuse::ForeignMemory));
            };
            let kernel = SCHEDULER.lock();
            let receiver = ring.turns.waiter_if_empty(&kernel).and_then(Isolated::of);
            let inbox = receiver.map_or(0, |receiver| receiver.inbox.get(&kernel.key));
            let Some(receiver) = receiver.filter(|_| inbox != 0) else {
                return self.use_ring(kernel, ring, (item.pointer().cast_mut(), true), registers);
            };
            // This spares the receiver from making its call again.
            ring.copy(item.pointer(), core::ptr::with_exposed_provenance_mut(inbox));
            Reply::Success
                .into_registers(Processor::conclude_call(&mut *receiver.instance.registers()));
            Reply::Success.into_registers(registers);
            ring.turns.release_waiter(kernel);
            None
        }
    }

    #[inline(always)]
    unsafe fn receive(&self, ring: &ByteRing, registers: &mut Arguments) -> Option<ThreadRef> {
        // SAFETY: the promise of `transfer`.
        unsafe {
            let Some(item) = (*self.process.get()).memory.writable(registers[2], ring.item_bytes())
            else {
                return Some(self.stop_for(Misuse::ForeignMemory));
            };
            let kernel = SCHEDULER.lock();
            let seen = ring.turns.changes.word.load();
            if registers[3] == command::FOR_EVER && ring.turns.is_empty() {
                return Some(self.wait(
                    kernel,
                    (&ring.turns.changes, seen),
                    item.pointer().expose_provenance(),
                    NEVER,
                ));
            }
            self.use_ring(kernel, ring, (item.pointer(), false), registers)
        }
    }

    /// Parks it, to make its call again unless a sender concludes that.
    #[inline(always)]
    unsafe fn wait(
        &self,
        kernel: Kernel,
        until_changed: (&WaitQueue, usize),
        inbox: usize,
        deadline: u64,
    ) -> ThreadRef {
        self.inbox.set(&kernel.key, inbox);
        // SAFETY: the promise of `transfer`.
        unsafe {
            Processor::repeat_call(&mut *self.instance.registers());
            kernel.park(Some(until_changed), deadline)
        }
    }

    #[inline(never)]
    unsafe fn use_ring(
        &self,
        kernel: Kernel,
        ring: &ByteRing,
        (item, sends): (*mut u8, bool),
        registers: &mut Arguments,
    ) -> Option<ThreadRef> {
        let seen = ring.turns.changes.word.load();
        // SAFETY: the promise of `transfer`, and `item` has been checked.
        unsafe {
            if ring.transfer(item, sends) {
                Reply::Success.into_registers(registers);
                ring.turns.announce(kernel);
                return None;
            }
            let deadline = match registers[3] {
                command::FOR_EVER => NEVER,
                address => match self.deadline_at(address) {
                    Ok(deadline @ 1..) => deadline,
                    refused => {
                        kernel.unlock();
                        Reply::Failure(Error::Busy).into_registers(registers);
                        return refused.err().map(|misuse| self.stop_for(misuse));
                    }
                },
            };
            let inbox = if sends { 0 } else { item.expose_provenance() };
            Some(self.wait(kernel, (&ring.turns.changes, seen), inbox, deadline))
        }
    }

    /// The tick that the process has at that address, or 0 if it has passed.
    #[inline(never)]
    unsafe fn deadline_at(&self, address: usize) -> Result<u64, Misuse> {
        if address == command::NO_WAIT {
            return Ok(0);
        }
        // SAFETY: the promise of `transfer`.
        let bytes = unsafe { &(*self.process.get()).memory }
            .readable(address, 8)
            .ok_or(Misuse::ForeignMemory)?;
        let deadline = contents(bytes).first_chunk().copied().map_or(0, u64::from_le_bytes);
        Ok(if deadline > clock::ticks() { deadline } else { 0 })
    }
}
