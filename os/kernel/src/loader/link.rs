//! The link's transports: a pair of RTT rings, and the console's serial port.
//!
//! The console's interrupt, and the task that calls a gateway, put frames into the same ring that a probe does. A
//! reply goes back the way that the last request came.

use core::cell::UnsafeCell;
use core::time::Duration;

use tussock_boards::Hardware;
use tussock_chips::Peripherals;
use tussock_sched::Word;
use tussock_wire::link::REPLY_BYTES;

use super::FRAME_BYTES;
use crate::trace::loading::{Descriptor, link};

/// A ring holds one byte less than its size.
const SIZES: [usize; 2] =
    [(2 * REPLY_BYTES).next_multiple_of(4), (FRAME_BYTES + 1).next_multiple_of(4)];
const REPLIES: usize = 0;
const REQUESTS: usize = 1;

struct Rings(UnsafeCell<[u32; (SIZES[0] + SIZES[1]) / 4]>);

// SAFETY: its bytes are only read and written one at a time, by volatile accesses.
unsafe impl Sync for Rings {}

static RINGS: Rings = Rings(UnsafeCell::new([0; _]));

/// 0 between frames on the serial port, 1 behind a frame's first zero, and 2 inside it.
static SERIAL_STATE: Word = Word::new(0);
/// The ring's write offset after the serial port last wrote to it.
static SERIAL_OFFSET: Word = Word::new(usize::MAX);
static IS_REPLYING: Word = Word::new(0);

fn buffer(ring: usize) -> *mut u8 {
    RINGS.0.get().cast::<u8>().wrapping_add(if ring == REPLIES { 0 } else { SIZES[REPLIES] })
}

pub(crate) fn describe_rings(descriptors: &mut [Descriptor; 2]) {
    for (ring, descriptor) in descriptors.iter_mut().enumerate() {
        (descriptor.name, descriptor.buffer) = (c"link".as_ptr().cast(), buffer(ring).cast());
        (descriptor.size, descriptor.write_offset, descriptor.read_offset) =
            (SIZES[ring], Word::new(0), Word::new(0));
    }
}

/// A host may have written anything to an offset.
#[inline(always)]
fn after(ring: usize, offset: usize) -> (usize, usize) {
    let offset = if offset < SIZES[ring] { offset } else { 0 };
    (offset, if offset + 1 == SIZES[ring] { 0 } else { offset + 1 })
}

/// What does not fit is dropped, and the host asks again.
#[inline(always)]
fn put(ring: usize, byte: u8) {
    let descriptor = &link()[ring];
    let (offset, next) = after(ring, descriptor.write_offset.load());
    if next != descriptor.read_offset.load() {
        // SAFETY: the offset is inside the ring.
        unsafe { buffer(ring).add(offset).write_volatile(byte) };
        descriptor.write_offset.store(next);
    }
}

#[inline(always)]
fn has_bytes(ring: usize) -> bool {
    let descriptor = &link()[ring];
    after(ring, descriptor.write_offset.load()).0 != after(ring, descriptor.read_offset.load()).0
}

#[inline(always)]
fn take(ring: usize) -> Option<u8> {
    let read_offset = &link()[ring].read_offset;
    let (offset, next) = after(ring, has_bytes(ring).then(|| read_offset.load())?);
    // SAFETY: the offset is inside the ring.
    let byte = unsafe { buffer(ring).add(offset).read_volatile() };
    read_offset.store(next);
    Some(byte)
}

#[inline(always)]
pub(super) fn has_request() -> bool {
    has_bytes(REQUESTS)
}

pub(super) fn receive() -> Option<u8> {
    take(REQUESTS)
}

/// Gives the loader a frame, as a probe would.
#[cfg(feature = "remote")]
pub fn request(frame: &[u8]) {
    SERIAL_OFFSET.store(usize::MAX);
    frame.iter().for_each(|&byte| put(REQUESTS, byte));
    super::wake();
}

/// The next byte of the loader's replies.
#[cfg(feature = "remote")]
pub fn reply() -> Option<u8> {
    take(REPLIES)
}

pub(super) fn send(frame: &[u8]) {
    if SERIAL_OFFSET.load() != link()[REQUESTS].write_offset.load() {
        return frame.iter().for_each(|&byte| put(REPLIES, byte));
    }
    IS_REPLYING.store(1);
    for &byte in frame {
        while !Hardware::try_send(byte) {
            crate::time::sleep(Duration::from_micros(100));
        }
    }
    IS_REPLYING.store(0);
}

/// Whether a frame is going out on the serial port, which text would spoil.
#[inline(always)]
pub fn is_replying() -> bool {
    IS_REPLYING.load() != 0
}

/// Takes a byte of the serial port, from its interrupt, if it belongs to the link. Text has no zeros.
#[inline(always)]
pub fn receive_from_serial(byte: u8) -> bool {
    let state = match (SERIAL_STATE.load(), byte) {
        (0, 1..) => return false,
        (2, 0) => 0,
        (_, 0) => 1,
        _ => 2,
    };
    SERIAL_STATE.store(state);
    put(REQUESTS, byte);
    SERIAL_OFFSET.store(link()[REQUESTS].write_offset.load());
    if state == 0 {
        super::wake();
    }
    true
}
