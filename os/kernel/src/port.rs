//! Joins the scheduler to the processor and the chip.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use tussock_arch::{Cpu, Processor};
use tussock_boards::{CORES, Hardware, TICK_HZ};
use tussock_chips::Chip;
use tussock_sched::{Key, Locked, Port, Scheduler, ThreadRef};

use crate::context::Context;
#[cfg(feature = "loader")]
use crate::process;
use crate::sync::{Refusal, Waited};
use crate::task::Instance;
use crate::{clock, recovery, sleep, trace};

pub(crate) struct Machine;

pub(crate) type Kernel<'a> = Locked<'a, Machine>;

pub(crate) static SCHEDULER: Scheduler<Machine> = Scheduler::new(Machine);

static HAS_STAND_INS: AtomicBool = AtomicBool::new(false);

/// It comes before the first stand-in is posted.
#[inline(always)]
pub(crate) fn allow_stand_ins() {
    HAS_STAND_INS.store(true, Relaxed);
}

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
        clock::ticks()
    }

    fn set_alarm(&self, deadline: u64) {
        clock::set_alarm(deadline);
    }

    #[inline(always)]
    fn has_stand_ins(&self) -> bool {
        HAS_STAND_INS.load(Relaxed)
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
        #[cfg(feature = "loader")]
        process::switched(key, from, to);
    }
}

#[inline(always)]
pub(crate) fn core() -> usize {
    if CORES == 1 { 0 } else { Hardware::core() }
}

/// The linker stage refuses a handler that waits, but it cannot follow a call through a pointer.
#[inline(always)]
pub(crate) fn may_wait() -> Waited<()> {
    match () {
        () if Processor::in_handler() => Err(Refusal::InHandler),
        () if Processor::interrupts_masked() => Err(Refusal::InCriticalSection),
        () => Ok(()),
    }
}

/// What a mutex knows the caller by, unless that is a handler.
#[inline(always)]
pub(crate) fn holder() -> Option<usize> {
    Instance::current().map(Instance::identity)
}

#[inline(always)]
pub(crate) fn heap_memory() -> *mut [u8] {
    unsafe extern "C" {
        static mut __tussock_heap_start: u8;
        static mut __tussock_heap_end: u8;
    }
    let (start, end) = (&raw mut __tussock_heap_start, &raw mut __tussock_heap_end);
    core::ptr::slice_from_raw_parts_mut(start, end.addr() - start.addr())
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
    #[cfg(feature = "loader")]
    // SAFETY: this is the switch.
    if let Some(next) = unsafe { process::stop_if_condemned() } {
        // Whatever this was asked for is still to be done.
        Processor::request_switch();
        return resume(next);
    }
    let on_alarm = |kernel: &mut Kernel, now| {
        #[cfg(feature = "loader")]
        {
            process::check_budgets(kernel, now);
            crate::loader::watch(kernel, now);
        }
        #[cfg(feature = "handlers")]
        crate::bpf::dispatch::watch(kernel, now);
        recovery::supervise(kernel, now);
        trace::summarise(kernel, now);
        sleep::watch(kernel, now);
    };
    SCHEDULER.preempt(on_alarm).map_or_else(Processor::context, resume)
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn __tussock_finish_blocking() -> *const () {
    #[cfg(feature = "loader")]
    if let Some(process) = process::Isolated::current() {
        // SAFETY: a process gets here only by a system call.
        return unsafe { process.serve_call() }.map_or_else(|| process.context_pointer(), resume);
    }
    // SAFETY: the port calls this for `switch_now`.
    resume(unsafe { SCHEDULER.finish_blocking() })
}

driver_interrupt!(ALARM, {
    Hardware::acknowledge_alarm();
    #[cfg(feature = "handlers")]
    // SAFETY: this is that interrupt.
    unsafe {
        crate::bpf::dispatch::on_alarm()
    };
    SCHEDULER.alarm_rang();
});

#[cfg(feature = "dual-core")]
driver_interrupt!(DOORBELL, {
    Hardware::acknowledge_ring();
    crate::handler::raise_forwarded();
    Processor::request_switch();
});
