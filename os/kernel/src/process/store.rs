//! A process's calls on persistent memory. Its partition is one more region of the MPU.

use core::cell::Cell;
use core::slice;
use core::sync::atomic::Ordering::Relaxed;

use tussock_abi::call::{Error, store as request};
use tussock_arch::{Isolation, Permission, Processor, SLOTS};
use tussock_process::{Arguments, Memory, Misuse, Reply};
use tussock_sched::ThreadRef;
use tussock_store::{Changes, Exchange, Refusal, task_id};
use tussock_wire::trace::payload::Persist;
use tussock_wire::words::split_words;

use super::Isolated;
use super::calls::contents;
use crate::loader::LAYOUT;
use crate::port::{Kernel, SCHEDULER};
use crate::registry::Shared;
use crate::store::{FITS_BESIDE_LOADER, IS_CACHED, area};
use crate::time::millis;
use crate::{clock, trace};

/// The marks of a smaller partition would not be an even number of words.
const LEAST_BYTES: u32 = 256;

/// Each erase stops the chip, so a process gets to write about 4 KiB a second to flash, and two seconds' worth at once.
const TICKS_PER_WORD: u64 = millis(1);
const CREDIT: u64 = millis(2000);

/// What a process may use of persistent memory.
pub(super) struct Share {
    /// What its package asks for.
    bytes: u32,
    /// Its partition's first word and its length, once it has been opened.
    words: Cell<(u16, u16)>,
    /// The tick at which the words that it has flushed are paid for.
    paid_at: Cell<u64>,
    /// The ports on which it sends, and those on which it receives, a bit each.
    pub sends: u16,
    pub receives: u16,
    /// The first region that its buffers leave.
    pub slot: u8,
}

impl Share {
    pub fn new(bytes: u32) -> Self {
        Share {
            bytes,
            words: Cell::new((0, 0)),
            paid_at: Cell::new(0),
            sends: 0,
            receives: 0,
            slot: 0,
        }
    }
}

enum Answer {
    Done(Result<Reply, Refusal>),
    /// It is to make the call again when the channel changes, or at that tick.
    Wait(&'static Shared, u64),
    /// It is to make the call again at that tick.
    Pause(u64),
}

#[inline(always)]
fn words<const N: usize>(memory: &Memory, address: usize) -> Result<[u32; N], Misuse> {
    let words = memory.readable(address, 4 * N).and_then(|bytes| split_words(contents(bytes)));
    words.map(|(words, _)| words).ok_or(Misuse::ForeignMemory)
}

impl Isolated {
    /// Gives the thread to run next, or `None` for the same one.
    ///
    /// # Safety
    /// As for [`Self::serve_call`].
    #[inline(never)]
    pub(super) unsafe fn use_store(&self, registers: &mut Arguments) -> Option<ThreadRef> {
        let mut kernel = SCHEDULER.lock();
        // SAFETY: the caller's promise.
        unsafe {
            let reply = match self.answer(&mut kernel, registers[2], registers[3]) {
                Ok(Answer::Done(Ok(reply))) => reply,
                Ok(Answer::Done(Err(refusal))) => {
                    Reply::FailureWithTwo(Error::Fail, refusal as usize, 0)
                }
                Ok(Answer::Wait(shared, until)) => {
                    let changes = &shared.ring.turns.changes;
                    Processor::repeat_call(&mut *self.instance.registers());
                    return Some(kernel.park(Some((changes, changes.word.load())), until));
                }
                Ok(Answer::Pause(until)) => {
                    Processor::repeat_call(&mut *self.instance.registers());
                    return Some(kernel.park(None, until));
                }
                Err(misuse) => {
                    kernel.unlock();
                    return Some(self.stop_for(misuse));
                }
            };
            reply.into_registers(registers);
        }
        kernel.unlock();
        None
    }

