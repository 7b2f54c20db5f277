//! One run of a task: a stack, with the registers and the scheduler's thread at its top.

use core::alloc::Layout;
use core::cell::{Cell, UnsafeCell};
use core::mem::{MaybeUninit, offset_of};
use core::ptr::{self, NonNull};

use tussock_arch::{Cpu, Processor, Registers};
use tussock_runtime::{RESERVE_BYTES, Stack, slack_bytes};
use tussock_sched::{Key, LockCell, NEVER, Priority, Thread, ThreadRef};

use super::record::{Entry, FAILED, Policy, RETURNED, Task};
use crate::context::Context;
use crate::port::SCHEDULER;
use crate::trace::{self, Recorder};
use crate::{TRACES, critical, heap, recovery, time};

/// Room above the declared stack for the frame of [`run`].
const RUN_BYTES: usize = tussock_abi::check::TASK_START_BYTES as usize;

/// The idle loop uses no stack, so it needs room only for the frame of an interrupt.
const IDLE_STACK_BYTES: usize = 48;

#[repr(C, align(16))]
pub(crate) struct Instance {
    registers: UnsafeCell<MaybeUninit<Registers>>,
    pub context: Context,
    thread: Thread,
    /// Absent for an idle task and for a process.
    task: Option<NonNull<Task>>,
    /// When [`recovery::supervise`] is to look at it.
    pub watched_until: LockCell<u64>,
    /// How often its watchdog has found it running since that time.
    pub reminders: LockCell<u8>,
    /// It is still using the task's closure: to clone it, which no other instance may do at the same
    /// time, or to take it.
    pub is_starting: Cell<bool>,
    pub restarts: Cell<u32>,
    /// The reactor that it is in, or null.
    pub reactor: Cell<*const ()>,
}

const _: () = assert!(offset_of!(Instance, context) == size_of::<Registers>());

crate::debugger::tell_debugger! {
    instance_context = offset_of!(Instance, context),
    instance_thread = offset_of!(Instance, thread),
}

impl Instance {
    /// The heap that an instance with that much stack takes, without slack.
    pub const fn footprint(stack_bytes: usize) -> usize {
        let stack = stack_bytes.saturating_add(RESERVE_BYTES + RUN_BYTES + 15) & !15;
        stack.saturating_add(size_of::<Instance>())
    }

    fn layout(task: &Task) -> Option<Layout> {
        let bytes =
            Self::footprint(task.stack_bytes).checked_add(slack_bytes().next_multiple_of(16))?;
        Layout::from_size_align(bytes, align_of::<Instance>()).ok()
    }

    /// Makes the task's live instance. The caller adds it to the scheduler.
    #[inline(never)]
    pub fn create(key: &Key, task: &Task) -> Option<ThreadRef> {
        let stack = Stack::new(task.stack_bytes, task.growth_bytes, TRACES);
        let thread = Thread::new(task.priority.get(key), task.affinity);
        let recorder = Recorder::new(task.meter()).of_run(task.history.restarts.get(key));
        let thread =
            Self::place(key, Self::layout(task)?, stack, thread, recorder, Some(task.into()))?;
        let instance = Instance::of(thread);
        // SAFETY: the stack and the registers are new.
        unsafe { Processor::prepare(&mut *instance.registers(), instance.stack_top(), run) };
        instance.is_starting.set(task.policy == Policy::Once);
        task.references.set(key, task.references.get(key) + 1);
        task.live.set(key, Some(thread));
        Some(thread)
    }

    pub fn idle(key: &Key, core: usize) -> Option<ThreadRef> {
        let layout = Layout::from_size_align(
            IDLE_STACK_BYTES + size_of::<Instance>(),
            align_of::<Instance>(),
        )
        .ok()?;
        let thread = Thread::new(Priority::BACKGROUND, 1 << core);
        Self::place(
            key,
            layout,
            Stack::new(0, 0, false),
            thread,
            Recorder::new(trace::idle_meter(key)),
            None,
        )
    }

    /// The part of a process that the scheduler and the switch know.
    #[cfg(feature = "loader")]
    #[inline(always)]
    pub fn of_process(stack: Stack, thread: Thread, recorder: Recorder) -> Self {
        let mut instance = Self::new(stack, thread, recorder, None);
        instance.context.is_process = true;
        instance
    }

    #[inline(always)]
    fn new(stack: Stack, thread: Thread, recorder: Recorder, task: Option<NonNull<Task>>) -> Self {
        Instance {
            registers: UnsafeCell::new(MaybeUninit::uninit()),
            context: Context::new(stack, false, recorder),
            thread,
            task,
            watched_until: LockCell::new(NEVER),
            reminders: LockCell::new(0),
            is_starting: Cell::new(false),
            restarts: Cell::new(0),
            reactor: Cell::new(ptr::null()),
        }
    }

    #[inline(always)]
    fn place(
        key: &Key,
        layout: Layout,
        stack: Stack,
        thread: Thread,
        recorder: Recorder,
        task: Option<NonNull<Task>>,
    ) -> Option<ThreadRef> {
        let memory = heap::allocate(key, layout)?;
        // SAFETY: the instance is at the end of the new memory, and stays there until it exits.
        unsafe {
            let instance = memory.add(layout.size() - size_of::<Instance>()).cast::<Instance>();
            instance.write(Instance::new(stack, thread, recorder, task));
            Some(ThreadRef::new(instance.byte_add(offset_of!(Instance, thread)).cast()))
        }
    }

