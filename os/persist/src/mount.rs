//! The first use of the store after a boot, or after a loaded task's start.

use tussock_store::Refusal;
use tussock_wire::trace::payload::Recovery;

use crate::failure::OrFail;
use crate::heap::{self, FREE, NAMED, SLOT, TAG};
use crate::named::{BINDER, OWNER};
use crate::place::Place;
use crate::port;
use crate::store::{self, END, FIRST_BLOCK, GENERATION, Locked, PENDING, PROGRAM, SLOTS};

/// Its last byte is the version of the format.
const MAGIC: u32 = u32::from_le_bytes(*b"TSP2");
/// In its place while the store is being emptied. A blank word would not tell that from damage.
const EMPTYING: u32 = !MAGIC;

/// Empties the program's store, once for each `generation` that is higher than the last. Call it before the
/// program's first [`run`](crate::run).
///
/// So a program that calls `reset(1)` starts afresh when it is first deployed, and keeps its data from then on.
/// A store that cannot be read is emptied whatever the generation, and `reset(0)` does only that.
///
/// # Panics
/// If a task has already used the store, and that is of a lower generation.
#[track_caller]
pub fn reset(generation: u32) {
    let mut store = store::lock();
    if store.last_id != 0 {
        // A task that restarts after a panic comes here again.
        let is_done = store.header(GENERATION).get() >= generation;
        return assert!(is_done, "call `persist::reset` before the first `persist::run`");
    }
    if !store::HAS_DEVICE.load(core::sync::atomic::Ordering::Relaxed) {
        port::reset_if_unreadable().or_fail();
    }
    #[cfg(not(feature = "loaded"))]
    store.device.iter_mut().for_each(crate::device::Attached::reset_if_unreadable);
    match store.mount() {
        Ok(()) if store.header(GENERATION).get() >= generation && store.is_sound() => {}
        Ok(()) | Err(Refusal::Damaged | Refusal::Format) => {
            store.open().and_then(|()| store.format(generation)).or_fail();
            port::report(Recovery::Emptied, generation, "");
        }
        Err(refusal) => Err(refusal).or_fail(),
    }
    store.words = 0;
}

impl Locked {
    #[inline(always)]
    pub fn mount(&mut self) -> Result<(), Refusal> {
        /// A mount that is cut short by a panic is made again.
        struct Mounting<'a>(&'a mut Locked);

        impl Drop for Mounting<'_> {
            fn drop(&mut self) {
                self.0.words = 0;
            }
        }

        if self.words == 0 {
            let mounting = Mounting(self);
            mounting.0.open().and_then(|()| mounting.0.recover())?;
            core::mem::forget(mounting);
        }
        Ok(())
    }

    fn open(&mut self) -> Result<(), Refusal> {
        #[cfg(not(feature = "loaded"))]
        let own = self
            .device
            .as_mut()
            .filter(|_| store::HAS_DEVICE.load(core::sync::atomic::Ordering::Relaxed));
        #[cfg(not(feature = "loaded"))]
        let region = own.map_or_else(port::open, crate::device::Attached::open)?;
        #[cfg(feature = "loaded")]
        let region = port::open()?;
        // SAFETY: the region is the program's for good.
        self.base = unsafe { Place::new(region.base) };
        (self.words, self.marks) = (region.words, region.marks);
        Ok(())
    }

    #[inline(never)]
    fn recover(&mut self) -> Result<(), Refusal> {
        match self.base.get() {
            MAGIC => {}
            EMPTYING => self.format(0)?,
            0 if self.header(PROGRAM).get() == 0 => self.format(0)?,
            other if other << 8 == MAGIC << 8 => return Err(Refusal::Format),
            _ => return Err(Refusal::Damaged),
        }
        if self.words < FIRST_BLOCK
            || !(FIRST_BLOCK..=self.words).contains(&(self.header(END).get() as usize))
        {
            return Err(Refusal::Damaged);
        }
        // What tasks share comes first. Each task's own transaction is undone when that task next runs.
        if self.header(PENDING).get() != 0 {
            self.finish_pending()?;
        }
        if self.header(PROGRAM).get() != port::program() | 1 {
            self.adopt()?;
        } else if cfg!(feature = "loaded") && store::is_cached() {
            // The copy outlasts a task that is stopped, with marks that must be made whole before any flush.
            self.for_each_slot(|slot| self.recover_slot(slot))?;
        }
        self.start_clock();
        Ok(())
    }

    #[cold]
    fn format(&mut self, generation: u32) -> Result<(), Refusal> {
        self.set(self.base, EMPTYING);
        self.flush()?;
        self.resize(FIRST_BLOCK)?;
        (1..FIRST_BLOCK).for_each(|index| self.set(self.header(index), 0));
        self.set(self.header(PROGRAM), port::program() | 1);
        self.set(self.header(END), FIRST_BLOCK as u32);
        self.set(self.header(GENERATION), generation);
        self.set(self.base, MAGIC);
        self.are_names_checked = true;
        self.flush()
    }

    /// Whether all of its own records can be read. Only what a task uses is checked otherwise.
    fn is_sound(&self) -> bool {
        self.for_each_block(drop).is_ok()
            && self.for_each_slot(|slot| self.recover_slot(slot)).is_ok()
            && self.count_slots().is_ok()
            && self.check_names().is_ok()
    }

    /// Takes over from another program: its data stays, and its replay records and its tasks go.
    #[cold]
    fn adopt(&mut self) -> Result<(), Refusal> {
        self.for_each_block(drop)?;
        self.check_names_once()?;
        self.for_each_slot(|slot| self.recover_slot(slot))?;
        self.set(self.header(PROGRAM), 0);
        self.set(self.header(SLOTS), 0);
        self.for_each_block(|block| match heap::kind(block) {
            SLOT => self.set(block.plus(TAG), FREE),
            NAMED if heap::size(block) > BINDER => {
                [OWNER, BINDER].into_iter().for_each(|at| self.set(block.plus(at), 0))
            }
            _ => {}
        })?;
        self.set(self.header(PROGRAM), port::program() | 1);
        port::report(Recovery::Adopted, 0, "");
        self.flush()?;
        // This may be too long for one charge. If it is cut short, the next new program goes on with it.
        self.free_orphans()?;
        self.flush()
    }
}
