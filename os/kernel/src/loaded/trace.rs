//! A loaded task's logs and failures, which the kernel stamps and copies into its rings.

#[path = "../trace/failure.rs"]
mod failure;
#[path = "../trace/log.rs"]
mod log;

use core::cell::UnsafeCell;

use tussock_abi::call::kernel::{FAULT, LOG, MISSED};
use tussock_runtime::{Backtrace, Cause, Stack};
use tussock_wire::trace::payload::{Fault, LogPiece, Outcome};

use self::failure::Failure;
use super::call::private;

/// Room for a fault's record. Where RAM is scarce, its file name and its message may be cut.
const RECORD_BYTES: usize = if tussock_boards::RAM_BYTES >= 64 << 10 { 512 } else { 160 };

struct Only<T>(T);

// SAFETY: the task has one thread.
unsafe impl<T> Sync for Only<T> {}

static STAGE: Only<log::Stage> = Only(log::Stage::new());
static RECORD: Only<UnsafeCell<[u8; RECORD_BYTES]>> = Only(UnsafeCell::new([0; _]));

#[inline(always)]
fn stage() -> &'static log::Stage {
    &STAGE.0
}

#[inline(always)]
fn log_piece(piece: LogPiece, bytes: &[u8]) {
    private(LOG, bytes.as_ptr().expose_provenance(), bytes.len() | (piece.flags as usize) << 16);
}

pub(super) fn abandon_log() {
    stage().abandon();
}

pub(crate) fn missed_deadlines(deadlines: u32) {
    private(MISSED, deadlines as usize, 0);
}

#[inline(never)]
pub(super) fn fault(cause: Cause, backtrace: Backtrace, stack: &Stack) {
    let failure = Failure::of(cause, backtrace, stack);
    // SAFETY: this runs with checks off and cannot fail, so it never runs inside itself.
    let record = unsafe { &mut *RECORD.0.get() };
    failure.encode(Outcome::Restart, |fault, frames, file| {
        let file = file.get(file.len().saturating_sub(RECORD_BYTES / 4)..).unwrap_or(file);
        let mut length = 0;
        let mut put =
            |byte| record.get_mut(length).map(|place| (*place, length) = (byte, length + 1));
        for word in
            (Fault { file_bytes: file.len() as u32, ..fault }).to_words().iter().chain(frames)
        {
            (0..4).for_each(|byte| _ = put((word >> (8 * byte)) as u8));
        }
        file.iter().chain(failure.message).for_each(|&byte| _ = put(byte));
        private(FAULT, record.as_ptr().expose_provenance(), length);
    });
}
