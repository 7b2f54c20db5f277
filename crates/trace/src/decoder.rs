//! Gives each record its meaning.

use std::sync::Arc;

use tussock_api::event::{Detail, Event, Reset, WITHHELD};
use tussock_api::power::Supply;
use tussock_board_spec::Board;
use tussock_wire::rtt::Channel;
use tussock_wire::trace::payload::{
    self, Component, Identity, Installed, LogPiece, Lost, Missed, Pin, Restart, Usage, Withheld,
};
use tussock_wire::trace::{Kind, Origin, VERSION};

use crate::clock::Clock;
use crate::console::Console;
use crate::contexts::Contexts;
use crate::framer::Record;
use crate::handlers::Handlers;
use crate::merge::{Merge, Next};
use crate::pieces::{Joined, MAX_LOG_BYTES, Pieces};
use crate::recall::Recall;
use crate::roster::Roster;
use crate::symbols::{BuildSymbols, MAX_BUILD_ID_BYTES, Symbols, SymbolsError};
use crate::{backtrace, deploy, latency, persist};

/// How many ELF files [`Decoder::add_build`] keeps: those of three builds with every task changed.
const LIBRARY_FILES: usize = 64;

/// Decodes one run of one board.
pub struct Decoder {
    board: &'static Board,
    library: Vec<Arc<Symbols>>,
    /// The build that the board last reported. Until it has, its records mean nothing.
    build_id: Option<String>,
    /// Whether a gap already stands for the records that are skipped until it has.
    skipping: bool,
    /// Whether this is the first summary since then, which has yet to name some contexts.
    joining: bool,
    merge: Merge,
    clock: Clock,
    recall: Recall,
    contexts: Contexts,
    console: Console,
    pieces: Pieces,
    roster: Roster,
    handlers: Handlers,
    events: Vec<Event>,
}

impl Decoder {
    /// A decoder for a run that is about to begin.
    pub fn new(board: &'static Board) -> Self {
        Decoder {
            board,
            library: Vec::new(),
            build_id: None,
            skipping: false,
            joining: false,
            merge: Merge::new(board.cores),
            clock: Clock::new(board.tick_hz, 0),
            recall: Recall::default(),
            contexts: Contexts::default(),
            console: Console::default(),
            pieces: Pieces::default(),
            roster: Roster::default(),
            handlers: Handlers::default(),
            events: Vec::new(),
        }
    }

    /// A decoder for a run that another has followed until `after_t_us`. Its events start with a gap
    /// and go on from the next heartbeat.
    pub fn resume(board: &'static Board, after_t_us: u64) -> Self {
        let clock = Clock::new(board.tick_hz, after_t_us);
        let mut decoder = Decoder { clock, ..Decoder::new(board) };
        decoder.skip("the connection to the board was interrupted");
        decoder
    }

    /// Adds a build. Each of its ELF files is used only while the board reports that file's build ID.
    pub fn add_symbols(&mut self, symbols: Arc<Symbols>) {
        self.library.retain(|known| known.build_id() != symbols.build_id());
        symbols.handlers().iter().cloned().for_each(|handler| self.handlers.learn(handler));
        symbols.tasks().iter().cloned().for_each(|task| self.add_symbols(task));
        self.library.push(symbols);
    }

    /// The same for a run that gets build after build. It parses only the files that it lacks, and forgets
    /// those that were added longest ago.
    pub fn add_build(&mut self, build: &[u8]) -> Result<(), SymbolsError> {
        let symbols = self.read_build(build)?;
        self.learn(&symbols);
        symbols.problem.map_or(Ok(()), Err)
    }

    /// Parses the files of a build that this decoder lacks, for any number of decoders to [`Self::learn`]. An ELF
    /// file that cannot be read is left out, and is the [`BuildSymbols::problem`]; the rest still serves.
    pub fn read_build(&self, build: &[u8]) -> Result<BuildSymbols, SymbolsError> {
        BuildSymbols::read(build, &self.library)
    }

    /// Does what [`Self::add_build`] does, with a build that is already parsed. It copies nothing.
    pub fn learn(&mut self, build: &BuildSymbols) {
        build.handlers.iter().cloned().for_each(|handler| self.handlers.learn(handler));
        self.handlers.forget_all_but(LIBRARY_FILES);
        for file in &build.files {
            self.library.retain(|known| known.build_id() != file.build_id());
            self.library.push(file.clone());
        }
        self.library.drain(..self.library.len().saturating_sub(LIBRARY_FILES));
    }

