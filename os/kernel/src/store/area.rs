//! The board's persistent memory, which the kernel's lock guards. It is not touched until a task asks for it.
//!
//! On flash, a commit holds that lock while it writes, so that a snapshot is of one moment. The chip stands still
//! for most of that time anyway.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::AtomicU32;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use tussock_boards::{Hardware, persist as board};
use tussock_chips::Chip;
use tussock_sched::Key;
use tussock_store::{Channel, Exchange, Log, Owners, Refusal};
use tussock_wire::package::Port;
use tussock_wire::trace::payload::{Persist, Recovery};

use super::IS_CACHED;
use crate::port::Kernel;
use crate::registry::{self, Shared};
use crate::trace;

pub(crate) const WORDS: usize = board::CAPACITY as usize / 4;

pub(crate) type Area = tussock_store::Area<Sectors, IS_CACHED>;

/// The MPU opens a partition only if that is aligned to its size, and none is larger than half of the copy.
#[cfg_attr(feature = "loader", repr(C, align(4096)))]
#[cfg_attr(not(feature = "loader"), repr(C, align(8)))]
struct Copy(UnsafeCell<MaybeUninit<[u32; if IS_CACHED { WORDS } else { 0 }]>>);

const _: () = assert!(size_of::<Copy>() <= 2 * 4096);

struct Only(UnsafeCell<Option<Area>>);

// SAFETY: each owner has its own words of the copy, and the rest is reached only with a key.
unsafe impl Sync for Copy {}
// SAFETY: it is reached only with a key.
unsafe impl Sync for Only {}

#[unsafe(link_section = ".store_copy")]
static COPY: Copy = Copy(UnsafeCell::new(MaybeUninit::uninit()));
static AREA: Only = Only(UnsafeCell::new(None));

/// Runs `work`, which does not call this again.
#[inline(always)]
pub(crate) fn with<R>(kernel: &Kernel, work: impl FnOnce(&mut Area, &Installed) -> R) -> R {
    let new = || {
        Hardware::open_persistent_memory();
        let first: *const AtomicU32 = if IS_CACHED {
            COPY.0.get().cast()
        } else {
            ptr::with_exposed_provenance(board::ORIGIN as usize)
        };
        // SAFETY: the board has that memory, which holds some value, and the area reads a copy only once it is filled.
        let image = unsafe { core::slice::from_raw_parts(first, WORDS) };
        Area::new(image, Log::new(Sectors, board::BANK, board::SIZE / board::BANK))
    };
    // SAFETY: the lock is held.
    work(unsafe { &mut *AREA.0.get() }.get_or_insert_with(new), &Installed(kernel))
}

/// Tries an exchange once, and wakes the other end if that may go on.
#[inline(always)]
pub(crate) fn exchange(
    kernel: &mut Kernel,
    shared: &Shared,
    exchange: Exchange,
) -> Result<u32, Refusal> {
    let (mut wakes, channel) = (false, channel(&shared.port));
    let outcome = with(kernel, |area, installed| {
        area.exchange(&channel, exchange, (&mut wakes, Hardware::counter()), installed)
    });
    if wakes {
        shared.ring.turns.changes.word.add(1);
        kernel.poll(&shared.ring.turns.changes, usize::MAX);
    }
    outcome
}

fn channel(port: &Port) -> Channel {
    Channel { name: port.id_low ^ port.id_high, bytes: port.bytes, capacity: port.capacity }
}

pub(crate) struct Installed<'a, 'k>(&'a Kernel<'k>);

impl Owners for Installed<'_, '_> {
    #[inline(never)]
    fn is_installed(&self, id: u32) -> bool {
        #[cfg(feature = "loader")]
        if crate::loader::IS_SETTLED.load() == 0
            || self
                .0
                .threads()
                .filter_map(crate::process::Isolated::of)
                .any(|it| tussock_store::task_id(it.name) == id)
        {
            return true;
        }
        registry::has(|port| port.is_persistent() && channel(port).id() == id)
    }

    fn formatted(&self) {
        report(&self.0.key, Recovery::Formatted, 0);
    }

    fn lost(&self, commits: u32) {
        report(&self.0.key, Recovery::Lost, commits);
    }

    fn evicted(&self, bytes: u32) {
        report(&self.0.key, Recovery::Evicted, bytes);
    }
}

#[inline(always)]
fn report(key: &Key, step: Recovery, count: u32) {
    trace::recovery(key, Persist { step: step as u32, count, line: 0 }, &[]);
}

/// The flash that `board.toml` keeps for the log, which stays inside it.
pub(crate) struct Sectors;

impl ErrorType for Sectors {
    type Error = NorFlashErrorKind;
}

impl ReadNorFlash for Sectors {
    const READ_SIZE: usize = 4;

    #[inline(always)]
    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), NorFlashErrorKind> {
        for (address, word) in (board::ORIGIN + offset..).step_by(4).zip(bytes.as_chunks_mut().0) {
            // SAFETY: see the type.
            *word =
                unsafe { ptr::with_exposed_provenance::<u32>(address as usize).read_volatile() }
                    .to_le_bytes();
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        board::SIZE as usize
    }
}

impl NorFlash for Sectors {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = board::SECTOR as usize;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), NorFlashErrorKind> {
        for offset in (from..to).step_by(Self::ERASE_SIZE) {
            // SAFETY: see the type. The link script keeps the firmware out of it.
            unsafe { Hardware::erase_flash((board::ORIGIN + offset) as usize, Self::ERASE_SIZE) };
        }
        Ok(())
    }

    #[inline(always)]
    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), NorFlashErrorKind> {
        for (address, word) in (board::ORIGIN + offset..).step_by(4).zip(bytes.as_chunks().0) {
            // SAFETY: the same.
            unsafe { Hardware::write_flash(address as usize, u32::from_le_bytes(*word)) };
        }
        Ok(())
    }
}
