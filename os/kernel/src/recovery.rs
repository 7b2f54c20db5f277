//! What follows a task's failure: unwinding, restart, back-off and the watchdog.

use core::ptr::NonNull;

use tussock_arch::{Cpu, Processor};
use tussock_runtime::{Backtrace, Cause, Host, POISONED_LIMIT, Stack};
use tussock_sched::{Key, LockCell, NEVER, Priority, ThreadRef};
use tussock_wire::trace::payload::{self, Outcome};

use crate::context::Context;
use crate::fatal::fatal_reset;
use crate::port::{Kernel, SCHEDULER, core};
use crate::task::{Instance, Policy};
use crate::time::{self, millis};
use crate::trace::{self, Failure};
use crate::{TRACES, heap};

/// A task that has run this long without failing starts its next streak afresh.
pub(crate) const HEALTHY_TICKS: u64 = millis(1000);

/// The failures of a streak that are restarted without delay.
pub(crate) const RESTARTS_AT_ONCE: u32 = 3;

/// An old instance that busy tasks have kept from unwinding for this long gets its priority back.
const UNWINDING_PATIENCE: u64 = millis(20);

/// How many reminders may find a task still running after its watchdog has run out, and how often they
/// come. Time in which more urgent tasks keep it from running does not count against it.
const WATCHDOG_GRACE: u8 = 100;
const WATCHDOG_REMINDER: u64 = millis(1);

/// The wait before the restart after a streak's `failures`: from 1 ms, doubling, up to 1,024 ms.
pub(crate) fn back_off(failures: u32) -> u64 {
    failures.checked_sub(RESTARTS_AT_ONCE + 1).map_or(0, |doublings| millis(1 << doublings.min(10)))
}

/// A task's failures so far.
pub(crate) struct History {
    pub restarts: LockCell<u32>,
    /// Failures that have followed each other closely.
    streak: LockCell<u32>,
    /// When its code starts or started.
    pub starts_at: LockCell<u64>,
}

impl History {
    #[inline(always)]
    pub const fn new(starts_at: u64) -> Self {
        History {
            restarts: LockCell::new(0),
            streak: LockCell::new(0),
            starts_at: LockCell::new(starts_at),
        }
    }

    /// Counts a failure, and works out when the task may start again.
    pub fn note_failure(&self, key: &Key, now: u64) {
        let was_healthy = now.saturating_sub(self.starts_at.get(key)) >= HEALTHY_TICKS;
        let streak = if was_healthy { 1 } else { self.streak.get(key).saturating_add(1) };
        self.streak.set(key, streak);
        self.restarts.set(key, self.restarts.get(key).wrapping_add(1));
        self.starts_at.set(key, now + back_off(streak));
    }
}

struct KernelHost;

tussock_runtime::install!(KernelHost);

impl Host for KernelHost {
    const REPORTS: bool = TRACES;

    #[inline(always)]
    fn stack() -> &'static Stack {
        &Context::current().stack
    }

    fn allocate(bytes: usize) -> Option<NonNull<u8>> {
        heap::allocate_stacklet(bytes)
    }

    unsafe fn free(memory: NonNull<u8>) {
        // SAFETY: the caller's promise.
        unsafe { heap::free_stacklet(memory) }
    }

    fn is_critical() -> bool {
        Processor::interrupts_masked()
    }

    #[inline(never)]
    fn report(cause: Cause, backtrace: Backtrace) {
        let context = Context::current();
        let restarts =
            Instance::current().is_some_and(|instance| instance.task().policy != Policy::Once);
        context.recorder.failed();
        let failure = Failure::of(cause, backtrace, &context.stack);
        trace::fault(context, &failure, if restarts { Outcome::Restart } else { Outcome::End });
    }

    fn begin_unwinding() {
        Context::current().recorder.abandon_log();
        if let Some(instance) = Instance::current() {
            start_successor(instance);
        }
    }

    #[inline(never)]
    fn fatal(cause: Cause, backtrace: Backtrace) -> ! {
        let context = Context::current();
        fatal_reset(Some(context), Failure::of(cause, backtrace, &context.stack))
    }
}

