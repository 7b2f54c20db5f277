//! Stops a process that has failed, says why, and starts it again.

use tussock_arch::{Cpu, Exception, Isolation, Processor};
use tussock_process::Misuse;
use tussock_runtime::Backtrace;
use tussock_sched::{NEVER, Priority, ThreadRef};
use tussock_wire::trace::payload::{Activity, Cause, Outcome};

use super::Isolated;
use crate::port::SCHEDULER;
use crate::time::millis;
use crate::trace::{self, Failure, Text};
use crate::{clock, fatal, loader};

/// The bits of a verdict.
const REFUSED: usize = 1;
pub(super) const OVER_BUDGET: usize = 2;

/// A process on trial that has failed waits this long, in which the loader takes it away.
const REPRIEVE: u64 = millis(500);

/// A stack pointer that is this far below the stack, or less, has overflowed and is not corrupt.
const OVERSHOOT_BYTES: usize = 4096;

/// The processor has refused something to the task that it was running. If that is a process, the switch
/// handler deals with it.
#[unsafe(no_mangle)]
#[allow(improper_ctypes_definitions)]
extern "C" fn __tussock_process_exception(exception: &Exception) -> bool {
    let Some(process) = fatal::interrupted_context(exception).and_then(Isolated::from_context)
    else {
        return false;
    };
    // SAFETY: it is the context that was running, which a bus fault may have overwritten.
    unsafe { Processor::set_context(process.context_pointer()) };
    if process.verdict.set_bits(REFUSED) & REFUSED == 0 {
        process.exception.set(Some(*exception));
    }
    true
}

/// If the running task is a process that must stop, stops it and gives the thread to run.
///
/// # Safety
/// The caller is the switch handler.
#[inline(always)]
pub(crate) unsafe fn stop_if_condemned() -> Option<ThreadRef> {
    let process = Isolated::current().filter(|process| process.verdict.load() != 0)?;
    // SAFETY: the caller's promise.
    Some(unsafe { process.carry_out_verdict() })
}

impl Isolated {
    #[cold]
    #[inline(never)]
    unsafe fn carry_out_verdict(&self) -> ThreadRef {
        // SAFETY: the switch handler has saved it.
        let stack_pointer = Processor::stack_pointer(unsafe { &*self.instance.registers() });
        let (bottom, mut text) = (self.ram().start, Text::new());
        let is_below = |address: usize| {
            (bottom.saturating_sub(OVERSHOOT_BYTES)..bottom + 256).contains(&address)
        };
        let (cause, place) = match self.exception.take() {
            Some(exception) => {
                let place = [exception.address, exception.return_address];
                if is_below(stack_pointer) && exception.target.is_none_or(is_below) {
                    (Cause::StackOverflow, place)
                } else {
                    text.describe(&exception);
                    (Cause::Memory, place)
                }
            }
            None => {
                text.push("it used more of the processor than its `budget`");
                // SAFETY: the same.
                (Cause::Budget, unsafe { self.place() })
            }
        };
        self.report(cause, text.bytes(), place);
        // SAFETY: the caller's promise.
        unsafe { self.restart(cause == Cause::Budget) }
    }

    /// # Safety
    /// The caller is the switch, and has saved it.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn stop_for(&self, misuse: Misuse) -> ThreadRef {
        // SAFETY: the caller's promise.
        unsafe {
            let [behind_call, return_address] = self.place();
            self.report(
                Cause::Memory,
                misuse.message().as_bytes(),
                [behind_call.saturating_sub(2), return_address],
            );
            self.restart(false)
        }
    }

    unsafe fn place(&self) -> [usize; 2] {
        // SAFETY: the caller is the switch.
        unsafe {
            Processor::place(&*self.instance.registers(), (*self.process.get()).memory.reachable())
        }
    }

    #[inline(always)]
    fn report(&self, cause: Cause, message: &[u8], [address, return_address]: [usize; 2]) {
        // After a wild jump, the caller is the one to look at.
        let address = if self.image().contains(&address) {
            address
        } else {
            (return_address & !1).saturating_sub(2)
        };
        let context = &self.instance.context;
        let failure = Failure {
            stack_bytes: context.stack.capacity(),
            ..Failure::new(cause, message, Backtrace::only(address))
        };
        trace::fault(context, &failure, Outcome::Restart);
        self.note_failure();
    }

    pub(super) fn note_failure(&self) {
        self.instance.context.recorder.failed();
        self.has_failed.store(1);
        if self.is_on_trial.load() != 0 {
            loader::wake();
        }
    }

    /// Gives the thread to run.
    ///
    /// # Safety
    /// The caller is the switch, and has saved it.
    #[inline(never)]
    pub(super) unsafe fn restart(&self, has_spent_budget: bool) -> ThreadRef {
        // SAFETY: the caller's promise.
        unsafe { self.let_go() };
        let mut kernel = SCHEDULER.lock();
        let (key, now) = (&kernel.key, clock::ticks());
        self.history.note_failure(key, now);
        let mut starts_at = self.history.starts_at.get(key);
        if has_spent_budget {
            starts_at = starts_at.max(self.budget.window_ends.get(key));
        }
        if self.is_on_trial.load() != 0 && self.has_failed.load() != 0 {
            starts_at = starts_at.max(now + REPRIEVE);
        }
        self.history.starts_at.set(key, starts_at);
        self.verdict.store(0);
        self.exception.set(None);
        self.reports.set(0);
        // SAFETY: the caller's promise.
        unsafe { self.rewind(self.history.restarts.get(key)) };
        self.budget.stop(key);
        self.budget.start(key);
        self.has_restarted.set(key, true);
        self.needs_care.set(key, true);
        kernel.set_priority(self.instance.thread(), Priority::new(self.ceiling));
        // SAFETY: the caller's promise.
        unsafe { if starts_at <= now { kernel.pass_turn() } else { kernel.park(None, starts_at) } }
    }

    /// Gives the thread to run.
    ///
    /// # Safety
    /// The caller is the switch, and has saved it.
    #[inline(never)]
    pub(super) unsafe fn end(&self) -> ThreadRef {
        // SAFETY: the caller's promise.
        unsafe { self.let_go() };
        let kernel = SCHEDULER.lock();
        self.activity.store(Activity::Ended as usize);
        trace::loading::ended(&kernel.key, self.meter());
        // SAFETY: the caller's promise.
        unsafe { kernel.park(None, NEVER) }
    }
}
