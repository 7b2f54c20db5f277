//! The trace of a firmware that has none. Each item is described in `mod.rs` and its modules.

#![allow(missing_docs)]

mod failure;

use tussock_sched::{Key, Priority};
use tussock_wire::trace::payload::{Outcome, Persist};

pub(crate) use self::failure::{Failure, Text};
use crate::context::Context;
use crate::port::Kernel;

pub(crate) const MAX_NAME_BYTES: usize = 32;

pub(crate) struct Meter;

impl Meter {
    pub unsafe fn write_for_task(_: *mut Meter, _: &str, _: Priority, _: usize) {}
    pub const fn of_handler(_: &str, _: u8, _: u8, _: usize) -> Self {
        Meter
    }
    pub fn set_priority(&self, _: Priority) {}
}

pub(crate) struct Recorder;

impl Recorder {
    pub const fn new(_: *const Meter) -> Self {
        Recorder
    }
    pub fn of_run(self, _: u32) -> Self {
        self
    }
    pub fn woke(&self, _: &Key, _: Option<u64>) {}
    pub fn failed(&self) {}
    pub fn abandon_log(&self) {}
}

pub(crate) unsafe fn start(_: bool) {}
pub(crate) unsafe fn enrol(_: &Key, _: &Meter, _: u16) {}
pub(crate) fn withdraw(_: &Key, _: &Meter) {}
pub(crate) fn idle_meter(_: &Key) -> *const Meter {
    &Meter
}
pub(crate) fn summarise(_: &mut Kernel, _: u64) {}
pub(crate) fn switched(_: &Key, _: usize, _: &Recorder, _: &Recorder) {}
pub(crate) fn handler_enters(_: &Meter, _: Option<u32>) -> u32 {
    0
}
pub(crate) fn handler_leaves(_: &Context, _: u32) {}
pub(crate) fn fault(_: &Context, _: &Failure, _: Outcome) {}
pub(crate) fn fatal(_: Option<&Context>, _: &Failure, _: Outcome) {}
pub(crate) fn restarted(_: &Context, _: u32) {}
pub(crate) fn exited(_: &Key, _: &Context) {}
pub(crate) fn missed_deadlines(_: u32) {}
pub(crate) fn recovery(_: &Key, _: Persist, _: &[u8]) {}
pub(crate) fn commit(_: &Key) {}
pub fn pin(_: u32, _: bool) {}
pub fn console(_: &[u8]) {}

/// Other crates may still log through defmt.
#[defmt::global_logger]
struct Logger;

// SAFETY: it does nothing.
unsafe impl defmt::Logger for Logger {
    fn acquire() {}
    unsafe fn flush() {}
    unsafe fn release() {}
    unsafe fn write(_: &[u8]) {}
}
