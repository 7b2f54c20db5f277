//! Starting a task.

use alloc::sync::Arc;
use core::alloc::Layout;
use core::fmt;
use core::mem::{ManuallyDrop, MaybeUninit, needs_drop};
use core::ptr::NonNull;
use core::time::Duration;

use tussock_sched::{LockCell, NEVER, Priority, WaitQueue};

use super::record::{Entry, Policy, RUNNING, Task};
use super::{Instance, JoinHandle};
use crate::port::SCHEDULER;
use crate::sync::Mutex;
use crate::trace::{self, MAX_NAME_BYTES, Meter};
use crate::{heap, recovery, time};

/// The stack of a task that asks for none.
pub(crate) const DEFAULT_STACK_BYTES: usize = 2048;

/// Why a task could not be started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, defmt::Format)]
#[non_exhaustive]
pub enum SpawnError {
    /// The heap has no room for its stack.
    OutOfMemory,
    /// Its name is empty or longer than 32 bytes.
    BadName,
    /// Its affinity names none of the board's cores.
    NoSuchCore,
    /// The caller is a handler or a file in `tasks/`.
    NotAllowed,
}

impl fmt::Display for SpawnError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            SpawnError::OutOfMemory => "the heap has no room for the task's stack",
            SpawnError::BadName => "a task's name must have from 1 to 32 bytes",
            SpawnError::NoSuchCore => "the task's affinity names none of this board's cores",
            SpawnError::NotAllowed => "only the tasks of src/main.rs can spawn tasks",
        })
    }
}

impl core::error::Error for SpawnError {}

/// Describes a task and starts it.
///
/// ```ignore
/// task::Builder::new("counter").priority(2).stack(1024).spawn_restartable(count)?;
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "a builder does nothing until it spawns"]
pub struct Builder<'a> {
    name: &'a str,
    priority: u8,
    affinity: u8,
    stack: usize,
    stack_limit: usize,
    watchdog: u64,
    restarts_concurrently: bool,
    is_noted: bool,
    pub(super) is_single_threaded: bool,
    pub(super) starts_at: u64,
}

/// A task with its closure.
#[repr(C)]
struct Spawned<F> {
    task: Task,
    closure: ManuallyDrop<F>,
}

impl<'a> Builder<'a> {
    /// A task with priority 1 and 2,048 bytes of stack. The dashboard shows it under `name`.
    #[inline]
    pub const fn new(name: &'a str) -> Self {
        Builder {
            name,
            priority: 1,
            affinity: u8::MAX,
            stack: DEFAULT_STACK_BYTES,
            stack_limit: 0,
            watchdog: NEVER,
            restarts_concurrently: true,
            is_noted: true,
            is_single_threaded: false,
            starts_at: 0,
        }
    }

    /// A higher priority is more urgent. Tasks of equal priority take turns of 10 ms.
    #[inline]
    pub const fn priority(self, priority: u8) -> Self {
        Builder { priority, ..self }
    }

    /// The bytes of stack that the task may use. What the kernel needs for recovery comes on top.
    #[inline]
    pub const fn stack(self, bytes: usize) -> Self {
        Builder { stack: bytes, ..self }
    }

    /// Lets the stack grow on the heap, piece by piece, to `bytes` in all before it overflows. A call
    /// that crosses into a new piece costs an allocation.
    #[inline]
    pub const fn grow_stack_to(self, bytes: usize) -> Self {
        Builder { stack_limit: bytes, ..self }
    }

    /// The cores that may run the task: bit 0 is the first core.
    #[inline]
    pub const fn affinity(self, cores: u8) -> Self {
        Builder { affinity: cores, ..self }
    }

    /// Fails the task if it goes that long without calling [`super::check_in`].
    #[inline]
    pub const fn watchdog(self, timeout: Duration) -> Self {
        Builder { watchdog: time::to_ticks(timeout), ..self }
    }

    /// Restarts the task only when its last run has unwound, on the same stack. Otherwise the new run
    /// starts at once on a new stack, and may see shared state before the old run's drops have.
    #[inline]
    pub const fn restart_after_unwinding(self) -> Self {
        Builder { restarts_concurrently: false, ..self }
    }

