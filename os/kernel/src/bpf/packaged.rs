//! A handler that came in a package. The loader makes it and frees it.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use tussock_bpf::abi::{ENGINE_BYTES, MAX_INSTRUCTIONS, region};
use tussock_bpf::{Instruction, Memory, Program, Shape, verify};
use tussock_update::{Span, Task};
use tussock_wire::handler::{Fields, Handler};
use tussock_wire::package::{Hash, MAX_PORTS};
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::Retreat;

use super::helpers::__tussock_prepare_parts;
use super::{Attached, Helpers};
use crate::heap;
use crate::registry::{self, Shared};
use crate::trace::{self, Meter};

#[repr(C)]
pub(crate) struct Packaged {
    pub attached: Attached,
    ports: [Option<NonNull<Shared>>; MAX_PORTS],
    /// The heap's, and shared with its predecessor or its successor while both exist.
    statics: NonNull<u8>,
    /// Whether freeing this frees those.
    owns_statics: Cell<bool>,
    fields: &'static Fields,
    pub flash: Span,
    /// It holds nothing from one run to the next, so two handlers may have it while one replaces the other.
    pub ram: Span,
    pub name: &'static [u8],
    pub hash: &'static Hash,
    pub is_stopped: bool,
    /// Where in its memory the next summary goes on.
    pub cursor: Cell<u32>,
    meter: MaybeUninit<Meter>,
}

/// The words of the statics that have a copy behind them.
fn copied_words(fields: &Fields) -> usize {
    trace::handlers::WINDOW_WORDS.min(fields.static_bytes as usize / 4)
}

/// The heap has no blocks of no size.
fn block_bytes(fields: &Fields) -> usize {
    fields.static_bytes.max(4) as usize + 4 * copied_words(fields)
}

impl Packaged {
    /// Verifies a package's handler and gives it all that it needs. It has not touched its RAM.
    ///
    /// # Safety
    /// The caller is the loader, and the task's flash stays as it is until [`Self::free`]. `predecessor` is
    /// freed before this is attached, or after this is freed.
    #[inline(never)]
    pub unsafe fn create(
        task: &Task<'static>,
        predecessor: Option<&Packaged>,
    ) -> Result<NonNull<Self>, Retreat> {
        let handler = Handler::parse(&task.package).ok_or(Retreat::Unverified)?;
        // SAFETY: any bytes are instructions, and fields. Both are aligned, as every part of a sound image is.
        let (code, fields) = unsafe {
            (
                handler.code.align_to::<Instruction>().1,
                &*handler.code.as_ptr().cast::<Fields>().sub(1),
            )
        };
        let shape = Shape::of_package(&handler, task.package.ports());
        let stack_bytes = verify(code, &shape, &mut [0; MAX_INSTRUCTIONS / 32])
            .map_err(|_| Retreat::Unverified)?;
        if stack_bytes.saturating_add(ENGINE_BYTES) > task.ram.bytes() {
            return Err(Retreat::Unverified);
        }

        let layout = |fields: &Fields| (fields.layout_low, fields.layout_high, fields.static_bytes);
        let inherited =
            predecessor.filter(|old| layout(old.fields) == layout(fields)).map(|old| old.statics);
        let this = heap::try_allocate(size_of::<Self>(), align_of::<Self>())
            .ok_or(Retreat::NoMemory)?
            .cast::<Self>();
        // SAFETY: the caller's promise. Each piece of memory has the size that the shape gives it.
        unsafe {
            let Some(statics) = inherited.or_else(|| heap::try_allocate(block_bytes(fields), 8))
            else {
                heap::free(this.cast(), size_of::<Self>(), align_of::<Self>());
                return Err(Retreat::NoMemory);
            };
            if inherited.is_none() {
                statics.write_bytes(0, block_bytes(fields));
                statics.as_ptr().copy_from(handler.statics.as_ptr(), handler.statics.len());
            }
            // Every field may be zero until it is set, but for those that are set first.
            let record = this.as_ptr();
            record.write_bytes(0, 1);
            ((*record).statics, (*record).fields, (*record).name) =
                (statics, fields, task.package.header.name);
            ((*record).hash, (*record).flash, (*record).ram) = (task.hash, task.flash, task.ram);
            ((*record).owns_statics, (*record).is_stopped) =
                (Cell::new(inherited.is_none()), task.is_stopped);

            let mut memory = Memory::default();
            let mut starts = [ptr::null(); region::COUNT];
            (starts[region::CONSTANTS], starts[region::STATICS]) =
                (handler.constants.as_ptr(), statics.as_ptr());
            let mut maps = starts.iter_mut().skip(region::FIRST_MAP);
            let mut is_whole = true;
            for (port, place) in task.package.ports().zip(&mut (*record).ports) {
                *place = registry::open(&port);
                is_whole &= place.is_some();
                if let Some((shared, start)) =
                    place.filter(|_| port.is_buffer()).and_then(|it| Some((it, maps.next()?)))
                {
                    *start = shared.as_ref().memory.as_ptr();
                }
            }
            for ((region, start), extent) in memory.0.iter_mut().zip(starts).zip(shape.regions) {
                if !start.is_null() {
                    *region = Attached::region(start, extent);
                }
            }
            let helpers = Helpers {
                readable: fields.readable,
                writable: fields.writable,
                channels: shape.channels,
                ports: &(*record).ports,
                origin: Cell::new(Origin::KERNEL),
            };
            let program = Program { code, budget: fields.budget, frame_bytes: fields.frame_bytes };
            let ram =
                NonNull::new_unchecked(ptr::with_exposed_provenance_mut(task.ram.start as usize));
            Attached::create(
                this.cast(),
                (program, handler.native),
                fields,
                memory,
                (ram, stack_bytes),
                helpers,
                100,
            );
            let copy = statics.add(fields.static_bytes as usize).cast().as_ptr();
            (*record).attached.before = core::slice::from_raw_parts(copy, copied_words(fields));
            if inherited.is_none() {
                (*record).attached.remember();
            }
            let meter = (*record).meter.as_mut_ptr();
            trace::handlers::write_meter(meter, task.package.header.name, stack_bytes);
            (*record).attached.meter.set(NonNull::new(meter));
            if !is_whole {
                Self::free(this);
                return Err(Retreat::NoMemory);
            }
        }
        Ok(this)
    }

