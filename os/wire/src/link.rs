//! The link, on which a host updates a board. It needs only a stream of bytes each way.
//!
//! A frame is a zero, a message and its CRC-32 in COBS, and another zero. So a damaged frame is dropped
//! alone, and frames can share a serial port with text. A message is a word that holds [`VERSION`], a
//! type and a tag, and then its body.
//!
//! The host sends one request and waits for the reply with the same tag. Any request may be repeated,
//! and each reply says what the board needs next, so a transfer goes on after any loss.

use crc::{CRC_32_ISO_HDLC, Crc, NoTable};

use crate::package::Flaw;
use crate::words::{codes, payloads, put_words, split_words};

/// The version of the link.
pub const VERSION: u8 = 1;

/// The checksum of frames, and of a board's own records.
pub const CRC: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISO_HDLC);

/// The most bytes in the frame of a reply.
pub const REPLY_BYTES: usize = frame_bytes(4 * Status::WORDS);

/// The most bytes in the frame of a message with that long a body.
pub const fn frame_bytes(body: usize) -> usize {
    2 + cobs::max_encoding_length(body + 8)
}

/// What a host asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// Nothing but the [`Status`].
    Status,
    /// To carry out an order.
    Order(&'a [u8]),
    /// The bytes that were needed.
    Chunk(Need, &'a [u8]),
    /// That the order with this counter has passed its trial.
    Confirm(u32),
    /// For a host without a probe: up to that many words from that address, which the board answers with
    /// [`words_frame`]. It gives only its trace, its vectors with its build ID, and its identity.
    Read(u32, u32),
    /// For the same: that the read offset at that address, which is a trace ring's, is now that. It is answered as a read of nothing.
    Release(u32, u32),
}

/// What a board answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    /// No transfer is under way.
    Status(Status),
    /// One is.
    Need(Need),
    /// One has been given up or was never begun, and nothing has changed.
    Refused(Refused),
}

payloads! {
    /// The state of a board.
    Status {
        /// The newest ABI that it offers.
        abi,
        /// The longest body that it can take.
        max_body,
        /// The counter of the last order that it carried out.
        counter,
        /// A [`crate::trace::payload::Standing`].
        standing,
        /// If it went back, a [`crate::trace::payload::Retreat`].
        retreat,
        /// The first word of the SHA-256 of the key that it trusts.
        key_id,
    }

    /// The place in a transfer. The first chunk of a package holds at least its header.
    Need {
        /// The position of the package in the order.
        entry,
        /// The offset in the package.
        offset,
    }

    /// Why a board said no.
    Refused {
        /// A [`Refusal`].
        reason,
        /// What was asked for, where the reason has such a number.
        asked,
        /// What the board has.
        offered,
    }
}

codes! {
    /// A reason to say no.
    Refusal {
        /// An order or a package ends too soon.
        Truncated = 1,
        /// It contradicts itself or its order.
        Malformed = 2,
        /// It, or the link, is in a format that the board does not know. The numbers are the formats.
        Format = 3,
        /// The order is not signed with the key that the board trusts.
        Signature = 4,
        /// The order is for another board.
        OtherBoard = 5,
        /// The order is old. The numbers are its counter and the board's.
        Replayed = 6,
        /// It needs a newer kernel. The numbers are the ABIs.
        Abi = 7,
        /// The package is for another type of board.
        OtherBoardType = 8,
        /// The package is not the one that the order names.
        Tampered = 9,
        /// The order has too many tasks. The numbers are counts.
        TooManyTasks = 10,
        /// They do not fit the store. The numbers are bytes.
        NoFlash = 11,
        /// They do not fit the RAM for tasks. The numbers are bytes.
        NoRam = 12,
        /// Flash did not take what was written to it.
        FlashFailed = 13,
        /// The board was flashed without a key.
        NoKey = 14,
        /// The order has a kernel, and the board has no bootloader.
        NoBootloader = 15,
        /// The kernel does not fit its slot. The numbers are bytes.
        KernelTooLarge = 16,
        /// A new kernel is on trial.
        KernelOnTrial = 17,
    }
}

impl Refusal {
    /// The refusal with its numbers.
    pub const fn with(self, asked: u32, offered: u32) -> Refused {
        Refused { reason: self as u32, asked, offered }
    }
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        refusal.with(0, 0)
    }
}

impl From<Flaw> for Refused {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::Truncated => Refusal::Truncated.into(),
            Flaw::Malformed => Refusal::Malformed.into(),
            Flaw::Format(format) => Refusal::Format.with(format, crate::package::FORMAT),
        }
    }
}

/// A frame that has arrived whole.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    version: u8,
    kind: u8,
    /// What the reply repeats.
    pub tag: u16,
    body: &'a [u8],
}

