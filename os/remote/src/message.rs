//! What the two ends say. A message is a byte for its kind, some little-endian words, and a tail of bytes.

use alloc::vec::Vec;

use tussock_wire::order::{BoardId, SIGNATURE_BYTES};
use tussock_wire::package::BUILD_ID_BYTES;
use tussock_wire::words::{put_words, split_words};

use crate::Binding;
use crate::channel::MAX_MESSAGE_BYTES;

/// What the service signs to admit a board. No order and no kernel starts as it does.
pub fn admission(board: &BoardId, binding: &Binding) -> Vec<u8> {
    [b"TUSG\x01\0\0\0".as_slice(), board, binding].concat()
}

/// What a board says of itself in the last message of the handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hello {
    /// What its orders must name.
    pub board: BoardId,
    /// That of its firmware.
    pub build_id: [u8; BUILD_ID_BYTES],
    /// That of the key that it trusts.
    pub key_id: u32,
    /// It differs for each boot.
    pub epoch: u32,
    /// Whether its kernel can be replaced.
    pub has_bootloader: bool,
}

impl Hello {
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let words = [self.key_id, self.epoch, self.has_bootloader.into()].map(u32::to_le_bytes);
        [words.as_flattened(), &self.board, &self.build_id].concat()
    }

    /// A later version may say more behind it.
    #[cfg(feature = "host")]
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let ([key_id, epoch, flags], rest) = split_words(bytes)?;
        let (&board, rest) = rest.split_first_chunk()?;
        let (build_id, has_bootloader) = (*rest.first_chunk()?, flags & 1 != 0);
        Some(Hello { board, build_id, key_id, epoch, has_bootloader })
    }
}

/// How much of its trace a board is to send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// It stays in the rings, since nobody would store it.
    Nothing,
    /// The rings `Control` and `Log`.
    Story,
    /// The timeline too.
    Everything,
}

/// A stretch of a *batch*, which is what the three rings held at one moment, one behind the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// It counts the batches of one boot.
    pub batch: u32,
    pub lengths: [u32; 3],
    pub offset: u32,
    /// How long the board waits for an answer.
    pub patience_ms: u32,
}

/// The most bytes of trace in one message.
pub const PIECE_BYTES: usize = MAX_MESSAGE_BYTES - 1 - 4 * 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// From the board. An empty batch only says that it is there.
    Trace(Piece, &'a [u8]),
    /// From the board: frames of the link.
    Reply(&'a [u8]),
    /// The service's signature of the [`admission`].
    Admit(&'a [u8; SIGNATURE_BYTES]),
    /// The gateway has that many bytes of that batch.
    Receipt {
        batch: u32,
        bytes: u32,
        wanted: Wanted,
    },
    /// A frame of the link.
    Request(&'a [u8]),
    Reset,
}

impl<'a> Message<'a> {
    /// A kind that only a later version knows is `None` too.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        Some(match bytes.split_first()? {
            (1, rest) => {
                let ([batch, control, log, timeline, offset, patience_ms], tail) =
                    split_words(rest)?;
                let lengths = [control, log, timeline];
                Message::Trace(Piece { batch, lengths, offset, patience_ms }, tail)
            }
            (2, rest) => Message::Reply(rest),
            (3, rest) => Message::Admit(rest.first_chunk()?),
            (4, rest) => {
                let ([batch, bytes, wanted], _) = split_words(rest)?;
                let all = [Wanted::Nothing, Wanted::Story, Wanted::Everything];
                Message::Receipt { batch, bytes, wanted: *all.get(wanted as usize)? }
            }
            (5, rest) => Message::Request(rest),
            (6, _) => Message::Reset,
            _ => return None,
        })
    }

    /// Writes it, if it fits, and gives it.
    pub fn write<'b>(&self, room: &'b mut [u8; MAX_MESSAGE_BYTES]) -> Option<&'b [u8]> {
        let (kind, words, tail): (u8, &[u32], &[u8]) = match *self {
            Message::Trace(Piece { batch, lengths: [a, b, c], offset, patience_ms }, tail) => {
                (1, &[batch, a, b, c, offset, patience_ms], tail)
            }
            Message::Reply(frames) => (2, &[], frames),
            Message::Admit(signature) => (3, &[], signature),
            Message::Receipt { batch, bytes, wanted } => (4, &[batch, bytes, wanted as u32], &[]),
            Message::Request(frame) => (5, &[], frame),
            Message::Reset => (6, &[], &[]),
        };
        room[0] = kind;
        put_words(&mut room[1..], words).get_mut(..tail.len())?.copy_from_slice(tail);
        room.get(..1 + 4 * words.len() + tail.len())
    }
}
