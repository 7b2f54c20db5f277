//! Joins the pieces of each context's log into one defmt frame.

use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::LogPiece;

/// The longest log, as the board encodes it.
pub const MAX_LOG_BYTES: usize = 16_384;

/// How many contexts may be in the middle of a log.
const MAX_OPEN_LOGS: usize = 64;

pub enum Joined {
    Unfinished,
    Frame(Vec<u8>),
    TooLong,
}

#[derive(Default)]
pub struct Pieces {
    /// By context and its run, the least recently written first.
    open: Vec<((Origin, u32), Vec<u8>)>,
}

impl Pieces {
    pub fn add(&mut self, origin: Origin, piece: LogPiece, bytes: &[u8]) -> Joined {
        let writer = (origin, piece.flags >> LogPiece::RUN_SHIFT);
        let open = self.open.iter().position(|(other, _)| *other == writer);
        let mut frame = match open.map(|index| self.open.remove(index)) {
            _ if piece.flags & LogPiece::FIRST != 0 => Vec::new(),
            Some((_, frame)) => frame,
            None => return Joined::Unfinished,
        };
        frame.extend_from_slice(bytes);
        if frame.len() > MAX_LOG_BYTES {
            return Joined::TooLong;
        }
        if piece.flags & LogPiece::LAST != 0 {
            return Joined::Frame(frame);
        }
        if self.open.len() == MAX_OPEN_LOGS {
            self.open.remove(0);
        }
        self.open.push((writer, frame));
        Joined::Unfinished
    }

    /// Forgets every unfinished log, since one of its pieces may be missing.
    pub fn clear(&mut self) {
        self.open.clear();
    }
}