    /// # Safety
    /// The caller is the loader, it is not attached, and its meter is not enrolled.
    pub unsafe fn free(this: NonNull<Self>) {
        // SAFETY: the caller's promise.
        unsafe {
            let record = this.as_ref();
            record.ports.iter().flatten().for_each(|&shared| registry::close(shared));
            if record.owns_statics.get() {
                heap::free(record.statics, block_bytes(record.fields), 8);
            }
            heap::free(this.cast(), size_of::<Self>(), align_of::<Self>());
        }
    }

    /// Readies its RAM, its pins and its records, just before it is attached in place of `predecessor`.
    ///
    /// # Safety
    /// No process has that RAM, and the caller is on the first core, so that no handler is halfway through a run.
    pub unsafe fn prepare(&self, origin: Origin, predecessor: Option<&Packaged>) {
        if let Some(old) = predecessor.filter(|old| old.statics == self.statics) {
            self.owns_statics.set(old.owns_statics.take());
        }
        // SAFETY: the caller's promise.
        unsafe {
            ptr::with_exposed_provenance_mut::<u8>(self.ram.start as usize)
                .write_bytes(0, self.ram.bytes() as usize);
        }
        if !self.is_stopped {
            __tussock_prepare_parts(
                self.fields.readable & !self.fields.writable,
                self.fields.writable,
                self.fields.pull,
            );
        }
        self.attached.engine.host.origin.set(origin);
        // SAFETY: the loader withdraws it before it frees it.
        unsafe { trace::handlers::enrol(self.meter(), origin) };
    }

    pub fn meter(&self) -> &Meter {
        // SAFETY: `create` has written it.
        unsafe { self.meter.assume_init_ref() }
    }

    /// # Safety
    /// It is the meter of one.
    pub unsafe fn of_meter(meter: &Meter) -> &Packaged {
        // SAFETY: the caller's promise.
        unsafe { &*ptr::from_ref(meter).byte_sub(core::mem::offset_of!(Packaged, meter)).cast() }
    }

    /// The number that the trace knows it by, once it has been prepared.
    pub fn component(&self) -> u8 {
        self.attached.engine.host.origin.get().component()
    }
}
