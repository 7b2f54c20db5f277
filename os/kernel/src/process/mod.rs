//! Processes: loaded tasks that run unprivileged, on the same run queue as the rest.
//!
//! A process has no stack in the kernel. Its calls run in the switch, on the handlers' stack, and its
//! state is touched only there, on the core that it is running on, or by the loader while it is not in
//! the scheduler.

mod budget;
mod calls;
mod failure;

use core::cell::{Cell, UnsafeCell};
use core::mem::{MaybeUninit, offset_of};
use core::ops::Range;
use core::ptr::{self, NonNull};

use tussock_abi::call::START_BYTES;
use tussock_abi::tbf::Tbf;
use tussock_arch::{Cpu, Exception, Isolation, Permission, Processor};
use tussock_process::{Memory, Plan, Rights};
pub use tussock_process::{Next, Process};
use tussock_runtime::Stack;
use tussock_sched::{Key, LockCell, Priority, Thread, ThreadRef, Word};
use tussock_update::Task;
use tussock_wire::package::{Access, Fields, Hash, Kind, MAX_PORTS};
use tussock_wire::trace::payload::Activity;

use self::budget::Budget;
pub(crate) use self::budget::check_budgets;
pub use self::calls::{announce_news, caller_number};
pub(crate) use self::failure::stop_if_condemned;
use crate::context::Context;
use crate::loader::LAYOUT;
use crate::port::SCHEDULER;
use crate::recovery::History;
use crate::registry::{self, Shared};
use crate::task::{ALL_CORES, Instance};
use crate::trace::{self, Meter, Recorder};
use crate::{clock, heap};

/// The RAM that one of Tock's apps has until it moves its break: enough for the frame of an interrupt.
const TOCK_FIRST_BYTES: usize = 128;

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
    /// Whether the switch to it has more to do than protect its memory.
    needs_care: LockCell<bool>,
    has_restarted: LockCell<bool>,
    /// Not zero once the kernel has decided to stop it. See `failure`.
    verdict: Word,
    exception: Cell<Option<Exception>>,
    /// How many failures this run has reported by itself.
    reports: Cell<u8>,
    budget: Budget,
    history: History,
    /// The highest priority that it may have.
    ceiling: u8,
    kind: Kind,
    entry: usize,
    stack_top: usize,
    /// An [`Activity`].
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

impl Isolated {
    /// One that is not yet in the scheduler, and has not touched its RAM.
    ///
    /// # Safety
    /// The caller is the loader, and the task's flash stays as it is until [`Self::destroy`].
    #[inline(never)]
    pub unsafe fn create(task: &Task<'static>) -> Option<NonNull<Isolated>> {
        let (header, image) = (task.package.header, task.package.image().as_ptr_range());
        let (fields, image) = (header.fields, image.start.addr()..image.end.addr());
        let kind = Kind::from_code(fields.kind)?;
        let tbf =
            (kind == Kind::Tock).then(|| Tbf::parse(task.package.image())).transpose().ok()?;
        let ram = task.ram.start as usize..task.ram.end as usize;
        let (stack_top, first_break) = match kind {
            Kind::Tock => (ram.start + TOCK_FIRST_BYTES, ram.start + TOCK_FIRST_BYTES),
            _ => (
                ram.start + (fields.statics_offset as usize).max(TOCK_FIRST_BYTES),
                ram.start + fields.ram_bytes as usize,
            ),
        };
        let (entry, program) = tbf.map_or((fields.entry, 0), |tbf| (tbf.entry, tbf.program));
        let granule = LAYOUT.granule_of(fields.ram_bytes) as usize;
        let plan = Plan {
            program: image.start + program as usize,
            flash: image.clone(),
            ram,
            granule,
            first_break,
        };
        let Fields { leds, buttons, pins, .. } = fields;
        let rights = Rights {
            leds,
            buttons,
            pins,
            console_input: fields.rights & Fields::CONSOLE_INPUT != 0,
        };
        let priority = Priority::new(fields.priority as u8);

        let this =
            heap::try_allocate(size_of::<Isolated>(), align_of::<Isolated>())?.cast::<Isolated>();
        // SAFETY: the memory is new. The installer has given the task this RAM, whole granules and then its grants.
        unsafe {
            let meter = this.byte_add(offset_of!(Isolated, meter)).cast::<Meter>().as_ptr();
            let stack = Stack::new(fields.stack_bytes as usize, 0, true);
            this.write(Isolated {
                instance: Instance::of_process(
                    stack,
                    Thread::new(priority, ALL_CORES),
                    Recorder::new(meter),
                ),
                process: UnsafeCell::new(Process::new(Memory::new(plan), rights, tbf)),
                regions: UnsafeCell::new(Processor::CLOSED),
                ports: [None; _],
                sends: 0,
                receives: 0,
                needs_care: LockCell::new(fields.budget < 100),
                has_restarted: LockCell::new(false),
                verdict: Word::new(0),
                exception: Cell::new(None),
                reports: Cell::new(0),
                budget: Budget::new(fields.budget),
                history: History::new(clock::ticks()),
                ceiling: priority.level(),
                kind,
                entry: image.start + entry as usize,
                stack_top,
                activity: Word::new(if task.is_stopped {
                    Activity::Stopped
                } else {
                    Activity::Running
                } as usize),
                is_on_trial: Word::new(0),
                has_failed: Word::new(0),
                package: task.flash.start as usize,
                flash_bytes: task.flash.bytes(),
                name: header.name,
                hash: task.hash,
                build_id: header.build_id,
                meter: MaybeUninit::uninit(),
            });
            let name = str::from_utf8(header.name).unwrap_or("task");
            Meter::write_for_task(meter, name, priority, fields.stack_bytes as usize);
            if (*this.as_ptr()).connect(task).is_none() {
                Self::destroy(this);
                return None;
            }
        }
        Some(this)
    }

