//! The RTT control block, and rings that any number of writers share without a lock.
//!
//! A writer claims its words, its sequence number and a place among the writers in one atomic step.
//! The last writer to finish publishes everything. A task holds the kernel's lock while it writes, only
//! so that it is not switched out with that step undone.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

use tussock_boards::Hardware;
use tussock_chips::Chip;
use tussock_sched::Word;
use tussock_wire::package::BUILD_ID_BYTES;
use tussock_wire::rtt::{Channel, ID};
use tussock_wire::trace::{HEADER_BYTES, Header, Kind, Origin, SEQUENCE_SHIFT, payload};

use crate::build_id::build_id;
use crate::port::core;
use crate::time;

const TRACE_BYTES: [usize; 3] = {
    let [control, log, timeline] = tussock_boards::TRACE_BYTES;
    [control, log, if cfg!(feature = "short-timeline") { timeline / 4 } else { timeline }]
};

/// A ring's state is the next free word, the number of writers, and the next sequence number.
const HEAD_MASK: usize = (1 << 14) - 1;
const ONE_WRITER: usize = 1 << 14;
const WRITERS_MASK: usize = (1 << SEQUENCE_SHIFT) - ONE_WRITER;
const ONE_RECORD: usize = 1 << SEQUENCE_SHIFT;

const LINKS: usize = cfg!(feature = "loader") as usize;

/// Room that the control ring keeps for the reason of a reset, in case no host is reading.
const LAST_WORDS: usize = 32;

#[repr(C)]
pub struct Descriptor {
    pub name: *const u8,
    pub buffer: *mut u32,
    pub size: usize,
    pub write_offset: Word,
    pub read_offset: Word,
    flags: usize,
}

/// The standard block, and behind it what else must survive a reset with it.
#[repr(C)]
struct Block {
    id: [u8; 16],
    up_channels: usize,
    down_channels: usize,
    up: [Descriptor; 3],
    /// The link's replies and its requests.
    link: [Descriptor; 2 * LINKS],
    states: [Word; 3],
    lost: [Word; 3],
    /// What the trace clock is ahead of the kernel's.
    offset: u64,
    /// Where the trace clock goes on from after a reset.
    resume_at: u64,
    build_id: [u8; BUILD_ID_BYTES],
    words: [u32; (TRACE_BYTES[0] + TRACE_BYTES[1] + TRACE_BYTES[2]) / 4],
}

#[repr(transparent)]
struct Shared(UnsafeCell<MaybeUninit<Block>>);

// SAFETY: see the module's description.
unsafe impl Sync for Shared {}

#[unsafe(export_name = "_SEGGER_RTT")]
#[unsafe(link_section = ".noinit")]
static SHARED: Shared = Shared(UnsafeCell::new(MaybeUninit::uninit()));

#[inline(always)]
fn block() -> *mut Block {
    SHARED.0.get().cast()
}

/// Sets the rings up, unless this build has left them there, and says whether it had.
///
/// # Safety
/// Nothing writes yet.
pub unsafe fn start() -> bool {
    // SAFETY: the caller's promise. RAM holds some value, whatever the compiler thinks of it.
    unsafe {
        let block = core::hint::black_box(block());
        let survived = (*block).id == ID && (*block).build_id == *build_id();
        if survived {
            (*block).offset = (*block).resume_at;
        } else {
            block.cast::<u8>().write_bytes(0, core::mem::offset_of!(Block, words));
            (*block).build_id = *build_id();
        }
        for (channel, name) in Channel::ALL.into_iter().zip([c"control", c"log", c"timeline"]) {
            let ring = Ring(channel);
            let descriptor = &raw mut (*block).up[channel as usize];
            ((*descriptor).name, (*descriptor).buffer) = (name.as_ptr().cast(), ring.buffer());
            (*descriptor).size = TRACE_BYTES[channel as usize];
            let state = ring.state_after_reset();
            ring.state().store(state);
            ring.descriptor().write_offset.store((state & HEAD_MASK) * 4);
        }
        #[cfg(feature = "loader")]
        crate::loader::describe_rings(&mut (*block).link);
        ((*block).up_channels, (*block).down_channels) = (Channel::ALL.len() + LINKS, LINKS);
        // A host may look at any moment, so the first byte of what it looks for comes last.
        for index in (0..ID.len()).rev() {
            (&raw mut (*block).id[index]).write_volatile(ID[index]);
        }
        survived
    }
}

#[cfg(feature = "loader")]
pub fn link() -> &'static [Descriptor; 2] {
    // SAFETY: after `start` only their atomic words change.
    unsafe { &(*block()).link }
}

/// The addresses of the block and its rings.
#[cfg(feature = "loader")]
pub fn addresses() -> core::ops::Range<usize> {
    block().expose_provenance()..block().addr() + size_of::<Block>()
}

