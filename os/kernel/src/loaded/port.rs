//! A scheduler with one thread, so that `sync` is the same code as in a firmware.

use core::ptr::{self, NonNull};

use tussock_sched::{Port, Priority, Scheduler, Thread, ThreadRef, Word};

use super::clock;
use crate::sync::Waited;

pub(crate) struct Alone;

pub(crate) static SCHEDULER: Scheduler<Alone> = Scheduler::new(Alone);

static THREAD: Thread = Thread::new(Priority::BACKGROUND, 1);
static HEAP_END: Word = Word::new(0);

impl Port for Alone {
    const CORES: usize = 1;
    const SLICE_TICKS: u64 = 0;

    fn core(&self) -> usize {
        0
    }

    fn is_thread(&self) -> bool {
        true
    }

    fn request_switch(&self) {}

    fn ring(&self, _: usize) {}

    fn switch_now(&self) {
        // SAFETY: the scheduler calls this with the lock held.
        unsafe { SCHEDULER.wait_alone(|deadline| _ = clock::block_until(deadline)) }
    }

    fn relax(&self, _: impl FnOnce(usize) -> bool) {}

    fn now(&self) -> u64 {
        0
    }

    fn set_alarm(&self, _: u64) {}
}

#[inline(always)]
pub(super) fn start(heap_end: usize) {
    HEAP_END.store(heap_end);
    let mut kernel = SCHEDULER.lock();
    // SAFETY: it is a static.
    kernel.add_core(0, unsafe { ThreadRef::new(NonNull::from(&THREAD)) });
    kernel.unlock();
}

#[inline(always)]
pub(crate) fn may_wait() -> Waited<()> {
    Ok(())
}

#[inline(always)]
pub(crate) fn holder() -> Option<usize> {
    Some((&raw const THREAD).addr())
}

/// All from the statics up to the break.
#[inline(always)]
pub(crate) fn heap_memory() -> *mut [u8] {
    unsafe extern "C" {
        static mut __tussock_bss_end: u8;
    }
    let start = &raw mut __tussock_bss_end;
    ptr::slice_from_raw_parts_mut(start, HEAP_END.load().saturating_sub(start.addr()))
}

/// With one thread and no handlers, every section is a critical one.
#[unsafe(no_mangle)]
extern "C" fn __tussock_critical_section() -> usize {
    0
}
