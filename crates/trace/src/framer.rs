//! Cuts one channel's bytes into records, and finds the next record after garbage.

use std::collections::VecDeque;

use tussock_wire::handler::Event;
use tussock_wire::package::Hash;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{
    Component, Deploy, Fault, Handler, HandlerFault, HandlerTrace, Identity, Installed, Latency,
    LogPiece, Lost, Missed, Persist, Pin, Restart, Usage, Variables, Withheld,
};
use tussock_wire::trace::{HEADER_BYTES, Header, Kind, SEQUENCE_MODULUS};

/// The room that is kept between polls. A server has thousands of decoders, and one burst must not swell them for good.
const IDLE_BYTES: usize = 1024;

pub struct Record {
    pub header: Header,
    pub payload: Vec<u8>,
}

impl Record {
    pub fn kind(&self) -> Option<Kind> {
        Kind::from_code(self.header.kind.into())
    }

    /// What a boot or a heartbeat says, and its build ID.
    pub fn identity(&self) -> Option<(Identity, &[u8])> {
        matches!(self.kind()?, Kind::Boot | Kind::Heartbeat).then_some(())?;
        Identity::parse(&self.payload)
    }
}

pub enum Item {
    Record(Record),
    /// Bytes that are not records start here.
    Garbage,
}

pub fn next_sequence(sequence: u16) -> u16 {
    (sequence + 1) % SEQUENCE_MODULUS as u16
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// Nothing has been read. A stream starts between two records.
    Start,
    /// Between two records, with the next one's sequence number.
    Before(u16),
    /// Somewhere in garbage.
    Lost,
}

enum Verdict {
    Record(Header),
    Garbage,
    NeedMore,
}

pub struct Framer {
    channel: Channel,
    cores: u8,
    position: Position,
    /// Never more than one record and a header between calls.
    pending: Vec<u8>,
}

impl Framer {
    pub fn new(channel: Channel, cores: u8) -> Self {
        Framer { channel, cores, position: Position::Start, pending: Vec::new() }
    }

    /// Whether the bytes so far end inside a record.
    pub fn is_cut(&self) -> bool {
        !self.pending.is_empty() && self.position != Position::Lost
    }

    pub fn push(&mut self, bytes: &[u8], items: &mut VecDeque<Item>) {
        self.pending.extend_from_slice(bytes);
        let mut start = 0;
        loop {
            let rest = &self.pending[start..];
            match self.judge(rest) {
                Verdict::NeedMore => break,
                Verdict::Record(header) => {
                    let payload = rest[HEADER_BYTES..][..header.length.into()].to_vec();
                    items.push_back(Item::Record(Record { header, payload }));
                    self.position = Position::Before(next_sequence(header.sequence));
                    start += header.record_bytes();
                }
                Verdict::Garbage => {
                    if self.position != Position::Lost {
                        items.push_back(Item::Garbage);
                    }
                    self.position = Position::Lost;
                    start += 1;
                }
            }
        }
        self.pending.drain(..start);
        self.pending.shrink_to(IDLE_BYTES);
    }

    /// Records have no checksum. A header is believed if it continues the sequence, if it starts one
    /// between two records, or if the header after it continues its own.
    fn judge(&self, bytes: &[u8]) -> Verdict {
        let Some(header) = Header::parse(bytes) else { return Verdict::NeedMore };
        let expected = self.position == Position::Before(header.sequence);
        // A kind from a newer kernel is skipped, but is too weak a sign to resynchronise on.
        if !self.fits(header).unwrap_or(expected && header.kind != 0) {
            return Verdict::Garbage;
        }
        let Some(after) = bytes.get(header.record_bytes()..) else { return Verdict::NeedMore };
        let starts = match self.position {
            Position::Start => true,
            Position::Before(_) => header.sequence == 0,
            Position::Lost => false,
        };
        if expected || starts {
            return Verdict::Record(header);
        }
        match Header::parse(after) {
            None => Verdict::NeedMore,
            Some(next)
                if next.sequence == next_sequence(header.sequence)
                    && self.fits(next) == Some(true) =>
            {
                Verdict::Record(header)
            }
            Some(_) => Verdict::Garbage,
        }
    }

    /// Whether a kernel could have written the header to this channel, if its kind is known.
    fn fits(&self, header: Header) -> Option<bool> {
        let at_least = |words: usize| usize::from(header.length) >= 4 * words;
        let exactly = |words: usize| usize::from(header.length) == 4 * words;
        let (channel, length_fits) = match Kind::from_code(header.kind.into())? {
            Kind::Lost => (self.channel, exactly(Lost::WORDS)),
            Kind::Boot | Kind::Heartbeat => (Channel::Control, at_least(Identity::WORDS)),
            Kind::Usage => (Channel::Control, at_least(Usage::WORDS)),
            Kind::Latency => (Channel::Control, at_least(Latency::WORDS)),
            Kind::Fault => (Channel::Control, at_least(Fault::WORDS)),
            Kind::Restart => (Channel::Control, exactly(Restart::WORDS)),
            Kind::Exit => (Channel::Control, exactly(0)),
            Kind::Component => (Channel::Control, at_least(Component::WORDS)),
            Kind::Deploy => (Channel::Control, at_least(Deploy::WORDS)),
            Kind::Installed => {
                let with_settings = Installed::WORDS + size_of::<Hash>() / 4;
                (Channel::Control, exactly(Installed::WORDS) || exactly(with_settings))
            }
            Kind::Handler => (Channel::Control, exactly(Handler::WORDS + Event::WORDS)),
            Kind::Variables => (Channel::Control, at_least(Variables::WORDS)),
            Kind::HandlerFault => (Channel::Control, exactly(HandlerFault::WORDS + Event::WORDS)),
            Kind::HandlerTrace => (Channel::Log, exactly(HandlerTrace::WORDS)),
            Kind::Log => (Channel::Log, at_least(LogPiece::WORDS)),
            Kind::Missed => (Channel::Log, exactly(Missed::WORDS)),
            Kind::Console => (Channel::Log, true),
            Kind::Pin => (Channel::Log, exactly(Pin::WORDS)),
            Kind::Withheld => (Channel::Timeline, exactly(Withheld::WORDS)),
            Kind::Persist => (Channel::Control, at_least(Persist::WORDS)),
            Kind::Switch | Kind::HandlerEnter | Kind::HandlerExit | Kind::Commit => {
                (Channel::Timeline, exactly(0))
            }
        };
        Some(channel == self.channel && length_fits && header.core < self.cores)
    }
}
