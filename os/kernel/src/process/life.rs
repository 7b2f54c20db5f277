//! Makes, starts, stops and frees a process.

use core::cell::{Cell, UnsafeCell};
use core::mem::{MaybeUninit, offset_of};
use core::ptr::{self, NonNull};

use tussock_abi::tbf::Tbf;
use tussock_arch::{Isolation, Permission, Processor};
use tussock_process::{Memory, Plan, Process, Rights};
use tussock_runtime::Stack;
use tussock_sched::{LockCell, Priority, Thread, Word};
use tussock_update::Task;
use tussock_wire::package::{Access, Fields, Kind};
use tussock_wire::trace::payload::Activity;

use super::Isolated;
use super::budget::Budget;
use crate::loader::LAYOUT;
use crate::port::SCHEDULER;
use crate::recovery::History;
use crate::task::{ALL_CORES, Instance};
use crate::trace::{self, Meter, Recorder};
use crate::{clock, heap, registry};

/// The RAM that one of Tock's apps has until it moves its break: enough for the frame of an interrupt.
const TOCK_FIRST_BYTES: usize = 128;

impl Isolated {
    /// Memory for one.
    pub fn allocate() -> Option<NonNull<Isolated>> {
        heap::try_allocate(size_of::<Isolated>(), align_of::<Isolated>()).map(NonNull::cast)
    }

    /// # Safety
    /// It is from [`Self::allocate`], and holds no process.
    pub unsafe fn free(room: NonNull<Isolated>) {
        // SAFETY: the caller's promise.
        unsafe { heap::free(room.cast(), size_of::<Isolated>(), align_of::<Isolated>()) };
    }

    /// Makes one that is not yet in the scheduler, and has not touched its RAM.
    ///
    /// # Safety
    /// The caller is the loader, `this` is from [`Self::allocate`] and holds no process, and the task's flash
    /// stays as it is until [`Self::disconnect`].
    #[inline(never)]
    pub unsafe fn create(this: NonNull<Isolated>, seat: usize, task: &Task<'static>) -> Option<()> {
        let (header, image) = (task.package.header, task.package.image().as_ptr_range());
        let (fields, image) = (header.fields, image.start.addr()..image.end.addr());
        let kind = Kind::from_code(fields.kind)
            .filter(|kind| matches!(kind, Kind::Rust | Kind::C | Kind::Tock))?;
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
            last_break: ram.start + ((fields.ram_bytes as usize + granule - 1) & !(granule - 1)),
            ram,
            granule,
            first_break,
        };
        let Fields { leds, buttons, pins, .. } = fields;
        let rights = Rights {
            leds,
            buttons: buttons & !(u32::MAX << Fields::PERIPHERALS_SHIFT),
            selects: (buttons >> Fields::PERIPHERALS_SHIFT) as u16,
            pins: pins & !(u32::MAX << Fields::PERIPHERALS_SHIFT),
            peripherals: (pins >> Fields::PERIPHERALS_SHIFT) as u16,
            console_input: fields.rights & Fields::CONSOLE_INPUT != 0,
            network: fields.rights & Fields::NETWORK != 0,
        };
        let priority = Priority::new(fields.priority as u8);

        // SAFETY: the caller's promise. The installer has given the task this RAM, whole granules and then its grants.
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
                store: super::store::Share::new(fields.rights >> Fields::STORE_SHIFT),
                inbox: LockCell::new(0),
                news: super::news::of_seat(seat)?,
                watches: Default::default(),
                needs_care: LockCell::new(fields.budget < 100),
                has_restarted: LockCell::new(false),
                verdict: Word::new(0),
                exception: Cell::new(None),
                reports: Cell::new(0),
                budget: Budget::new(fields.budget),
                #[cfg(feature = "handlers")]
                rooms: super::handler::Rooms::new(seat, fields.budget),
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
                this.as_ref().disconnect();
                return None;
            }
        }
        Some(())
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
                Access::SendPersistent => {
                    self.store.sends |= 1 << index;
                    continue;
                }
                Access::ReceivePersistent => {
                    self.store.receives |= 1 << index;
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
        self.store.slot = slot as u8;
        Some(())
    }

    /// Leaves only its memory.
    ///
    /// # Safety
    /// The caller is the loader, and the process is not in the scheduler and is not used again.
    pub unsafe fn disconnect(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            self.drop_watches();
            self.ports.iter().flatten().for_each(|&shared| registry::close(shared));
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
        // SAFETY: it has left the scheduler.
        unsafe { self.let_go() };
    }

    /// Takes away its eBPF handler, its sockets and the buses that it holds, if it has any.
    ///
    /// # Safety
    /// The caller may touch its state, and does not hold the kernel's lock.
    #[inline(always)]
    pub(super) unsafe fn let_go(&self) {
        super::calls::__tussock_release(self.component());
        crate::task::__tussock_close_sockets(Some(self.seat()));
        #[cfg(feature = "handlers")]
        // SAFETY: the caller's promise.
        unsafe {
            self.rooms.vacate()
        }
    }

    /// Has it begin again from its first instruction, with no grant and its first break.
    ///
    /// # Safety
    /// The caller may touch its state.
    pub(super) unsafe fn rewind(&self, restarts: u32) {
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
}