    #[inline(always)]
    unsafe fn answer(
        &self,
        kernel: &mut Kernel,
        request: usize,
        argument: usize,
    ) -> Result<Answer, Misuse> {
        // SAFETY: the promise of `use_store`.
        let memory = unsafe { &(*self.process.get()).memory };
        let done = |()| Reply::Success;
        Ok(Answer::Done(match request {
            _ if !FITS_BESIDE_LOADER || self.store.bytes == 0 => Err(Refusal::Absent),
            // SAFETY: the same.
            request::OPEN => unsafe { self.open_partition(kernel) },
            request::FLUSH if IS_CACHED && self.store.paid_at.get() > clock::ticks() + CREDIT => {
                return Ok(Answer::Pause(self.store.paid_at.get() - CREDIT));
            }
            request::FLUSH => self.flush(kernel).map(done),
            request::RESET_IF_UNREADABLE => {
                area::with(kernel, |area, installed| area.reset_if_unreadable(installed)).map(done)
            }
            request::REPORT => {
                let [step, count, line, text, bytes] = words(memory, argument)?;
                let text =
                    memory.readable(text as usize, request::MAX_TEXT_BYTES.min(bytes as usize));
                trace::recovery(
                    &kernel.key,
                    Persist { step, count, line },
                    contents(text.ok_or(Misuse::ForeignMemory)?),
                );
                Ok(Reply::Success)
            }
            request::REPORT_COMMIT => {
                trace::commit(&kernel.key);
                Ok(Reply::Success)
            }
            request::TELL | request::EXCHANGE => {
                let (shared, exchange, until) = match request {
                    request::TELL => (self.channel(argument, self.store.sends)?, Exchange::Tell, 0),
                    _ => self.exchange(memory, argument)?,
                };
                match area::exchange(kernel, shared, exchange) {
                    Err(Refusal::WouldBlock) if until > clock::ticks() => {
                        return Ok(Answer::Wait(shared, until));
                    }
                    outcome => outcome.map(|position| Reply::One(position as usize)),
                }
            }
            _ => Ok(Reply::Failure(Error::NoSupport)),
        }))
    }

    #[inline(always)]
    unsafe fn open_partition(&self, kernel: &Kernel) -> Result<Reply, Refusal> {
        let slot =
            Some(self.store.slot.into()).filter(|&slot| slot < SLOTS).ok_or(Refusal::Absent)?;
        let wanted =
            self.store.bytes.max(LEAST_BYTES).max(LAYOUT.granule).next_power_of_two() as usize / 4;
        let (image, own) = area::with(kernel, |area, installed| {
            Ok((area.image(), area.open_task(task_id(self.name), wanted, installed)?))
        })?;
        // The MPU would open more than a partition that is not aligned to its size.
        if !own.len().is_power_of_two() || own.start & (own.len() - 1) != 0 {
            return Err(Refusal::Damaged);
        }
        self.store.words.set((own.start as u16, own.len() as u16));
        let (start, bytes) = (image.as_ptr().expose_provenance() + 4 * own.start, 4 * own.len());
        // SAFETY: the caller is the switch, and resumes this process.
        unsafe {
            let (regions, granule) = (&mut *self.regions.get(), LAYOUT.granule_of(bytes as u32));
            Processor::open(
                regions,
                slot,
                start..start + bytes,
                granule as usize,
                Permission::Write,
            );
            Processor::confine(regions);
        }
        Ok(Reply::Two(start, bytes))
    }

    #[inline(always)]
    fn flush(&self, kernel: &Kernel) -> Result<(), Refusal> {
        let (first, words) = self.store.words.get();
        let (first, words) = (usize::from(first), usize::from(words));
        if !IS_CACHED || words == 0 {
            return Ok(());
        }
        area::with(kernel, |area, _| {
            let marks =
                area.image().get(first + words - words / 32..first + words).unwrap_or_default();
            let marked: u32 = marks.iter().map(|word| word.load(Relaxed).count_ones()).sum();
            let (paid_at, began) = (&self.store.paid_at, clock::ticks());
            paid_at.set(paid_at.get().max(began) + u64::from(marked) * TICKS_PER_WORD);
            let kept = area.commit(Changes::Marked { first, marks });
            // Whose commit needs an erase is chance.
            self.budget.forgive(&kernel.key, clock::ticks() - began);
            kept
        })
    }

    #[inline(always)]
    fn channel(&self, port: usize, allowed: u16) -> Result<&'static Shared, Misuse> {
        let shared = self.ports.get(port).copied().flatten().filter(|_| allowed >> port & 1 != 0);
        // SAFETY: it lasts for as long as the process does, and nothing keeps it beyond the call.
        shared.map(|shared| unsafe { shared.as_ref() }).ok_or(Misuse::NotGranted)
    }

    /// What the request at that address asks for, and until when.
    #[inline(always)]
    fn exchange<'a>(
        &self,
        memory: &'a Memory,
        request: usize,
    ) -> Result<(&'static Shared, Exchange<'a>, u64), Misuse> {
        let [port, value, position, committed, low, high] = words(memory, request)?;
        let shared = self.channel(port as usize, self.store.sends | self.store.receives)?;
        let (value, bytes) = (value as usize, shared.port.bytes as usize);
        let exchange = if self.store.sends >> port & 1 != 0 {
            Exchange::Send {
                position,
                value: contents(memory.readable(value, bytes).ok_or(Misuse::ForeignMemory)?),
            }
        } else {
            let room = memory.writable(value, bytes).ok_or(Misuse::ForeignMemory)?;
            // SAFETY: it is the process's, which is in this call.
            let value = unsafe { slice::from_raw_parts_mut(room.pointer(), bytes) };
            Exchange::Receive { position, committed, value }
        };
        Ok((shared, exchange, u64::from(low) | u64::from(high) << 32))
    }
}
