//! A process's call for one of the board's settings.

use core::ptr;

use tussock_abi::call::Error;
use tussock_process::{Arguments, Memory, Misuse, Reply};
use tussock_sched::ThreadRef;
use tussock_wire::words::split_words;

use super::Isolated;
use super::calls::contents;
use crate::loader::settings;

/// The name and the buffer, if they and the request are the process's own.
#[inline(always)]
fn check(memory: &Memory, request: usize) -> Option<(*const [u8], *mut [u8])> {
    let (words, _) = split_words(contents(memory.readable(request, 16)?))?;
    let [name, name_bytes, buffer, buffer_bytes] = words;
    let name = contents(memory.readable(name as usize, name_bytes as usize)?);
    let buffer = memory.writable(buffer as usize, buffer_bytes as usize)?;
    Some((name, ptr::slice_from_raw_parts_mut(buffer.pointer(), buffer.length())))
}

impl Isolated {
    /// Gives the thread to run next, or `None` for the same one.
    ///
    /// # Safety
    /// As for [`Self::serve_call`].
    #[inline(never)]
    pub(super) unsafe fn read_setting(&self, registers: &mut Arguments) -> Option<ThreadRef> {
        // SAFETY: the caller's promise, and both pieces of memory have been checked.
        let length = unsafe {
            let Some((name, buffer)) = check(&(*self.process.get()).memory, registers[2]) else {
                return Some(self.stop_for(Misuse::ForeignMemory));
            };
            settings::copy(name, buffer)
        };
        length.map_or(Reply::Failure(Error::Fail), Reply::One).into_registers(registers);
        None
    }
}
