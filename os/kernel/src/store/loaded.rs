//! A loaded task's partition, which it reaches by system calls.

use core::ptr::{self, NonNull};

use tussock_abi::call::{class, driver, kernel, store, variant};
use tussock_arch::system_call;
use tussock_store::{Exchange, Refusal};
use tussock_wire::trace::payload::Persist;

use super::{IS_CACHED, Region};

/// # Safety
/// The kernel does with `argument` what that request is defined to do.
#[inline(always)]
unsafe fn ask(request: usize, argument: usize) -> Result<[usize; 2], Refusal> {
    // SAFETY: the caller's promise.
    let [shape, a, b, _] = unsafe {
        system_call::<{ class::COMMAND }>([driver::KERNEL, kernel::STORE, request, argument])
    };
    if shape >= variant::SUCCESS { Ok([a, b]) } else { Err(Refusal::from_code(b)) }
}

#[inline(always)]
fn plain(request: usize) -> Result<[usize; 2], Refusal> {
    // SAFETY: these have no argument.
    unsafe { ask(request, 0) }
}

pub fn open() -> Result<Region, Refusal> {
    let [address, bytes] = plain(store::OPEN)?;
    let base =
        NonNull::new(ptr::with_exposed_provenance_mut::<u32>(address)).ok_or(Refusal::Absent)?;
    let words = bytes / 4 - if IS_CACHED { bytes / 4 / 32 } else { 0 };
    Ok(Region { base, words, marks: base.as_ptr().wrapping_add(words) })
}

/// Its size is in its package.
pub fn resize(_: usize) -> Result<(), Refusal> {
    Err(Refusal::Full)
}

pub fn flush() -> Result<(), Refusal> {
    plain(store::FLUSH).map(drop)
}

pub fn reset_if_unreadable() -> Result<(), Refusal> {
    plain(store::RESET_IF_UNREADABLE).map(drop)
}

/// # Safety
/// The port is that end of a persistent channel.
#[inline(always)]
pub unsafe fn exchange(port: usize, exchange: Exchange, until: u64) -> Result<u32, Refusal> {
    let (value, position, committed) = match exchange {
        Exchange::Tell => {
            // SAFETY: it takes no memory.
            return unsafe { ask(store::TELL, port) }.map(|[position, _]| position as u32);
        }
        Exchange::Send { position, value } => (value.as_ptr().expose_provenance(), position, 0),
        Exchange::Receive { position, committed, value } => {
            (value.as_mut_ptr().expose_provenance(), position, committed)
        }
    };
    let request =
        [port as u32, value as u32, position, committed, until as u32, (until >> 32) as u32];
    // SAFETY: the caller's promise, and the value is borrowed.
    unsafe { ask(store::EXCHANGE, request.as_ptr().expose_provenance()) }
        .map(|[position, _]| position as u32)
}

pub fn report(step: Persist, text: &[u8]) {
    let request = [
        step.step,
        step.count,
        step.line,
        text.as_ptr().expose_provenance() as u32,
        text.len() as u32,
    ];
    // SAFETY: the kernel only reads.
    let _never_refused = unsafe { ask(store::REPORT, request.as_ptr().expose_provenance()) };
}

#[inline(always)]
pub fn report_commit() {
    let _never_refused = plain(store::REPORT_COMMIT);
}