/// Does what a probe does once it has read a ring up to that offset.
#[cfg(feature = "loader")]
pub fn release(address: usize, offset: usize) {
    for channel in Channel::ALL {
        let place = &Ring(channel).descriptor().read_offset;
        if core::ptr::from_ref(place).addr() == address {
            place.store(offset % TRACE_BYTES[channel as usize]);
        }
    }
}

/// The low word of the trace clock.
#[inline(always)]
pub fn ticks() -> u32 {
    from_kernel_ticks(Hardware::counter().into()) as u32
}

#[inline(always)]
pub fn from_kernel_ticks(ticks: u64) -> u64 {
    // SAFETY: only `start` writes it.
    ticks.wrapping_add(unsafe { (*block()).offset })
}

/// Has the trace clock go on from that tick of the kernel's after a reset.
pub fn resume_after(ticks: u64) {
    // SAFETY: only `start` reads it.
    unsafe { (&raw mut (*block()).resume_at).write_volatile(from_kernel_ticks(ticks)) };
}

#[derive(Clone, Copy)]
pub struct Ring(pub Channel);

impl Ring {
    #[inline(always)]
    pub fn mask(self) -> usize {
        TRACE_BYTES[self.0 as usize] / 4 - 1
    }

    #[inline(always)]
    pub fn buffer(self) -> *mut u32 {
        // The timeline is first, where a short offset reaches it.
        let before = [TRACE_BYTES[2] + TRACE_BYTES[1], TRACE_BYTES[2], 0][self.0 as usize];
        // SAFETY: the rings lie one behind the other in `words`.
        unsafe { (&raw mut (*block()).words).cast::<u32>().byte_add(before) }
    }