    /// Takes one poll of the rings, indexed by [`Channel`], and returns its events in order of time.
    /// A channel's bytes may end inside a record; later events then wait for the rest of it. A timeline that
    /// an agent has withheld comes late, and may have times before those of an earlier poll.
    pub fn feed(&mut self, channels: [&[u8]; 3]) -> Vec<Event> {
        self.merge.push(channels);
        if self.build_id.is_none()
            && let Some(identity) = self.merge.first_identity()
        {
            self.clock.anticipate(self.clock.ticks_of(identity));
        }
        while !self.merge.must_wait(self.build_id.as_ref().map(|_| &self.clock)) && self.step() {}
        self.merge.shrink();
        std::mem::take(&mut self.events)
    }

    /// Returns whatever was still waiting when the run ended.
    pub fn finish(&mut self) -> Vec<Event> {
        while self.step() {}
        self.close_lines(|_| true);
        std::mem::take(&mut self.events)
    }

    /// Takes a change in a virtual board's supply. An outage ends what the board had said, and board time goes on
    /// from when the power returns.
    pub fn supply(&mut self, supply: Supply) -> Vec<Event> {
        match supply {
            Supply::Harvester { at_us, harvester } => {
                self.clock.wait_until(at_us);
                vec![self.event("kernel".to_owned(), Detail::Supply { harvester })]
            }
            Supply::Outage { at_us, length_us, by } => {
                let mut events = self.finish();
                self.clock.wait_until(at_us);
                let start_us = self.clock.nanos() / 1000;
                let until_us = start_us.saturating_add(length_us.unwrap_or(0));
                let clock = Clock::new(self.board.tick_hz, until_us);
                let length_us = length_us.map(|_| clock.nanos() / 1000 - start_us);
                events.push(self.event("kernel".to_owned(), Detail::Outage { length_us, by }));
                let (library, handlers) =
                    (std::mem::take(&mut self.library), std::mem::take(&mut self.handlers));
                *self = Decoder { clock, library, handlers, ..Decoder::new(self.board) };
                events
            }
        }
    }

    /// An event for bytes that the caller knows were lost.
    pub fn gap(&mut self, reason: &str) -> Event {
        self.pieces.clear();
        self.event("kernel".to_owned(), Detail::Gap { lost: None, reason: reason.to_owned() })
    }

    fn step(&mut self) -> bool {
        let Some((channel, next)) = self.merge.pop(&self.clock) else { return false };
        match next {
            Next::Garbage => self.lose(channel, None, "was damaged"),
            Next::Record(record, missing) => self.record(channel, &record, missing),
        }
        true
    }

    fn record(&mut self, channel: Channel, record: &Record, missing: u16) {
        if let Some((identity, build_id)) = record.identity() {
            self.identify(record, identity, build_id);
        } else if self.build_id.is_some() {
            self.clock.advance(self.clock.ticks_of(record));
        }
        if self.build_id.is_none() {
            return self.skip("the trace was joined after its start");
        }
        let overdue = self.console.overdue(self.clock.nanos());
        self.emit_lines(overdue);
        if missing > 0 && record.kind() != Some(Kind::Withheld) {
            self.lose(channel, Some(missing.into()), "lost records on the way from the board");
        }
        let is_named_by_origin =
            channel != Channel::Control && !matches!(record.kind(), Some(Kind::Pin | Kind::Lost));
        if self.joining && is_named_by_origin && !self.contexts.knows(record.header.origin) {
            return;
        }
        let (nanos, first) =
            (self.recall.nanos_of(channel, record, &self.clock), self.events.len());
        if let Some(kind) = record.kind()
            && self.interpret(channel, kind, record, nanos).is_none()
        {
            let reason = format!("a {kind:?} record could not be read");
            self.emit(record.header.origin, Detail::Gap { lost: Some(1), reason });
        }
        self.events[first..].iter_mut().for_each(|event| event.t_us = nanos / 1000);
    }

