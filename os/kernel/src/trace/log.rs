//! The defmt logger. Each context stages its log and copies it to the ring whole, so logging takes no
//! critical section, and a log that a panic cuts short leaves nothing held.

use core::cell::{Cell, UnsafeCell};
use core::mem::MaybeUninit;
use core::slice;

use tussock_wire::trace::payload::LogPiece;

use super::stage;

/// A longer log goes in several pieces.
const STAGE_BYTES: usize = tussock_abi::call::kernel::MAX_LOG_BYTES;

pub(super) struct Stage {
    bytes: UnsafeCell<MaybeUninit<[u8; STAGE_BYTES]>>,
    length: Cell<u8>,
    /// Logs that have begun. One that a value's formatting starts inside another is dropped.
    depth: Cell<u8>,
    is_first_piece: Cell<bool>,
    pub run: u8,
}

impl Stage {
    pub const fn new() -> Self {
        let bytes = UnsafeCell::new(MaybeUninit::uninit());
        Stage {
            bytes,
            length: Cell::new(0),
            depth: Cell::new(0),
            is_first_piece: Cell::new(true),
            run: 0,
        }
    }

    pub fn abandon(&self) {
        self.depth.set(0);
    }
}

#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
fn begin() {
    let stage = stage();
    if stage.depth.replace(stage.depth.get().saturating_add(1)) == 0 {
        stage.length.set(0);
        stage.is_first_piece.set(true);
    }
}

#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
fn append(bytes: &[u8]) {
    let stage = stage();
    for &byte in if stage.depth.get() == 1 { bytes } else { &[] } {
        if usize::from(stage.length.get()) >= STAGE_BYTES {
            send(stage, 0);
        }
        let at = stage.length.replace(stage.length.get() + 1);
        // SAFETY: the stage is this context's own, and has room.
        unsafe { stage.bytes.get().cast::<u8>().add(at.into()).write(byte) };
    }
}

#[inline(never)]
#[unsafe(link_section = ".tussock.sealed")]
fn end() {
    let stage = stage();
    if stage.depth.replace(stage.depth.get().saturating_sub(1)) == 1 {
        send(stage, LogPiece::LAST);
    }
}

#[inline(never)]
fn send(stage: &Stage, last: u32) {
    let first = if stage.is_first_piece.replace(false) { LogPiece::FIRST } else { 0 };
    let piece = LogPiece { flags: first | last | u32::from(stage.run) << LogPiece::RUN_SHIFT };
    // SAFETY: that many bytes have been staged.
    let bytes =
        unsafe { slice::from_raw_parts(stage.bytes.get().cast(), stage.length.replace(0).into()) };
    super::log_piece(piece, bytes);
}

#[defmt::global_logger]
struct Logger;

// SAFETY: contexts share nothing but the ring.
unsafe impl defmt::Logger for Logger {
    #[inline(always)]
    fn acquire() {
        begin();
    }

    unsafe fn flush() {}

    #[inline(always)]
    unsafe fn release() {
        end();
    }

    #[inline(always)]
    unsafe fn write(bytes: &[u8]) {
        append(bytes);
    }
}
