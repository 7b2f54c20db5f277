//! Joins the scheduler to the processor and the chip.

use tussock_arch::{Cpu, Processor};
use tussock_boards::{CORES, Hardware, TICK_HZ};
use tussock_chips::Chip;
use tussock_sched::{Key, Locked, Port, Scheduler, ThreadRef};

use crate::context::Context;
use crate::task::Instance;
use crate::{recovery, time, trace};

pub(crate) struct Machine;

pub(crate) type Kernel<'a> = Locked<'a, Machine>;

pub(crate) static SCHEDULER: Scheduler<Machine> = Scheduler::new(Machine);

impl Port for Machine {
    const CORES: usize = CORES;
    const SLICE_TICKS: u64 = TICK_HZ as u64 / 100;

    #[inline(always)]
    fn core(&self) -> usize {
        core()
    }

    #[inline(always)]
    fn is_thread(&self) -> bool {
        !Context::current().is_handler
    }

    #[inline(always)]
    fn request_switch(&self) {
        Processor::request_switch();
    }

    #[inline(always)]
    fn ring(&self, core: usize) {
        Hardware::ring(core);
    }

    #[inline(always)]
    fn switch_now(&self) {
        // SAFETY: the scheduler calls this for a task that holds the lock.
        unsafe { Processor::switch_now() }
    }

    #[inline(always)]
    fn relax(&self, wake_me: impl FnOnce(usize) -> bool) {
        Processor::relax(|| wake_me(core()));
    }

    #[inline(always)]
    fn now(&self) -> u64 {
        time::ticks()
    }

    fn set_alarm(&self, deadline: u64) {
        time::set_alarm(deadline);
    }

    #[inline(always)]
    fn woke(&self, key: &Key, thread: ThreadRef, deadline: Option<u64>) {
        Instance::of(thread).context.recorder.woke(key, deadline);
    }

    #[inline(always)]
    fn switched(&self, key: &Key, core: usize, from: ThreadRef, to: ThreadRef) {
        trace::switched(
            key,
            core,
            &Instance::of(from).context.recorder,
            &Instance::of(to).context.recorder,
        );
    }
}

#[inline(always)]
pub(crate) fn core() -> usize {
    if CORES == 1 { 0 } else { Hardware::core() }
}

#[inline(always)]
fn resume(thread: ThreadRef) -> *const () {
    let context = Instance::context_pointer(thread);
    // SAFETY: the port resumes this context next.
    unsafe { Processor::set_context(context) };
    context
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
extern "C" fn __tussock_preempt() -> *const () {
    let on_alarm = |kernel: &mut Kernel, now| {
        recovery::supervise(kernel, now);
        trace::summarise(kernel, now);
    };
    SCHEDULER.preempt(on_alarm).map_or_else(Processor::context, resume)
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_finish_blocking() -> *const () {
    // SAFETY: the port calls this for `switch_now`.
    resume(unsafe { SCHEDULER.finish_blocking() })
}

crate::driver_interrupt!(ALARM, {
    Hardware::acknowledge_alarm();
    SCHEDULER.alarm_rang();
});

#[cfg(feature = "dual-core")]
crate::driver_interrupt!(DOORBELL, {
    Hardware::acknowledge_ring();
    crate::handler::raise_forwarded();
    Processor::request_switch();
});
