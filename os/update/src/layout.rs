//! Where a board keeps its tasks.

use tussock_wire::link::{Refusal, Refused};
use tussock_wire::order::Sizes;
use tussock_wire::package::{ALIGNMENT, Hash};

/// Every write is a multiple of this, at a multiple of it, and to bytes that are still erased.
pub const WRITE_BYTES: u32 = 8;

/// Flash did not take an erase or a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlashFailed;

impl From<FlashFailed> for Refused {
    fn from(_: FlashFailed) -> Self {
        Refusal::FlashFailed.into()
    }
}

/// NOR flash that can be read as memory. Addresses are the processor's.
pub trait Flash {
    /// The bytes there.
    fn read(&self, address: u32, length: u32) -> &[u8];
    /// Clears the bits that are clear in `bytes`.
    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), FlashFailed>;
    /// Sets every bit of the sector that starts there and is that long.
    fn erase(&mut self, address: u32, length: u32) -> Result<(), FlashFailed>;
    /// One or more erases follow.
    fn announce_erasing(&mut self) {}
}

pub(crate) fn write_checked(
    flash: &mut impl Flash,
    address: u32,
    bytes: &[u8],
) -> Result<(), FlashFailed> {
    flash.write(address, bytes)?;
    (flash.read(address, bytes.len() as u32) == bytes).then_some(()).ok_or(FlashFailed)
}

/// The addresses from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first.
    pub start: u32,
    /// The one after the last.
    pub end: u32,
}

impl Span {
    /// That many bytes from there.
    pub const fn new(start: u32, bytes: u32) -> Self {
        Span { start, end: start.saturating_add(bytes) }
    }

    /// How many there are.
    pub const fn bytes(self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    pub(crate) const fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// Whether all of `other` is in it.
    pub const fn holds(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// Where a board with a bootloader keeps its kernels. Each is whole sectors of [`Self::SECTOR`] bytes.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    /// The kernel that runs.
    pub active: Span,
    /// The next kernel, or the last.
    pub spare: Span,
    /// What the bootloader is to do, and how far it has come.
    pub state: Span,
}

impl Slots {
    /// The bytes of a sector.
    pub const SECTOR: u32 = 4096;

    /// From the start and the end of each, in order.
    pub const fn new([active, spare, state]: [(u32, u32); 3]) -> Self {
        Slots {
            active: Span { start: active.0, end: active.1 },
            spare: Span { start: spare.0, end: spare.1 },
            state: Span { start: state.0, end: state.1 },
        }
    }
}

/// The `[loader]` table of a `board.toml`.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The board type's name.
    pub board: &'static str,
    /// The most tasks that it loads.
    pub max_tasks: usize,
    /// Where flashing leaves the board's ID and its owner's key.
    pub identity: u32,
    /// Two halves, each of whole sectors.
    pub journal: Span,
    /// The size of the journal's sectors.
    pub journal_sector: u32,
    /// Where packages go.
    pub store: Span,
    /// The size of the store's sectors.
    pub store_sector: u32,
    /// The RAM for tasks.
    pub ram: Span,
    /// The least step in which the hardware protects memory.
    pub granule: u32,
    /// Whether it protects only eighths of a power of two, as ARMv7-M does.
    pub protects_eighths: bool,
    /// Its kernels, if it has a bootloader.
    pub slots: Option<Slots>,
}

impl Layout {
    /// The same with a bootloader, whose slots take the end of the store.
    pub const fn with_slots(self, slots: Slots) -> Self {
        Layout { store: Span { end: slots.spare.start, ..self.store }, slots: Some(slots), ..self }
    }

    /// What the start and the length of a task's flash or RAM of that size are multiples of.
    pub const fn granule_of(&self, bytes: u32) -> u32 {
        let eighth = if self.protects_eighths { bytes.next_power_of_two() / 8 } else { 0 };
        let least = if self.granule > ALIGNMENT { self.granule } else { ALIGNMENT };
        if eighth > least { eighth } else { least }
    }

    /// The granule and the size of the flash that a package takes. Its hash is kept behind it.
    pub const fn flash_for(&self, package_bytes: u32) -> (u32, u32) {
        let bytes = package_bytes.next_multiple_of(ALIGNMENT) + size_of::<Hash>() as u32;
        let granule = self.granule_of(bytes);
        (granule, bytes.next_multiple_of(granule))
    }

    /// The granule and the size of the RAM that a task takes. Its grants are above what it can reach.
    pub const fn ram_for(&self, sizes: Sizes) -> (u32, u32) {
        let granule = self.granule_of(sizes.ram_bytes);
        let reachable = sizes.ram_bytes.next_multiple_of(granule);
        (granule, reachable + sizes.grant_bytes.next_multiple_of(ALIGNMENT))
    }
}