    /// Leaves the task out of the build's report of stacks, for a caller that notes it where more is known.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn unnoted(self) -> Self {
        Builder { is_noted: false, ..self }
    }

    /// Starts a task that ends when it returns or fails. Either way its drops run.
    #[inline(always)]
    pub fn spawn<T: Send + 'static>(
        self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> Result<JoinHandle<T>, SpawnError> {
        let result = Arc::new(Mutex::new(None));
        let slot = result.clone();
        let task = self.spawn_once(move || {
            let value = body();
            *slot.lock() = Some(value);
        })?;
        Ok(JoinHandle::new(task, result))
    }

    #[inline(always)]
    fn spawn_once<F: FnOnce() + Send + 'static>(
        self,
        body: F,
    ) -> Result<NonNull<Task>, SpawnError> {
        unsafe extern "C-unwind" fn run<F: FnOnce()>(task: *const ()) {
            set_starting(false);
            // SAFETY: the task was made with this closure, and runs once.
            unsafe {
                ManuallyDrop::into_inner((&raw const (*task.cast::<Spawned<F>>()).closure).read())()
            }
        }
        self.note(run::<F>);
        self.start(Policy::Once, run::<F>, Some(discard::<F>), body)
    }

    /// Starts a task that ends when it returns, and starts again from a clone of `body` when it fails.
    #[inline(always)]
    pub fn spawn_restartable<F: FnOnce() -> R + Clone + Send + 'static, R>(
        self,
        body: F,
    ) -> Result<JoinHandle<()>, SpawnError> {
        unsafe extern "C-unwind" fn run<F: FnOnce() -> R + Clone, R>(task: *const ()) {
            set_starting(size_of::<F>() != 0);
            // SAFETY: the task was made with this closure, and one instance at a time looks at it.
            let body = F::clone(unsafe { &(*task.cast::<Spawned<F>>()).closure });
            set_starting(false);
            body();
        }
        let policy = if self.restarts_concurrently { Policy::Concurrent } else { Policy::Reuse };
        let discard = needs_drop::<F>().then_some(discard::<F> as Entry);
        self.note(run::<F, R>);
        self.start(policy, run::<F, R>, discard, body).map(JoinHandle::without_result)
    }

    #[inline(always)]
    fn note(&self, entry: Entry) {
        if self.is_noted {
            super::note_stack(self.name, self.stack.max(self.stack_limit), entry);
        }
    }

    #[inline(always)]
    pub(super) fn start<F>(
        self,
        policy: Policy,
        run: Entry,
        discard: Option<Entry>,
        closure: F,
    ) -> Result<NonNull<Task>, SpawnError> {
        if self.watchdog != NEVER {
            recovery::HAS_WATCHDOGS.store(1);
        }
        let code = Code {
            layout: Layout::new::<Spawned<F>>(),
            offset: core::mem::offset_of!(Spawned<F>, closure),
            policy,
            run,
            discard,
        };
        // SAFETY: the code is that of this closure, which is forgotten if the task has taken it. If the
        // entry panics, it has not.
        let task = unsafe { admit(&self, &code, (&raw const closure).cast(), size_of::<F>()) }?;
        core::mem::forget(closure);
        Ok(task)
    }
}

unsafe extern "C-unwind" fn discard<F>(task: *const ()) {
    // SAFETY: the task was made with this closure, and has ended.
    unsafe { ManuallyDrop::drop(&mut (*task.cast::<Spawned<F>>().cast_mut()).closure) }
}

#[inline(always)]
fn set_starting(value: bool) {
    if let Some(instance) = Instance::current() {
        instance.is_starting.set(value);
    }
}

struct Code {
    layout: Layout,
    /// Where the closure goes.
    offset: usize,
    policy: Policy,
    run: Entry,
    discard: Option<Entry>,
}

/// Makes the task, with a reference for the caller, and moves the closure into it.
#[inline(never)]
#[unsafe(link_section = ".tussock.blocking")]
unsafe fn admit(
    builder: &Builder,
    code: &Code,
    closure: *const u8,
    closure_bytes: usize,
) -> Result<NonNull<Task>, SpawnError> {
    if !super::may_spawn() {
        return Err(SpawnError::NotAllowed);
    }
    if !(1..=MAX_NAME_BYTES).contains(&builder.name.len()) {
        return Err(SpawnError::BadName);
    }
    if builder.affinity & super::ALL_CORES == 0 {
        return Err(SpawnError::NoSuchCore);
    }
    let task = heap::try_allocate(code.layout.size(), code.layout.align())
        .ok_or(SpawnError::OutOfMemory)?
        .cast::<Task>();
    let priority = Priority::new(builder.priority);
    // SAFETY: the memory is new and has the layout of the task with its closure. The task stays
    // enrolled until it is freed.
    unsafe {
        task.write(Task {
            layout: code.layout,
            run: code.run,
            discard: code.discard,
            policy: code.policy,
            affinity: builder.affinity,
            is_single_threaded: builder.is_single_threaded,
            stack_bytes: builder.stack,
            growth_bytes: builder.stack_limit.saturating_sub(builder.stack),
            watchdog: builder.watchdog,
            priority: LockCell::new(priority),
            state: WaitQueue::new(RUNNING),
            live: LockCell::new(None),
            has_old_instance: LockCell::new(false),
            references: LockCell::new(1),
            history: recovery::History::new(builder.starts_at.max(time::ticks())),
            meter: MaybeUninit::uninit(),
        });
        let meter = (&raw mut (*task.as_ptr()).meter).cast();
        Meter::write_for_task(
            meter,
            builder.name,
            priority,
            builder.stack.max(builder.stack_limit),
        );
        closure.copy_to_nonoverlapping(task.as_ptr().cast::<u8>().add(code.offset), closure_bytes);
        let mut kernel = SCHEDULER.lock();
        let thread = Instance::create(&kernel.key, task.as_ref());
        match thread {
            Some(thread) => {
                trace::enrol(&kernel.key, task.as_ref().meter(), 0);
                kernel.add(thread);
            }
            None => heap::free_late(task.cast(), code.layout),
        }
        kernel.unlock();
        thread.map(|_| task).ok_or(SpawnError::OutOfMemory)
    }
}