    #[inline(always)]
    pub fn descriptor(self) -> &'static Descriptor {
        // SAFETY: after `start` only its atomic words change.
        unsafe { &(*block()).up[self.0 as usize] }
    }

    #[inline(always)]
    fn state(self) -> &'static Word {
        // SAFETY: it is atomic.
        unsafe { &(*block()).states[self.0 as usize] }
    }

    #[inline(always)]
    pub fn lost(self) -> &'static Word {
        // SAFETY: it is atomic.
        unsafe { &(*block()).lost[self.0 as usize] }
    }

    #[inline(always)]
    fn free_words(self, state: usize) -> usize {
        (self.descriptor().read_offset.load() / 4).wrapping_sub(state).wrapping_sub(1) & self.mask()
    }

    /// A reset may have cut a writer short. What it had claimed is taken back, except in the control
    /// ring, where the reason for the reset lies behind it.
    #[inline(always)]
    fn state_after_reset(self) -> usize {
        let state = self.state().load() & !WRITERS_MASK & (!HEAD_MASK | self.mask());
        let published = (self.descriptor().write_offset.load() / 4) & self.mask();
        let cut_words = state.wrapping_sub(published) & self.mask();
        match self.0 {
            Channel::Control => state,
            Channel::Log => state & !HEAD_MASK | published,
            // These records have one length, so their numbers can be taken back too.
            Channel::Timeline => {
                (state & !HEAD_MASK | published).wrapping_sub(cut_words / 3 * ONE_RECORD)
            }
        }
    }

    /// Whether the host keeps up: at least half of the ring is free.
    pub fn is_roomy(self) -> bool {
        self.free_words(self.state().load()) > self.mask() / 2
    }

    /// Writes a record without a payload. Every switch and interrupt pays for this, so it has a short way
    /// for when there is no other writer, no loss to report, and room before the end of the ring.
    #[inline(always)]
    pub fn mark(self, kind: Kind, origin: Origin, ticks: u32) {
        let (descriptor, state) = (self.descriptor(), self.state().load());
        // A writer's count makes this larger than any ring.
        let at = state % ONE_RECORD;
        let end = 4 * at + HEADER_BYTES;
        let claimed = state.wrapping_add(HEADER_BYTES / 4 + ONE_WRITER + ONE_RECORD);
        if end >= TRACE_BYTES[self.0 as usize]
            || end.wrapping_sub(descriptor.read_offset.load()) < HEADER_BYTES
            || self.lost().load() != 0
            || !self.state().try_replace(state, claimed)
        {
            return self.mark_slowly(kind, origin, ticks);
        }
        let first = Header::first_word(kind as u8, core() as u8, 0) | (state - at) as u32;
        // SAFETY: these three words are claimed, and inside the ring.
        unsafe { self.buffer().add(at).cast::<[u32; 3]>().write([first, ticks, origin.0]) };
        descriptor.write_offset.store(end);
        if !self.state().try_replace(claimed, claimed - ONE_WRITER) {
            self.publish_slowly();
        }
    }

    #[cold]
    #[inline(never)]
    fn mark_slowly(self, kind: Kind, origin: Origin, ticks: u32) {
        if self.is_caught_up() && self.claim_or_count(kind, origin, ticks, 0, 0).is_some() {
            self.publish();
        }
    }

    #[cold]
    #[inline(never)]
    fn publish_slowly(self) {
        self.publish();
    }

    /// Writes a record whose payload is each of `words` and then each of `tails`, if it fits.
    #[inline(always)]
    pub fn write(
        self,
        kind: Kind,
        origin: Origin,
        ticks: u32,
        words: [&[u32]; 2],
        tails: &[&[u8]],
    ) -> bool {
        let spare = if self.0 == Channel::Control { LAST_WORDS } else { 0 };
        // One after the other, and not one inside the other, since every stack pays for this depth.
        self.is_caught_up() && self.append(kind, origin, ticks, &words, tails, spare)
    }

    /// Writes a fault into the room that is kept for it, with as much of `message` as fits.
    #[inline(always)]
    pub fn write_last_words(self, origin: Origin, ticks: u32, words: &[u32], message: &[u8]) {
        let room = 4 * (LAST_WORDS - words.len()) - HEADER_BYTES;
        let message = message.get(..room).unwrap_or(message);
        self.append(Kind::Fault, origin, ticks, &[words, &[]], &[message], 0);
    }

    /// It leaves `spare` words free.
    #[inline(never)]
    fn append(
        self,
        kind: Kind,
        origin: Origin,
        ticks: u32,
        words: &[&[u32]; 2],
        tails: &[&[u8]],
        spare: usize,
    ) -> bool {
        let length = 4 * (words[0].len() + words[1].len())
            + tails.iter().map(|tail| tail.len()).sum::<usize>();
        let Some(mut at) = self.claim_or_count(kind, origin, ticks, length, spare) else {
            return false;
        };
        for run in words {
            for &word in *run {
                self.put(at, word);
                at += 1;
            }
        }
        let (buffer, mask) = (self.buffer().cast::<u8>(), 4 * self.mask() + 3);
        at *= 4;
        for tail in tails {
            for &byte in *tail {
                // SAFETY: the offset is inside the ring, among the claimed words.
                unsafe { buffer.add(at & mask).write_volatile(byte) };
                at += 1;
            }
        }
        self.publish();
        true
    }

    /// Whether every loss has been reported. If not, the caller's record is lost too.
    #[inline(always)]
    fn is_caught_up(self) -> bool {
        self.lost().load() == 0 || self.confess() || {
            self.lost().add(1);
            false
        }
    }

    /// Claims room and writes the header, or counts the record as lost. Gives the payload's first word.
    #[inline(always)]
    fn claim_or_count(
        self,
        kind: Kind,
        origin: Origin,
        ticks: u32,
        length: usize,
        spare: usize,
    ) -> Option<usize> {
        let at = self.claim(kind, origin, ticks, length, spare);
        if at.is_none() {
            self.lost().add(1);
        }
        at
    }

    /// Reports the losses once there is room for more than the next few records.
    #[cold]
    #[inline(never)]
    fn confess(self) -> bool {
        if self.free_words(self.state().load()) <= self.mask() / 4 {
            return false;
        }
        let now = from_kernel_ticks(time::ticks());
        let Some(at) =
            self.claim(Kind::Lost, Origin::KERNEL, now as u32, 4 * payload::Lost::WORDS, 0)
        else {
            return false;
        };
        let lost =
            payload::Lost { records: self.lost().swap(0) as u32, ticks_high: (now >> 32) as u32 };
        for (index, word) in lost.to_words().into_iter().enumerate() {
            self.put(at + index, word);
        }
        self.publish();
        true
    }

    #[inline(always)]
    fn claim(
        self,
        kind: Kind,
        origin: Origin,
        ticks: u32,
        length: usize,
        spare: usize,
    ) -> Option<usize> {
        let words = 3 + length.div_ceil(4);
        let claimed = self.state().update(|state| {
            let next = (state & !HEAD_MASK).wrapping_add(ONE_RECORD + ONE_WRITER)
                | (state + words) & self.mask();
            (self.free_words(state) >= words + spare).then_some(next)
        });
        let state = claimed.ok()?;
        let sequence = (state & !(ONE_RECORD - 1)) as u32;
        let at = state & HEAD_MASK;
        self.put(at, Header::first_word(kind as u8, core() as u8, length) | sequence);
        self.put(at + 1, ticks);
        self.put(at + 2, origin.0);
        Some(at + 3)
    }

    #[inline(always)]
    fn put(self, at: usize, word: u32) {
        // SAFETY: the index is inside the ring, among the claimed words.
        unsafe { self.buffer().add(at & self.mask()).write_volatile(word) };
    }

    /// While the only writer still counts, nobody else publishes, so the offset never goes backwards.
    #[inline(always)]
    fn publish(self) {
        let _always = self.state().update(|state| {
            if state & WRITERS_MASK == ONE_WRITER {
                self.descriptor().write_offset.store((state & HEAD_MASK) * 4);
            }
            Some(state - ONE_WRITER)
        });
    }
}