impl<'a> Message<'a> {
    /// What it asks, or why a board cannot tell. A reply that comes back to its sender is `None`.
    pub fn request(&self) -> Option<Result<Request<'a>, Refused>> {
        let request = match self.kind {
            0x80.. => return None,
            _ if self.version != VERSION => {
                return Some(Err(Refusal::Format.with(self.version.into(), VERSION.into())));
            }
            1 => Some(Request::Status),
            2 => Some(Request::Order(self.body)),
            3 => Need::parse(self.body).map(|(need, bytes)| Request::Chunk(need, bytes)),
            4 => split_words(self.body).map(|([counter], _)| Request::Confirm(counter)),
            5 => split_words(self.body).map(|([address, words], _)| Request::Read(address, words)),
            6 => split_words(self.body)
                .map(|([address, offset], _)| Request::Release(address, offset)),
            _ => None,
        };
        Some(request.ok_or(Refusal::Malformed.into()))
    }

    /// The memory, if it answers a [`Request::Read`].
    pub fn words(&self) -> Option<&'a [u8]> {
        ((self.kind, self.version) == (0x84, VERSION)).then_some(self.body)
    }

    /// What it answers. A refusal is the same in every version.
    pub fn reply(&self) -> Option<Reply> {
        match (self.kind, self.version) {
            (0x81, VERSION) => Some(Reply::Status(Status::parse(self.body)?.0)),
            (0x82, VERSION) => Some(Reply::Need(Need::parse(self.body)?.0)),
            (0x83, _) => Some(Reply::Refused(Refused::parse(self.body)?.0)),
            _ => None,
        }
    }
}

impl Request<'_> {
    /// Writes its frame, if that fits, and gives it.
    pub fn frame<'a>(&self, tag: u16, into: &'a mut [u8]) -> Option<&'a [u8]> {
        match *self {
            Request::Status => frame(1, tag, &[], &[], into),
            Request::Order(order) => frame(2, tag, &[], order, into),
            Request::Chunk(need, bytes) => frame(3, tag, &need.to_words(), bytes, into),
            Request::Confirm(counter) => frame(4, tag, &[counter], &[], into),
            Request::Read(address, words) => frame(5, tag, &[address, words], &[], into),
            Request::Release(address, offset) => frame(6, tag, &[address, offset], &[], into),
        }
    }
}

impl Reply {
    /// Writes its frame, and gives it.
    pub fn frame<'a>(&self, tag: u16, into: &'a mut [u8; REPLY_BYTES]) -> &'a [u8] {
        let frame = match self {
            Reply::Status(status) => frame(0x81, tag, &status.to_words(), &[], into),
            Reply::Need(need) => frame(0x82, tag, &need.to_words(), &[], into),
            Reply::Refused(refused) => frame(0x83, tag, &refused.to_words(), &[], into),
        };
        frame.unwrap_or_default()
    }
}

/// Writes the answer to a [`Request::Read`], and gives it.
pub fn words_frame<'a>(tag: u16, memory: &[u8], into: &'a mut [u8]) -> &'a [u8] {
    frame(0x84, tag, &[], memory, into).unwrap_or_default()
}

fn frame<'a>(
    kind: u8,
    tag: u16,
    words: &[u32],
    tail: &[u8],
    into: &'a mut [u8],
) -> Option<&'a [u8]> {
    let mut front = [0; 4 + 4 * Status::WORDS];
    let first = u32::from(VERSION) | u32::from(kind) << 8 | u32::from(tag) << 16;
    put_words(put_words(&mut front, &[first]), words);
    let front = front.get(..4 + 4 * words.len())?;
    let mut digest = CRC.digest();
    digest.update(front);
    digest.update(tail);

    let mut encoder = cobs::CobsEncoder::new(into.get_mut(1..)?);
    for part in [front, tail, &digest.finalize().to_le_bytes()] {
        encoder.push(part).ok()?;
    }
    let end = 1 + encoder.finalize();
    (*into.get_mut(end)?, into[0]) = (0, 0);
    into.get(..=end)
}

/// Finds the frames in a stream. One that is damaged or longer than `N` bytes is dropped.
pub struct Deframer<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Deframer<N> {
    /// One that has seen nothing.
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Deframer { bytes: [0; N], length: 0 }
    }

    /// Takes the next byte, and gives the message that it completes.
    pub fn push(&mut self, byte: u8) -> Option<Message<'_>> {
        if byte != 0 {
            if let Some(place) = self.bytes.get_mut(self.length) {
                *place = byte;
            }
            self.length = self.length.saturating_add(1);
            return None;
        }
        let frame = self.bytes.get_mut(..core::mem::take(&mut self.length))?;
        let length = cobs::decode_in_place(frame).ok()?;
        let (message, checksum) = frame.get(..length)?.split_last_chunk()?;
        let (&[version, kind, low, high], body) = message.split_first_chunk()?;
        (CRC.checksum(message) == u32::from_le_bytes(*checksum)).then_some(Message {
            version,
            kind,
            tag: u16::from_le_bytes([low, high]),
            body,
        })
    }
}
