//! Processes: loaded tasks that run unprivileged, on the same run queue as the rest.
//!
//! A process has no stack in the kernel. Its calls run in the switch, on the handlers' stack, and its
//! state is touched only there, on the core that it is running on, or by the loader while it is not in
//! the scheduler.

mod budget;
mod calls;
mod failure;
#[cfg(feature = "handlers")]
mod handler;
mod life;
pub mod news;
mod setting;
mod store;
mod transfer;
mod watches;

use core::cell::{Cell, UnsafeCell};
use core::mem::{MaybeUninit, offset_of};
use core::ops::Range;
use core::ptr::{self, NonNull};

use tussock_abi::call::START_BYTES;

use tussock_arch::{Cpu, Exception, Isolation, Permission, Processor};
use tussock_process::Plan;
pub use tussock_process::{Next, Process};

use tussock_sched::{Key, LockCell, ThreadRef, WaitQueue, Word};

use tussock_wire::package::{Hash, Kind, MAX_PORTS};

use self::budget::Budget;
pub(crate) use self::budget::check_budgets;
pub use self::calls::caller_number;
pub(crate) use self::failure::stop_if_condemned;
use crate::context::Context;

use crate::recovery::History;
use crate::registry::Shared;
use crate::task::Instance;
use crate::trace::{self, Meter};

/// A process. The loader makes it and frees it.
#[repr(C)]
pub(crate) struct Isolated {
    instance: Instance,
    process: UnsafeCell<Process>,
    regions: UnsafeCell<<Processor as Isolation>::Regions>,
    ports: [Option<NonNull<Shared>>; MAX_PORTS],
    /// The ports on which it sends, and those on which it receives, a bit each.
    sends: u16,
    receives: u16,
    store: store::Share,
    /// While it waits on a channel: where it wants a value, or 0 if it waits to send.
    inbox: LockCell<usize>,
    news: &'static WaitQueue,
    watches: watches::Watches,
    /// Whether the switch to it has more to do than protect its memory.
    needs_care: LockCell<bool>,
    has_restarted: LockCell<bool>,
    /// Not zero once the kernel has decided to stop it. See `failure`.
    verdict: Word,
    exception: Cell<Option<Exception>>,
    /// How many failures this run has reported by itself.
    reports: Cell<u8>,
    budget: Budget,
    #[cfg(feature = "handlers")]
    rooms: handler::Rooms,
    history: History,
    /// The highest priority that it may have.
    ceiling: u8,
    kind: Kind,
    entry: usize,
    stack_top: usize,
    /// An `Activity` of the trace.
    pub activity: Word,
    /// Whether its failure ends a trial, and whether it has had one.
    pub is_on_trial: Word,
    pub has_failed: Word,
    /// The start of its package, which no other has while it exists.
    pub package: usize,
    pub flash_bytes: u32,
    pub name: &'static [u8],
    pub hash: &'static Hash,
    pub build_id: &'static [u8],
    meter: MaybeUninit<Meter>,
}

crate::debugger::tell_debugger! {
    context_is_process = offset_of!(Context, is_process),
    process_entry = offset_of!(Isolated, entry),
    process_stack_top = offset_of!(Isolated, stack_top),
    process_activity = offset_of!(Isolated, activity),
    process_build_id = offset_of!(Isolated, build_id),
}

impl Isolated {
    /// # Safety
    /// The caller may touch its state.
    unsafe fn follow_break(&self) {
        // SAFETY: the caller's promise.
        let (memory, regions) =
            unsafe { (&(*self.process.get()).memory, &mut *self.regions.get()) };
        let (start, bytes) = memory.reachable();
        Processor::open(regions, 1, start..start + bytes, memory.plan().granule, Permission::Write);
    }

    #[inline(always)]
    fn from_context(context: &Context) -> Option<&Isolated> {
        // SAFETY: a process starts with its instance.
        context.is_process.then(|| unsafe {
            NonNull::from(context).byte_sub(offset_of!(Instance, context)).cast().as_ref()
        })
    }

    /// The process that the caller has interrupted, if the caller is the switch or its fault.
    #[inline(always)]
    pub fn current() -> Option<&'static Isolated> {
        Self::from_context(Context::current())
    }

    #[inline(always)]
    pub fn of(thread: ThreadRef) -> Option<&'static Isolated> {
        Self::from_context(&Instance::of(thread).context)
    }

    /// # Safety
    /// It is the meter of a process.
    pub unsafe fn of_meter(meter: &Meter) -> &Isolated {
        // SAFETY: the caller's promise.
        unsafe { &*ptr::from_ref(meter).byte_sub(offset_of!(Isolated, meter)).cast() }
    }

    #[inline(always)]
    pub fn context_pointer(&self) -> *const () {
        ptr::from_ref(self).wrapping_byte_add(offset_of!(Instance, context)).cast()
    }

    pub fn meter(&self) -> &Meter {
        // SAFETY: `create` has written it.
        unsafe { self.meter.assume_init_ref() }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number that the trace knows it by, once it has started.
    pub fn component(&self) -> u8 {
        self.instance.context.recorder.origin().component()
    }

    fn plan(&self) -> &Plan {
        // SAFETY: nothing changes this part.
        unsafe { (*self.process.get()).memory.plan() }
    }

    pub fn image(&self) -> Range<usize> {
        self.plan().flash.clone()
    }

    pub fn ram(&self) -> Range<usize> {
        self.plan().ram.clone()
    }

    /// A Rust task's limit register follows its deepest call. Of the others, only the present is known.
    pub fn measure_stack(&self) {
        // SAFETY: these are only numbers. If it runs on another core, they are those of its last trap.
        let registers = unsafe { &mut *self.instance.registers() };
        let (top, low) = match self.kind {
            Kind::Rust => {
                (self.stack_top - START_BYTES as usize, *Processor::saved_limit(registers))
            }
            _ => (self.stack_top, Processor::stack_pointer(registers)),
        };
        if (self.ram().start..top).contains(&low) {
            self.instance.context.stack.note_depth(top - low);
        }
    }
}

/// The scheduler calls this under its lock, so neither can be freed meanwhile.
#[inline(always)]
pub(crate) fn switched(key: &Key, from: ThreadRef, to: ThreadRef) {
    let from = Isolated::of(from);
    if let Some(from) = from.filter(|from| from.needs_care.get(key)) {
        from.budget.stop(key);
    }
    // SAFETY: this is the switch, and it resumes `to`.
    unsafe {
        match Isolated::of(to) {
            Some(to) => {
                if to.needs_care.get(key) {
                    to.take_care(key);
                }
                Processor::confine(&*to.regions.get());
            }
            None if from.is_some() => Processor::release(),
            None => {}
        }
    }
}

impl Isolated {
    #[cold]
    #[inline(never)]
    fn take_care(&self, key: &Key) {
        if self.has_restarted.get(key) {
            self.has_restarted.set(key, false);
            trace::restarted_with(key, &self.instance.context, self.history.restarts.get(key));
        }
        self.needs_care.set(key, self.budget.start(key));
    }
}