    /// The reference is good for as long as the `ThreadRef` is.
    #[inline(always)]
    pub fn of(thread: ThreadRef) -> &'static Instance {
        // SAFETY: every thread is in an instance.
        unsafe { thread.pointer().byte_sub(offset_of!(Instance, thread)).cast().as_ref() }
    }

    #[inline(always)]
    pub fn context_pointer(thread: ThreadRef) -> *const () {
        ptr::from_ref(Self::of(thread)).wrapping_byte_add(offset_of!(Instance, context)).cast()
    }

    /// The caller's instance, unless it is a handler.
    #[inline(always)]
    pub fn current() -> Option<&'static Instance> {
        let context = Processor::context().cast::<Context>();
        // SAFETY: a context that is not a handler's is in an instance.
        unsafe {
            (!(*context).is_handler)
                .then(|| &*context.byte_sub(offset_of!(Instance, context)).cast())
        }
    }

    /// What a mutex knows its holder by.
    #[inline(always)]
    pub fn identity(&self) -> usize {
        ptr::from_ref(&self.thread).addr()
    }

    /// The task on the calling core, for the fatal path.
    pub fn running_unlocked() -> Option<&'static Context> {
        // SAFETY: only this core changes which thread it runs, and it is not doing so.
        unsafe { SCHEDULER.running_unlocked() }.map(|thread| &Instance::of(thread).context)
    }

    pub fn thread(&self) -> ThreadRef {
        // SAFETY: the instance has not exited.
        unsafe { ThreadRef::new(NonNull::from(self).byte_add(offset_of!(Instance, thread)).cast()) }
    }

    /// Not for an idle task or a process.
    pub fn task(&self) -> &Task {
        // SAFETY: an instance holds a reference to its task.
        unsafe { self.task.unwrap_unchecked().as_ref() }
    }

    pub fn is_single_threaded(&self) -> bool {
        self.task.is_some() && self.task().is_single_threaded
    }

    pub fn registers(&self) -> *mut Registers {
        self.registers.get().cast()
    }

    pub fn stack_top(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    /// Whether a successor has taken over from it.
    pub fn is_old(&self, key: &Key) -> bool {
        self.task().live.get(key) != Some(self.thread())
    }

    /// Calls one of the task's entries on its stack, and says whether that ended without a failure.
    #[inline(never)]
    fn call(&self, entry: Entry, only_drops: bool) -> bool {
        let top = tussock_runtime::stack_pointer().max(self.stack_top() - RUN_BYTES);
        let (stack, task) = (&self.context.stack, ptr::from_ref(self.task()).cast());
        // SAFETY: the instance's memory has the stack below `top`, and an entry takes its task.
        unsafe {
            let succeeded = if only_drops {
                stack.clean_up(top, entry, task);
                true
            } else {
                stack.run::<true>(top, entry, task)
            };
            tussock_runtime::set_limit(0);
            critical::abandon();
            succeeded
        }
    }

    /// Waits out the back-off, and gives the count of restarts that this run starts with.
    fn begin(&self) -> u32 {
        let task = self.task();
        let kernel = SCHEDULER.lock();
        let (starts_at, restarts) =
            (task.history.starts_at.get(&kernel.key), task.history.restarts.get(&kernel.key));
        self.watched_until.set(&kernel.key, NEVER);
        kernel.unlock();
        crate::clock::pause_until(starts_at);
        if recovery::HAS_WATCHDOGS.load() != 0 {
            super::check_in();
        }
        self.restarts.set(restarts);
        if restarts != 0 {
            trace::restarted(&self.context, restarts);
        }
        restarts
    }

    /// After a failure, says whether this instance is the one to start the task again.
    fn goes_again(&self, restarts_before: u32) -> bool {
        let kernel = SCHEDULER.lock();
        let (key, task) = (&kernel.key, self.task());
        let again = task.policy != Policy::Once && !self.is_old(key);
        // A task that returns with an overflow pending has not unwound, so that is not counted yet.
        if again && task.history.restarts.get(key) == restarts_before {
            task.history.note_failure(key, time::ticks());
        }
        kernel.unlock();
        again
    }

    fn end(&self, succeeded: bool) -> ! {
        let task = self.task();
        let kernel = SCHEDULER.lock();
        let is_live = !self.is_old(&kernel.key);
        self.watched_until.set(&kernel.key, NEVER);
        kernel.unlock();
        // A task that runs once has taken its closure, unless it overflowed at its very first call.
        let has_closure = is_live && (task.policy != Policy::Once || self.is_starting.get());
        if let Some(discard) = task.discard.filter(|_| has_closure) {
            self.call(discard, true);
        }

        let mut kernel = SCHEDULER.lock();
        if is_live {
            task.live.set(&kernel.key, None);
            task.state.word.store(if succeeded { RETURNED } else { FAILED });
            kernel.poll(&task.state, usize::MAX);
            trace::exited(&kernel.key, &self.context);
        } else {
            task.has_old_instance.set(&kernel.key, false);
        }
        // SAFETY: the lock stays held until the switch has left this stack, so nothing reuses it before.
        unsafe {
            let layout = Self::layout(task).unwrap_unchecked();
            let memory = NonNull::from(self).add(1).byte_sub(layout.size());
            Task::release(task.into(), &kernel.key);
            heap::free_late(memory.cast(), layout);
            kernel.exit();
            core::hint::unreachable_unchecked()
        }
    }
}

/// The bottom of every task's stack. The stack is empty here, so the reserve and the slack are its own.
#[unsafe(link_section = ".tussock.slack")]
unsafe extern "C" fn run() -> ! {
    // SAFETY: only an instance starts here.
    let instance = unsafe { Instance::current().unwrap_unchecked() };
    loop {
        let restarts = instance.begin();
        let succeeded = instance.call(instance.task().run, false);
        if succeeded || !instance.goes_again(restarts) {
            instance.end(succeeded);
        }
    }
}