/// Starts the task again at once, and leaves this instance to unwind in the background. If that cannot
/// be done, this instance starts again itself when it has unwound.
#[inline(never)]
fn start_successor(instance: &'static Instance) {
    let task = instance.task();
    let mut kernel = SCHEDULER.lock();
    let key = &kernel.key;
    let now = time::ticks();
    task.history.note_failure(key, now);
    // A second old instance would let a crash loop eat the heap.
    let is_possible = task.policy == Policy::Concurrent
        && !task.has_old_instance.get(key)
        && !instance.is_starting.get();
    if let Some(successor) = is_possible.then(|| Instance::create(key, task)).flatten() {
        task.has_old_instance.set(key, true);
        kernel.add(successor);
        kernel.set_priority(instance.thread(), Priority::BACKGROUND);
        watch(&mut kernel, instance, now + UNWINDING_PATIENCE);
    }
    kernel.unlock();
}

/// When [`supervise`] next has something to look at.
static NEXT_LOOK: LockCell<u64> = LockCell::new(0);

/// Has the instance looked at then: an old one for its priority, and a live one for its watchdog.
pub(crate) fn watch(kernel: &mut Kernel, instance: &Instance, deadline: u64) {
    instance.watched_until.set(&kernel.key, deadline);
    instance.reminders.set(&kernel.key, 0);
    look_by(kernel, deadline);
}

fn look_by(kernel: &mut Kernel, deadline: u64) {
    NEXT_LOOK.set(&kernel.key, NEXT_LOOK.get(&kernel.key).min(deadline));
    kernel.wake_by(deadline);
}

/// Runs in the switch handler at each alarm.
pub(crate) fn supervise(kernel: &mut Kernel, now: u64) {
    let next = NEXT_LOOK.get(&kernel.key);
    if now < next {
        return kernel.wake_by(next);
    }
    NEXT_LOOK.set(&kernel.key, NEVER);
    kernel.for_each_thread(|kernel, thread| {
        let instance = Instance::of(thread);
        let deadline = instance.watched_until.get(&kernel.key);
        if now < deadline {
            look_by(kernel, deadline);
        } else if instance.is_old(&kernel.key) {
            instance.watched_until.set(&kernel.key, NEVER);
            kernel.set_priority(thread, instance.task().priority.get(&kernel.key));
        } else if HAS_WATCHDOGS.load() != 0 {
            bite(kernel, thread, now);
        }
    });
}

/// Set with the first watchdog, so that a program without one carries no code for it.
pub(crate) static HAS_WATCHDOGS: tussock_sched::Word = tussock_sched::Word::new(0);

/// Fails a task whose watchdog has run out: at its wait if it waits, or else at its next call. One that
/// runs on without either cannot be unwound.
fn bite(kernel: &mut Kernel, thread: ThreadRef, now: u64) {
    let instance = Instance::of(thread);
    let running_on = (0..tussock_boards::CORES).find(|&core| kernel.running(core) == thread);
    if running_on.is_some_and(|other| other != core()) {
        // Its registers are not saved. Have its own core look next.
        NEXT_LOOK.set(&kernel.key, now);
        kernel.wake_by(now + WATCHDOG_REMINDER);
        return kernel.ring_alarm_on(running_on.unwrap_or(0));
    }
    instance.watched_until.set(&kernel.key, now + WATCHDOG_REMINDER);
    look_by(kernel, now + WATCHDOG_REMINDER);
    // SAFETY: the task is switched out, or saved by this switch handler, and the lock keeps it so.
    let registers = unsafe { &mut *instance.registers() };
    let reminders = instance.reminders.get(&kernel.key) + u8::from(running_on.is_some());
    instance.reminders.set(&kernel.key, reminders);
    if reminders > WATCHDOG_GRACE {
        let message =
            b"it did not check in with its watchdog, and made no call at which to unwind it";
        // SAFETY: it has not exited.
        let backtrace = Backtrace::only(unsafe { Processor::saved_address(registers) });
        fatal_reset(
            Some(&instance.context),
            Failure::new(payload::Cause::Budget, message, backtrace),
        );
    }
    // With no limit it is in the run time, which is about to set one.
    let limit = Processor::saved_limit(registers);
    if !instance.context.stack.is_failing()
        && !kernel.abort_wait(thread)
        && *limit != 0
        && tussock_runtime::CHECKS_STACKS
    {
        instance.context.stack.condemn();
        *limit = POISONED_LIMIT;
    }
}
