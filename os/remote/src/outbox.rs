//! The board's trace on its way. One piece is out at a time, and the rings keep a batch until the gateway has all of it.

use crate::message::{PIECE_BYTES, Piece, Wanted};

/// The least time from one batch to the next, which lets records gather.
const PAUSE_MS: u64 = 250;
/// An empty batch is sent after this long, which also keeps a router's translation of the address alive.
const QUIET_MS: u64 = 2000;
const PATIENCE_MS: (u32, u32) = (60, 4000);

/// The rings.
pub trait Trace {
    /// Notes what each holds now, and gives the lengths. Without `timeline`, that ring's counts as 0.
    fn gather(&mut self, timeline: bool) -> [u32; 3];
    /// Copies from what has been gathered, which lies one ring behind the other.
    fn read(&self, offset: u32, bytes: &mut [u8]);
    /// Gives back the room of what has been gathered.
    fn release(&mut self);
    /// Empties the timeline.
    fn drop_timeline(&mut self);
}

/// It outlasts a session, so that the next one neither loses nor repeats a batch.
pub struct Outbox {
    wanted: Wanted,
    batch: u32,
    /// Those of the batch that is out, and how much of it has arrived.
    out: Option<([u32; 3], u32)>,
    /// When the last batch was begun.
    began_ms: u64,
    due_ms: u64,
    /// When the piece that is out was first sent, and how often it has been.
    sent: (u64, u32),
    round_trip_ms: u32,
}

impl Default for Outbox {
    fn default() -> Self {
        Outbox {
            wanted: Wanted::Nothing,
            batch: 0,
            out: None,
            began_ms: 0,
            due_ms: 0,
            sent: (0, 0),
            round_trip_ms: 200,
        }
    }
}

impl Outbox {
    pub(crate) fn due_ms(&self) -> u64 {
        self.due_ms
    }

    /// A new session learns at once what is wanted.
    pub(crate) fn resume(&mut self) {
        (self.due_ms, self.sent) = (0, (0, 0));
        if self.out.is_none() {
            (self.batch, self.out) = (self.batch.wrapping_add(1), Some(([0; 3], 0)));
        }
    }

    /// The piece that is to be sent now, if one is, with the number of bytes that it has put into `room`.
    pub(crate) fn poll(
        &mut self,
        trace: &mut impl Trace,
        room: &mut [u8; PIECE_BYTES],
        now_ms: u64,
    ) -> Option<(Piece, usize)> {
        if now_ms < self.due_ms {
            return None;
        }
        if self.out.is_none() {
            let lengths = match self.wanted {
                Wanted::Nothing => [0; 3],
                wanted => trace.gather(wanted == Wanted::Everything),
            };
            if lengths == [0; 3] && now_ms < self.began_ms + QUIET_MS {
                self.due_ms = now_ms + PAUSE_MS;
                return None;
            }
            (self.batch, self.began_ms) = (self.batch.wrapping_add(1), now_ms);
            self.out = Some((lengths, 0));
        }
        let (lengths, offset) = self.out?;
        let left = (lengths.iter().sum::<u32>() - offset) as usize;
        let length = if self.wanted == Wanted::Nothing { 0 } else { left.min(room.len()) };
        trace.read(offset, &mut room[..length]);
        let patience_ms = (2 * self.round_trip_ms + 20).clamp(PATIENCE_MS.0, PATIENCE_MS.1);
        let (first_ms, tries) = self.sent;
        // Loss is usual, so it backs off only when the third try has failed too.
        let wait_ms = (patience_ms << tries.saturating_sub(2).min(6)).min(PATIENCE_MS.1);
        self.sent = (if tries == 0 { now_ms } else { first_ms }, tries + 1);
        self.due_ms = now_ms + u64::from(wait_ms);
        Some((Piece { batch: self.batch, lengths, offset, patience_ms }, length))
    }

    pub(crate) fn acknowledge(
        &mut self,
        trace: &mut impl Trace,
        (batch, bytes, wanted): (u32, u32, Wanted),
        now_ms: u64,
    ) {
        let Some((lengths, offset)) = self.out.filter(|_| batch == self.batch) else { return };
        let total = lengths.iter().sum();
        let is_flowing = ![self.wanted, wanted].contains(&Wanted::Nothing);
        if bytes > total || bytes == offset && bytes != total && is_flowing {
            // It answers a piece that was sent twice.
            return;
        }
        // After a repeat, it is not known which try has been answered. The first may have been, so a slow path is learnt.
        let (first_ms, tries) = core::mem::take(&mut self.sent);
        let sample = (now_ms - first_ms).min(PATIENCE_MS.1.into()) as u32;
        self.round_trip_ms = match tries {
            0 => self.round_trip_ms,
            1 => (3 * self.round_trip_ms + sample) / 4,
            _ => {
                self.round_trip_ms
                    + (sample.saturating_sub(self.round_trip_ms) / 16)
                        .min(self.round_trip_ms / 4 + 1)
            }
        };
        if bytes < total {
            // It stays out even if it is not wanted now, since a repeat may yet bring the gateway all of it.
            self.out = Some((lengths, bytes));
            (self.wanted, self.due_ms) = match (self.wanted, wanted) {
                (Wanted::Nothing, Wanted::Nothing) => (wanted, now_ms + QUIET_MS),
                (_, Wanted::Nothing) => (wanted, now_ms + PAUSE_MS),
                (Wanted::Nothing, _) => (Wanted::Story, now_ms),
                (before, _) => (before, now_ms),
            };
            return;
        } else if total != 0 {
            trace.release();
        }
        // What the timeline has held since it was last read is too old to be placed in time.
        if wanted == Wanted::Everything && self.wanted != wanted {
            trace.drop_timeline();
        }
        (self.out, self.due_ms, self.wanted) = (None, self.began_ms + PAUSE_MS, wanted);
    }
}
