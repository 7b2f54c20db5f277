//! Writes records as a kernel would.

use tussock_api::event::{Detail, Event};
use tussock_board_spec::Board;
use tussock_trace::Decoder;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{Identity, LogPiece, Reset, Usage};
use tussock_wire::trace::{Header, Kind, Origin, SEQUENCE_MODULUS, VERSION};

pub const BUILD: &[u8; 4] = b"\xab\xcd\x01\x23";
pub const TICKS_PER_US: u64 = 25;
pub const ALPHA: Origin = Origin::new(0, 0, 1);
pub const BETA: Origin = Origin::new(0, 0, 2);

pub fn board() -> &'static Board {
    tussock_board_spec::find("virtual-m4").unwrap()
}

/// A decoder that knows [`BUILD`], in which statement 1 is `info!("count {=u32}")`.
pub fn decoder() -> Decoder {
    let mut decoder = Decoder::new(board());
    decoder.add_symbols(crate::elf::symbols(BUILD, &[("info", "count {=u32}")]));
    decoder
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub records: Vec<(Channel, Vec<u8>)>,
    pub ticks: u64,
    sequences: [u16; 3],
}

impl Stream {
    /// A board that has booted and named two tasks.
    pub fn booted() -> Self {
        let mut stream = Stream::default();
        stream.power_on();
        stream
    }

    pub fn power_on(&mut self) -> &mut Self {
        (self.ticks, self.sequences) = (0, [0; 3]);
        self.identity(Kind::Boot, Reset::PowerOn, BUILD).names()
    }

    pub fn heartbeat(&mut self) -> &mut Self {
        self.identity(Kind::Heartbeat, Reset::PowerOn, BUILD).names()
    }

    pub fn identity(&mut self, kind: Kind, reset: Reset, build: &[u8]) -> &mut Self {
        let identity = Identity {
            version: VERSION,
            ticks_high: (self.ticks >> 32) as u32,
            tick_hz: board().tick_hz,
            reset: reset as u32,
            ..Identity::default()
        };
        self.record(kind, Origin::KERNEL, &identity.to_words(), build)
    }

    fn names(&mut self) -> &mut Self {
        self.usage(ALPHA, "alpha", 0).usage(BETA, "beta", 0)
    }

    pub fn usage(&mut self, origin: Origin, name: &str, busy_ticks: u32) -> &mut Self {
        let usage = Usage { busy_ticks, ..Usage::default() };
        self.record(Kind::Usage, origin, &usage.to_words(), name.as_bytes())
    }

    pub fn count(&mut self, origin: Origin, count: u32) -> &mut Self {
        self.log(origin, &[&[1, 0][..], &count.to_le_bytes()].concat())
    }

    pub fn log(&mut self, origin: Origin, frame: &[u8]) -> &mut Self {
        let pieces = frame.len().div_ceil(1000);
        for (number, piece) in (1..).zip(frame.chunks(1000)) {
            let first = if number == 1 { LogPiece::FIRST } else { 0 };
            let last = if number == pieces { LogPiece::LAST } else { 0 };
            self.record(Kind::Log, origin, &[first | last], piece);
        }
        self
    }

    pub fn print(&mut self, origin: Origin, bytes: &[u8]) -> &mut Self {
        self.record(Kind::Console, origin, &[], bytes)
    }

    pub fn wait_us(&mut self, micros: u64) -> &mut Self {
        self.ticks += micros * TICKS_PER_US;
        self
    }

    pub fn record(&mut self, kind: Kind, origin: Origin, words: &[u32], tail: &[u8]) -> &mut Self {
        let channel = match kind {
            Kind::Log | Kind::Console | Kind::Pin | Kind::Missed | Kind::Lost => Channel::Log,
            Kind::Switch | Kind::HandlerEnter | Kind::HandlerExit | Kind::Commit => {
                Channel::Timeline
            }
            _ => Channel::Control,
        };
        self.coded(channel, kind as u8, origin, &[&bytes_of(words), tail].concat())
    }

    /// Writing a record takes one tick.
    pub fn coded(
        &mut self,
        channel: Channel,
        kind: u8,
        origin: Origin,
        payload: &[u8],
    ) -> &mut Self {
        let sequence = self.sequences[channel as usize];
        self.sequences[channel as usize] = (sequence + 1) % SEQUENCE_MODULUS as u16;
        let (length, ticks) = (payload.len() as u16, self.ticks as u32);
        let header = Header { kind, core: 0, length, sequence, ticks, origin };
        let mut bytes = [&bytes_of(&header.to_words()), payload].concat();
        bytes.resize(header.record_bytes(), 0xee);
        self.records.push((channel, bytes));
        self.ticks += 1;
        self
    }

    /// Decodes everything as one poll.
    pub fn decode(&self, mut decoder: Decoder) -> Vec<Event> {
        let mut events = feed(&mut decoder, &poll(&self.records));
        events.extend(decoder.finish());
        events
    }

    pub fn story(&self) -> Vec<String> {
        story(&self.decode(decoder()))
    }
}

pub fn poll(records: &[(Channel, Vec<u8>)]) -> [Vec<u8>; 3] {
    let mut poll = <[Vec<u8>; 3]>::default();
    records.iter().for_each(|(channel, bytes)| poll[*channel as usize].extend(bytes));
    poll
}

pub fn feed(decoder: &mut Decoder, poll: &[Vec<u8>; 3]) -> Vec<Event> {
    decoder.feed(poll.each_ref().map(Vec::as_slice))
}

/// A line for each event but the summaries.
pub fn story(events: &[Event]) -> Vec<String> {
    let line = |Event { t_us, name, detail }: &Event| {
        let text = match detail {
            Detail::Usage { .. } | Detail::Heap { .. } => return None,
            Detail::Boot { reset, .. } => format!("boot {reset:?}"),
            Detail::Log { message, .. } => message.clone(),
            Detail::Gap { lost: Some(lost), .. } => format!("gap of {lost}"),
            Detail::Gap { lost: None, .. } => "gap".to_owned(),
            other => format!("{other:?}"),
        };
        Some(format!("{t_us} {name}: {text}"))
    };
    events.iter().filter_map(line).collect()
}
