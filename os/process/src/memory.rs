//! A process's memory, and the checks that turn its numbers into bytes.
//!
//! ```text
//!  end ─▶ ┌────────┐
//!         │ grants │  the kernel's, growing down
//!         ├────────┤
//!         │        │
//!         ├────────┤ ◀─ the break, rounded up to a granule for the hardware
//!         │ heap   │
//!         │ statics│
//!         │ stack  │  at the bottom, so that an overflow faults
//! start ─▶└────────┘
//! ```

#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::ops::Range;
use core::ptr;

/// Where a process lies.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Its image.
    pub flash: Range<usize>,
    /// Where in that its own code starts.
    pub program: usize,
    /// All of its RAM, the grants included.
    pub ram: Range<usize>,
    /// The step in which the hardware opens that RAM: a power of two.
    pub granule: usize,
    /// The end of the RAM that it may use at first.
    pub first_break: usize,
    /// The highest break, on a granule. The hardware may be unable to open more.
    pub last_break: usize,
}

/// A process's memory.
#[derive(Debug)]
pub struct Memory {
    pub(crate) plan: Plan,
    pub(crate) brk: usize,
    /// The bytes from the start of its RAM that the hardware opens.
    reachable_bytes: usize,
    pub(crate) grants_start: usize,
    /// The end of the highest buffer that it has allowed. The break stays above that.
    allowed_to: usize,
}

/// Bytes that the process may read. It may change them at any time from another core.
#[derive(Clone, Copy)]
pub struct Readable<'a> {
    address: usize,
    length: usize,
    memory: PhantomData<&'a Memory>,
}

/// Bytes that it may write too.
#[derive(Clone, Copy)]
pub struct Writable<'a>(Readable<'a>);

#[inline(always)]
fn holds(range: Range<usize>, address: usize, length: usize) -> bool {
    range.start <= address && address.checked_add(length).is_some_and(|end| end <= range.end)
}

impl Memory {
    /// # Safety
    /// The plan's flash can be read, and its RAM is this process's alone, for as long as this exists. The
    /// RAM starts on a granule, and the first break rounded up to one is inside it.
    pub unsafe fn new(plan: Plan) -> Self {
        let mut memory =
            Memory { plan, brk: 0, reachable_bytes: 0, grants_start: 0, allowed_to: 0 };
        memory.start_afresh();
        memory
    }

    pub(crate) fn start_afresh(&mut self) {
        (self.grants_start, self.allowed_to) = (self.plan.ram.end, self.plan.ram.start);
        self.set_break(self.plan.first_break);
    }

    /// Where it lies.
    #[inline(always)]
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The start and the length of the RAM that the hardware must open to it.
    #[inline(always)]
    pub fn reachable(&self) -> (usize, usize) {
        (self.plan.ram.start, self.reachable_bytes)
    }

    /// Those bytes, if all are in its RAM below the break. No bytes are anywhere.
    #[inline(always)]
    pub fn writable(&self, address: usize, length: usize) -> Option<Writable<'_>> {
        let bytes = Readable { address, length, memory: PhantomData };
        (holds(self.plan.ram.start..self.brk, address, length) || length == 0)
            .then_some(Writable(bytes))
    }

    /// Those bytes, if all are there or in its program.
    #[inline(always)]
    pub fn readable(&self, address: usize, length: usize) -> Option<Readable<'_>> {
        let is_own = self.writable(address, length).is_some()
            || holds(self.plan.program..self.plan.flash.end, address, length);
        is_own.then_some(Readable { address, length, memory: PhantomData })
    }

    /// Keeps the break above a buffer that a driver has been given.
    pub fn pin(&mut self, address: usize, length: usize) {
        if length != 0 && self.writable(address, length).is_some() {
            self.allowed_to = self.allowed_to.max(address + length);
        }
    }

    pub(crate) fn set_break(&mut self, brk: usize) -> Option<()> {
        let rounded = brk.checked_add(self.plan.granule - 1)? & !(self.plan.granule - 1);
        (self.allowed_to <= brk && rounded <= self.grants_start.min(self.plan.last_break)).then(
            || {
                (self.brk, self.reachable_bytes) = (brk, rounded - self.plan.ram.start);
            },
        )
    }

    /// Takes that many bytes for the kernel, aligned to eight and zeroed.
    pub fn take_for_grant(&mut self, bytes: usize) -> Option<usize> {
        let start = self.grants_start.checked_sub(bytes)? & !7;
        if start < self.plan.ram.start + self.reachable_bytes {
            return None;
        }
        // SAFETY: it is in the process's RAM, above what the process can reach and below the other grants.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(start).write_bytes(0, bytes) };
        self.grants_start = start;
        Some(start)
    }
}

impl Readable<'_> {
    /// How many there are.
    #[inline(always)]
    pub fn length(&self) -> usize {
        self.length
    }

    /// The first of them. Whoever reads through it must expect them to change.
    #[inline(always)]
    pub fn pointer(&self) -> *const u8 {
        ptr::with_exposed_provenance(self.address)
    }

    /// The byte at that offset.
    #[inline(always)]
    pub fn get(&self, offset: usize) -> Option<u8> {
        // SAFETY: it is in the process's memory, which outlives this.
        (offset < self.length).then(|| unsafe { self.pointer().add(offset).read_volatile() })
    }

    /// Copies from that offset for as far as both go, and gives the copy.
    pub fn copy_to<'b>(&self, offset: usize, into: &'b mut [u8]) -> &'b [u8] {
        let bytes = (offset..).map_while(|offset| self.get(offset));
        let length = into.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        into.get(..length).unwrap_or_default()
    }
}

impl Writable<'_> {
    /// How many there are.
    #[inline(always)]
    pub fn length(&self) -> usize {
        self.0.length
    }

    /// The first of them.
    #[inline(always)]
    pub fn pointer(&self) -> *mut u8 {
        self.0.pointer().cast_mut()
    }

    /// Sets the byte at that offset, if there is one.
    #[inline(always)]
    pub fn set(&self, offset: usize, byte: u8) {
        if offset < self.0.length {
            // SAFETY: it is in the process's RAM, which outlives this.
            unsafe { self.pointer().add(offset).write_volatile(byte) };
        }
    }
}