    fn identify(&mut self, record: &Record, identity: Identity, build_id: &[u8]) {
        if identity.version != VERSION || identity.tick_hz == 0 {
            self.build_id = None;
            let version = identity.version;
            return self.skip(&format!(
                "the board's trace is not in format {VERSION} (it reports {version}); rebuild it"
            ));
        }
        let build_id = hex::encode(&build_id[..build_id.len().min(MAX_BUILD_ID_BYTES)]);
        let booted = record.kind() == Some(Kind::Boot);
        if booted || self.build_id.as_ref() != Some(&build_id) {
            self.close_lines(|_| true);
            self.pieces.clear();
            (self.contexts, self.roster) = Default::default();
            self.handlers.after_boot();
        }
        let ticks = self.clock.ticks_of(record);
        if booted && identity.reset == payload::Reset::PowerOn as u32 {
            self.clock.power_on(identity.tick_hz, ticks);
        } else {
            self.clock.set(identity.tick_hz, ticks);
        }
        if booted {
            self.contexts = Contexts::after_boot(self.clock.nanos());
        }
        self.joining = self.skipping && !booted;
        (self.build_id, self.skipping) = (Some(build_id), false);
    }

    /// `None` if the payload contradicts itself or uses a code that this version lacks.
    fn interpret(
        &mut self,
        channel: Channel,
        kind: Kind,
        record: &Record,
        nanos: u64,
    ) -> Option<()> {
        let (origin, payload) = (record.header.origin, &record.payload[..]);
        let (core, ns) = (record.header.core, (nanos % 1000) as u16);
        match kind {
            Kind::Lost => {
                let records = Lost::parse(payload)?.0.records;
                self.lose(channel, Some(records.into()), "filled faster than it was read");
            }
            Kind::Boot => {
                let reset = match payload::Reset::from_code(record.identity()?.0.reset) {
                    Some(payload::Reset::PowerOn) => Reset::PowerOn,
                    Some(payload::Reset::Fault) => Reset::Fault,
                    Some(payload::Reset::External) | None => Reset::External,
                };
                self.emit(Origin::KERNEL, Detail::Boot { build_id: self.build_id.clone()?, reset });
            }
            Kind::Heartbeat => {
                let Identity { heap_used: used, heap_size: size, .. } = record.identity()?.0;
                self.emit(Origin::KERNEL, Detail::Heap { used, size });
            }
            Kind::Usage => {
                let (usage, name) = Usage::parse(payload)?;
                if let Some(detail) = self.contexts.report(origin, usage, name, &self.clock) {
                    self.emit(origin, detail);
                }
            }
            Kind::Latency => {
                if let Some(detail) = latency::decode(payload, &self.clock) {
                    self.emit(origin, detail);
                }
            }
            Kind::Fault => {
                self.close_lines(|other| other == origin);
                let shift = self.contexts.loaded(origin).map_or(0, |loaded| loaded.shift);
                self.emit(origin, backtrace::decode(payload, self.symbols(origin), shift)?);
            }
            Kind::Restart => {
                let Restart { count, recovery_ticks } = Restart::parse(payload)?.0;
                let recovery_us = self.clock.to_micros(recovery_ticks);
                self.emit(origin, Detail::Restart { count, recovery_us });
            }
            Kind::Exit => {
                self.close_lines(|other| other == origin);
                self.emit(origin, Detail::Exit);
            }
            Kind::Log => {
                let (piece, bytes) = LogPiece::parse(payload)?;
                self.log(origin, piece, bytes);
            }
            Kind::Console => {
                let lines = self.console.write(origin, payload, self.clock.nanos());
                self.emit_lines(lines);
            }
            Kind::Pin => {
                let Pin { pin, level } = Pin::parse(payload)?.0;
                let name = match pin {
                    Pin::FIRST_PIN.. => format!("pin{}", pin - Pin::FIRST_PIN),
                    Pin::FIRST_BUTTON.. => format!("button{}", pin - Pin::FIRST_BUTTON),
                    _ => format!("led{pin}"),
                };
                self.events.push(self.event(name, Detail::Pin { high: level != 0 }));
            }
            Kind::Missed => {
                let Missed { deadlines } = Missed::parse(payload)?.0;
                self.emit(origin, Detail::Missed { deadlines });
            }
            Kind::Component => {
                let (component, tail) = Component::parse(payload)?;
                let (hash, build_id) = tail.split_first_chunk()?;
                let now_us = (!self.joining).then(|| self.clock.nanos() / 1000);
                self.contexts.place(origin, component, build_id, now_us);
                self.handlers.place(origin, hash);
                if let Some(installed) = self.roster.add(origin, component, hash, &self.contexts) {
                    self.emit(Origin::KERNEL, Detail::Installed(installed));
                }
            }
            Kind::Deploy => {
                self.roster.abandon();
                let (name, detail) = deploy::decode(payload)?;
                self.events.push(self.event(name, detail));
            }
            Kind::Installed => {
                let (head, tail) = Installed::parse(payload)?;
                if let Some(installed) = self.roster.begin(head, tail) {
                    self.emit(Origin::KERNEL, Detail::Installed(installed));
                }
            }
            Kind::Variables => self.handlers.variables(origin, payload)?,
            // The first comes before the handler has been named.
            Kind::Handler if !self.contexts.knows(origin) => {}
            Kind::Handler => {
                for detail in self.handlers.summary(origin, payload)? {
                    self.emit(origin, detail);
                }
            }
            Kind::HandlerFault => {
                self.handlers.fault(origin, payload).map(|fault| self.emit(origin, fault))?
            }
            Kind::HandlerTrace => {
                self.handlers.log(origin, payload).map(|log| self.emit(origin, log))?
            }
            Kind::Withheld => {
                if Withheld::parse(payload)?.0.records > 0 {
                    self.emit(origin, Detail::Gap { lost: None, reason: WITHHELD.to_owned() });
                }
            }
            Kind::Switch => self.emit(origin, Detail::Switch { core, ns }),
            Kind::HandlerEnter => self.emit(origin, Detail::HandlerEnter { core, ns }),
            Kind::HandlerExit => self.emit(origin, Detail::HandlerExit { core, ns }),
            Kind::Commit => self.emit(origin, Detail::Commit),
            Kind::Persist => self.emit(origin, persist::decode(payload)?),
        }
        Some(())
    }