    unsafe fn connect(&mut self, task: &Task) -> Option<()> {
        let (regions, mut slot) = (self.regions.get_mut(), 2);
        let granule = LAYOUT.flash_for(task.package.bytes().len() as u32).0 as usize;
        Processor::open(
            regions,
            0,
            self.package..task.flash.end as usize,
            granule,
            Permission::Code,
        );
        for ((index, port), place) in task.package.ports().enumerate().zip(&mut self.ports) {
            // SAFETY: the caller is the loader.
            let shared = unsafe { place.insert(registry::open(&port)?).as_ref() };
            let permission = match Access::from_code(port.access)? {
                Access::Send => {
                    self.sends |= 1 << index;
                    continue;
                }
                Access::Receive => {
                    self.receives |= 1 << index;
                    continue;
                }
                Access::Read => Permission::Read,
                Access::Write => Permission::Write,
            };
            let (start, bytes) =
                (shared.memory.as_ptr().expose_provenance(), registry::layout(&port).size());
            Processor::open(
                regions,
                slot,
                start..start + bytes,
                LAYOUT.granule_of(bytes as u32) as usize,
                permission,
            );
            slot += 1;
        }
        Some(())
    }

    /// # Safety
    /// The caller is the loader, and the process is not in the scheduler.
    pub unsafe fn destroy(this: NonNull<Isolated>) {
        // SAFETY: the caller's promise.
        unsafe {
            this.as_ref().ports.iter().flatten().for_each(|&shared| registry::close(shared));
            heap::free(this.cast(), size_of::<Isolated>(), align_of::<Isolated>());
        }
    }

    /// Wipes its RAM of whoever had it before, and lets it run.
    ///
    /// # Safety
    /// It has not been started, and no other process that has that RAM is in the scheduler.
    #[inline(never)]
    pub unsafe fn start(&self, serial: u16) {
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        unsafe fn admit(this: &Isolated, serial: u16) {
            let mut kernel = SCHEDULER.lock();
            // SAFETY: it stays in place until `stop`.
            unsafe { trace::enrol(&kernel.key, this.meter(), serial) };
            if this.activity.load() == Activity::Running as usize {
                kernel.add(this.instance.thread());
            } else {
                kernel.add_stopped(this.instance.thread());
            }
            kernel.unlock();
        }
        // SAFETY: the caller's promise.
        unsafe {
            let ram = self.ram();
            ptr::with_exposed_provenance_mut::<u8>(ram.start).write_bytes(0, ram.len());
            self.rewind(0);
            admit(self, serial);
        }
    }

    /// Takes it out of the scheduler, wherever it has got to. The caller is at the highest priority.
    pub fn stop(&self) {
        #[inline(never)]
        #[unsafe(link_section = ".tussock.blocking")]
        fn evict(this: &Isolated) -> Result<(), usize> {
            let mut kernel = SCHEDULER.lock();
            let evicted = kernel.evict(this.instance.thread());
            if evicted.is_ok() {
                trace::withdraw(&kernel.key, this.meter());
            }
            kernel.unlock();
            evicted
        }
        while let Err(core) = evict(self) {
            crate::task::set_affinity(1 << core);
        }
        crate::task::set_affinity(ALL_CORES);
    }

    /// Has it begin again from its first instruction, with no grant and its first break.
    ///
    /// # Safety
    /// The caller may touch its state.
    unsafe fn rewind(&self, restarts: u32) {
        // SAFETY: the caller's promise. The top of its stack is in its RAM, above room for a frame.
        unsafe {
            let process = &mut *self.process.get();
            process.start_afresh();
            let Plan { program, ram, first_break, .. } = process.memory.plan();
            let arguments = match self.kind {
                Kind::Tock => [*program, ram.start, ram.len(), *first_break],
                _ => [
                    self.instance.context.stack.capacity(),
                    restarts as usize,
                    self.stack_top,
                    *first_break,
                ],
            };
            Processor::prepare_process(
                &mut *self.instance.registers(),
                self.stack_top,
                self.entry,
                arguments,
            );
            self.follow_break();
        }
    }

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
        let this = ptr::from_ref(context).wrapping_byte_sub(offset_of!(Instance, context));
        // SAFETY: a process starts with its instance.
        context.is_process.then(|| unsafe { &*this.cast() })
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
