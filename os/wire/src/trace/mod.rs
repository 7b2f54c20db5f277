//! The trace format.
//!
//! A channel is a run of records. A record is a [`Header`] of three little-endian words, then a
//! payload padded to a whole word. A payload is the fixed words of its kind (see [`payload`]), then a
//! tail of bytes. A reader skips kinds that it does not know.

pub mod payload;

use crate::words::codes;
pub use crate::words::split_words;

/// The version that [`payload::Identity`] reports. New kinds and new values do not change it.
pub const VERSION: u32 = 1;

/// Bytes in a [`Header`].
pub const HEADER_BYTES: usize = 12;

/// The longest payload.
pub const MAX_PAYLOAD_BYTES: usize = 1023;

/// Where the sequence number starts in a header's first word. It fills the rest of the word.
pub const SEQUENCE_SHIFT: u32 = 19;

/// Sequence numbers count modulo this.
pub const SEQUENCE_MODULUS: u32 = 1 << (32 - SEQUENCE_SHIFT);

codes! {
    /// What a record says. Code 0 is never written.
    Kind {
        /// Any channel: records before this one did not fit the ring. [`payload::Lost`].
        Lost = 1,
        /// Control: the first record after each reset. [`payload::Identity`].
        Boot = 2,
        /// Control: opens each summary, four times a second, so that a reader can join at any time.
        /// [`payload::Identity`].
        Heartbeat = 3,
        /// Control: names the origin and gives its totals; sent before its first run and in each
        /// summary. [`payload::Usage`].
        Usage = 4,
        /// Control: one of the origin's histograms, in a summary, if it has changed.
        /// [`payload::Latency`].
        Latency = 5,
        /// Control: the origin failed. [`payload::Fault`].
        Fault = 6,
        /// Control: the origin runs again after a fault. [`payload::Restart`].
        Restart = 7,
        /// Control: the origin, a task, has ended. No payload.
        Exit = 8,
        /// Log: a piece of one raw defmt frame, which has no timestamp of its own.
        /// [`payload::LogPiece`].
        Log = 9,
        /// Log: the payload is bytes that the origin wrote to the console. It may end inside a line
        /// or a character.
        Console = 10,
        /// Log: an LED or a button changed. [`payload::Pin`].
        Pin = 11,
        /// Timeline: the origin, a task or [`Origin::IDLE`], now runs on the core. No payload.
        Switch = 12,
        /// Timeline: the origin, a handler, starts. No payload.
        HandlerEnter = 13,
        /// Timeline: the origin, a handler, ends. No payload.
        HandlerExit = 14,
        /// Log: the origin, a periodic task, was late. [`payload::Missed`].
        Missed = 15,
        /// Control: the origin is a loaded task. It is sent before its first run and in each summary.
        /// [`payload::Component`].
        Component = 16,
        /// Control: an update has taken a step. [`payload::Deploy`].
        Deploy = 17,
        /// Control: the state of updates, after each change and in each summary, before the
        /// components. [`payload::Installed`].
        Installed = 18,
        /// Control: the totals of the origin, an eBPF handler, behind its component and its variables.
        /// [`payload::Handler`].
        Handler = 19,
        /// Control: part of that handler's statics or of one of its maps, in a summary. [`payload::Variables`].
        Variables = 20,
        /// Control: a run of the origin's eBPF handler ended early. [`payload::HandlerFault`].
        HandlerFault = 21,
        /// Log: the origin, an eBPF handler, has traced. [`payload::HandlerTrace`].
        HandlerTrace = 22,
        /// Timeline: an agent writes this, and no kernel. The records that follow were held back, so they may be
        /// older than what the other channels have said. It has the time of the first of them, and the sequence
        /// number before that one's. [`payload::Withheld`].
        Withheld = 23,
        /// Control: the origin has taken a step in recovering its persistent state. [`payload::Persist`].
        Persist = 24,
        /// Timeline: the origin has committed a transaction. No payload.
        Commit = 25,
    }
}

/// Who a record is about. The kernel stamps it, so a task cannot speak for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Origin(pub u32);

impl Origin {
    /// A core with no task to run.
    pub const IDLE: Origin = Origin::new(0, 0, 0);

    /// The kernel itself.
    pub const KERNEL: Origin = Origin::new(0, 0, 0xffff);

    /// The first context that is a handler. The interrupt's number is added to it.
    pub const FIRST_HANDLER: u16 = 0x8000;

    /// Packs the three fields.
    pub const fn new(component: u8, generation: u8, context: u16) -> Self {
        Origin((component as u32) << 24 | (generation as u32) << 16 | context as u32)
    }

    /// Whose ELF decodes the record's logs and addresses. 0 is the firmware.
    pub const fn component(self) -> u8 {
        (self.0 >> 24) as u8
    }

    /// Counts the replacements of the component.
    pub const fn generation(self) -> u8 {
        (self.0 >> 16) as u8
    }

    /// The task or handler. A task keeps its number when it restarts.
    pub const fn context(self) -> u16 {
        self.0 as u16
    }
}

/// The start of every record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// A [`Kind`]'s code, below 64.
    pub kind: u8,
    /// The core that wrote the record, below 8.
    pub core: u8,
    /// Bytes of payload, without padding.
    pub length: u16,
    /// Counts the records written to this channel, through resets that keep the ring. A jump means
    /// that bytes were lost on the way to the reader.
    pub sequence: u16,
    /// The low word of the trace clock, which goes on through resets that keep the ring. A handler
    /// may overtake the writer that it interrupts, so neighbours can be slightly out of order.
    pub ticks: u32,
    /// Who the record is about.
    pub origin: Origin,
}

impl Header {
    /// The first word, without its sequence number.
    #[inline(always)]
    pub const fn first_word(kind: u8, core: u8, length: usize) -> u32 {
        length as u32 | (kind as u32) << 10 | (core as u32) << 16
    }

    /// The header as it is sent.
    pub const fn to_words(self) -> [u32; 3] {
        let first = Self::first_word(self.kind, self.core, self.length as usize);
        [first | (self.sequence as u32) << SEQUENCE_SHIFT, self.ticks, self.origin.0]
    }

    /// Reads the header at the start of `bytes`, if they are long enough.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let ([first, ticks, origin], _) = split_words(bytes)?;
        Some(Header {
            kind: (first >> 10 & 63) as u8,
            core: (first >> 16 & 7) as u8,
            length: (first & 1023) as u16,
            sequence: (first >> SEQUENCE_SHIFT) as u16,
            ticks,
            origin: Origin(origin),
        })
    }

    /// Bytes in the whole record, with its padding.
    pub const fn record_bytes(self) -> usize {
        HEADER_BYTES + (self.length as usize).next_multiple_of(4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_layout_is_fixed() {
        let header = Header {
            kind: Kind::Fault as u8,
            core: 1,
            length: 1021,
            sequence: 8191,
            ticks: 7,
            origin: Origin::new(2, 3, 4),
        };
        assert_eq!(header.to_words(), [0xfff9_1bfd, 7, 0x0203_0004]);
        let bytes: Vec<u8> = header.to_words().iter().flat_map(|word| word.to_le_bytes()).collect();
        assert_eq!(Header::parse(&bytes), Some(header));
        assert_eq!(Header::parse(&bytes[..11]), None);
        assert_eq!(header.record_bytes(), 1036);
    }
}
