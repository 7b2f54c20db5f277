//! What a reactor needs of a firmware.

use core::cell::Cell;

use tussock_sched::{WaitQueue, Want};

use super::{AfterFailure, IS_ASLEEP};
pub(super) use crate::port::allow_stand_ins;
use crate::sync;
use crate::task::{Instance, Policy};

/// Where the calling task keeps its reactor. A handler has none.
#[inline(always)]
pub(super) fn current() -> Option<&'static Cell<*const ()>> {
    Instance::current().map(|instance| &instance.reactor)
}

#[inline(always)]
pub(super) fn sleep(bell: &WaitQueue, deadline: u64) {
    let _the_caller_looks_again = sync::wait(bell, Want::Change(IS_ASLEEP), deadline);
}

/// What a failure of the calling task leads to.
pub fn after_failure() -> AfterFailure {
    match Instance::current() {
        Some(instance) if instance.is_single_threaded() => AfterFailure::RestartAfresh,
        Some(instance) if instance.task().policy != Policy::Once => AfterFailure::Restart,
        _ => AfterFailure::End,
    }
}