    fn log(&mut self, origin: Origin, piece: LogPiece, bytes: &[u8]) {
        let decoded = match (self.pieces.add(origin, piece, bytes), self.symbols(origin)) {
            (Joined::Unfinished, _) => return,
            (Joined::TooLong, _) => Err(format!("a log was longer than {MAX_LOG_BYTES} bytes")),
            (Joined::Frame(frame), Some(symbols)) => match self.contexts.loaded(origin) {
                Some(loaded) if loaded.is_in_c => symbols.log_of_c(&frame, loaded.shift),
                _ => symbols.log(&frame),
            }
            .map_err(str::to_owned),
            (Joined::Frame(_), None) => {
                Err("a log came from a build whose ELF is not at hand".to_owned())
            }
        };
        self.emit(origin, decoded.unwrap_or_else(|reason| Detail::Gap { lost: Some(1), reason }));
    }

    fn symbols(&self, origin: Origin) -> Option<&Symbols> {
        let build_id = if origin.component() == 0 {
            self.build_id.as_deref()
        } else {
            self.contexts.loaded(origin).map(|loaded| loaded.build_id.as_str())
        }?;
        self.library.iter().map(Arc::as_ref).find(|symbols| symbols.build_id() == build_id)
    }

    fn skip(&mut self, reason: &str) {
        if !std::mem::replace(&mut self.skipping, true) {
            let gap = self.gap(reason);
            self.events.push(gap);
        }
    }

    fn lose(&mut self, channel: Channel, lost: Option<u64>, what_happened: &str) {
        let name = match channel {
            Channel::Control => "control",
            Channel::Log => "log",
            Channel::Timeline => "timeline",
        };
        if channel == Channel::Control {
            self.roster.abandon();
        }
        if channel == Channel::Log {
            self.pieces.clear();
            self.close_lines(|_| true);
        }
        if !self.skipping {
            let reason = format!("the {name} channel {what_happened}");
            self.emit(Origin::KERNEL, Detail::Gap { lost, reason });
        }
    }

    fn close_lines(&mut self, which: impl Fn(Origin) -> bool) {
        let lines = self.console.close(which);
        self.emit_lines(lines);
    }

    fn emit_lines(&mut self, lines: Vec<(Origin, String)>) {
        for (origin, message) in lines {
            self.emit(origin, Detail::Log { message, level: None, file: None, line: None });
        }
    }

    fn emit(&mut self, origin: Origin, detail: Detail) {
        self.events.push(self.event(self.contexts.name(origin), detail));
    }

    fn event(&self, name: String, detail: Detail) -> Event {
        Event { t_us: self.clock.nanos() / 1000, name, detail }
    }
}
