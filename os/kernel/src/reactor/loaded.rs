//! What a reactor needs of a loaded task.

use core::cell::Cell;
use core::ptr;

use tussock_abi::call::kernel::{AWAIT, WATCH};
use tussock_sched::{HAS_NEWS, WaitQueue};

use super::AfterFailure;
use crate::loaded::call::private;

struct Only(Cell<*const ()>);

// SAFETY: the task has one thread.
unsafe impl Sync for Only {}

static CURRENT: Only = Only(Cell::new(ptr::null()));

#[inline(always)]
pub(super) fn current() -> Option<&'static Cell<*const ()>> {
    Some(&CURRENT.0)
}

#[inline(always)]
pub(super) fn allow_stand_ins() {}

pub(super) fn watch(ports: usize, news: usize) {
    let [is_kept, _] = private(WATCH, ports, news);
    assert!(is_kept == 1, "the kernel's heap has no room for this task to await a channel");
}

/// Nothing but the task rings its bell, so only the kernel can end this.
pub(super) fn sleep(bell: &WaitQueue, deadline: u64) {
    let [has_news, _] = private(AWAIT, deadline as usize, (deadline >> 32) as usize);
    if has_news == 1 {
        bell.word.set_bits(HAS_NEWS);
    }
}

/// What a failure of the calling task leads to.
pub fn after_failure() -> AfterFailure {
    AfterFailure::RestartAfresh
}
