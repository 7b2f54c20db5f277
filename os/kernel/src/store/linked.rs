//! The firmware's part, which all linked code shares.

use core::ptr::NonNull;
use core::sync::atomic::AtomicU32;

use tussock_sched::Want;
use tussock_store::{Changes, Exchange, Refusal};
use tussock_wire::trace::payload::Persist;

use super::area::{self, Area, Installed, WORDS};
use super::{FITS_BESIDE_LOADER, IS_CACHED, Region};
use crate::port::SCHEDULER;
use crate::{registry, sync, time, trace};

static MARKS: [AtomicU32; if IS_CACHED { WORDS / 32 } else { 0 }] =
    [const { AtomicU32::new(0) }; _];

#[inline(always)]
fn with_area<T>(
    work: impl FnOnce(&mut Area, &Installed) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    if cfg!(feature = "loader") && !FITS_BESIDE_LOADER {
        return Err(Refusal::Absent);
    }
    let kernel = SCHEDULER.lock();
    let outcome = area::with(&kernel, work);
    kernel.unlock();
    outcome
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn open() -> Result<Region, Refusal> {
    with_area(|area, installed| {
        let own = area.open_firmware(installed)?;
        // SAFETY: the part is inside the image.
        let base = unsafe { NonNull::from(area.image()).cast::<u32>().add(own.start) };
        Ok(Region { base, words: own.len(), marks: MARKS.as_ptr().cast_mut().cast() })
    })
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn resize(words: usize) -> Result<(), Refusal> {
    with_area(|area, installed| area.resize_firmware(words, installed))
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn flush() -> Result<(), Refusal> {
    with_area(|area, _| {
        area.commit(Changes::Marked { first: Area::firmware_start(WORDS), marks: &MARKS })
    })
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn reset_if_unreadable() -> Result<(), Refusal> {
    with_area(|area, installed| area.reset_if_unreadable(installed))
}

/// It may return before `until` with nothing done.
///
/// # Safety
/// The port is that end of a persistent channel.
#[inline(always)]
pub unsafe fn exchange(port: usize, exchange: Exchange, until: u64) -> Result<u32, Refusal> {
    /// It also gives the count of changes at that moment.
    #[inline(never)]
    #[unsafe(link_section = ".tussock.blocking")]
    fn entry(shared: &registry::Shared, exchange: Exchange) -> (Result<u32, Refusal>, usize) {
        let mut kernel = SCHEDULER.lock();
        let outcome = area::exchange(&mut kernel, shared, exchange);
        let seen = shared.ring.turns.changes.word.load();
        kernel.unlock();
        (outcome, seen)
    }
    // SAFETY: the caller's promise.
    let shared = unsafe { registry::linked(port) };
    let (outcome, seen) = entry(shared, exchange);
    if outcome == Err(Refusal::WouldBlock) && until > time::ticks() {
        let _the_caller_tries_again =
            sync::wait(&shared.ring.turns.changes, Want::Change(seen), until);
    }
    outcome
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn report(step: Persist, text: &[u8]) {
    let kernel = SCHEDULER.lock();
    trace::recovery(&kernel.key, step, text);
    kernel.unlock();
}

#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
pub fn report_commit() {
    let kernel = SCHEDULER.lock();
    trace::commit(&kernel.key);
    kernel.unlock();
}
