//! The records about eBPF handlers.

use std::collections::BTreeMap;
use std::sync::Arc;

use tussock_api::event::{Cause, Detail, Level, Outcome};
use tussock_api::handler::HandlerInput;
use tussock_bpf::abi::region;
use tussock_bpf::{Fault, Shape, Trap};
use tussock_ebpf::Built;
use tussock_ebpf::notes::Notes;
use tussock_ebpf::words::{self, Subject};
use tussock_update::MAX_TASKS;
use tussock_wire::handler::{DEFAULT_BUDGET, Event, Trigger};
use tussock_wire::package::Hash;
use tussock_wire::trace::Origin;
use tussock_wire::trace::payload::{Handler, HandlerFault, HandlerTrace, Variables};

use crate::{MAX_TEXT_BYTES, shorten, text};

#[derive(Default)]
pub struct Handlers {
    library: Vec<Arc<Built>>,
    /// The newest last.
    loaded: Vec<Loaded>,
}

struct Loaded {
    origin: Origin,
    built: Arc<Built>,
    /// The words that have been seen, by region and index.
    memory: BTreeMap<(usize, u32), u32>,
    throttled: u32,
}

impl Loaded {
    fn input(&self, event: &Event) -> HandlerInput {
        let byte = |region, offset: u32| {
            Some(self.memory.get(&(region, offset / 4))?.to_le_bytes()[offset as usize % 4])
        };
        HandlerInput { variables: self.built.notes.values(byte), ..self.built.input(event) }
    }
}

impl Handlers {
    pub fn learn(&mut self, handler: Arc<Built>) {
        self.library.retain(|known| known.hash != handler.hash);
        self.library.push(handler);
    }

    pub fn forget_all_but(&mut self, newest: usize) {
        self.library.drain(..self.library.len().saturating_sub(newest));
    }

    pub fn after_boot(&mut self) {
        self.loaded.clear();
    }

    /// The board has said which package an origin is.
    pub fn place(&mut self, origin: Origin, hash: &Hash) {
        let known =
            self.loaded.extract_if(.., |it| it.origin == origin).find(|it| it.built.hash == *hash);
        let built = self.library.iter().find(|built| built.hash == *hash).cloned();
        self.loaded.extend(known.or(built.map(|built| Loaded {
            origin,
            built,
            memory: BTreeMap::new(),
            throttled: 0,
        })));
        self.loaded.drain(..self.loaded.len().saturating_sub(2 * MAX_TASKS));
    }

    fn find(&mut self, origin: Origin) -> Option<&mut Loaded> {
        self.loaded.iter_mut().find(|loaded| loaded.origin == origin)
    }

    pub fn variables(&mut self, origin: Origin, payload: &[u8]) -> Option<()> {
        let (Variables { region, offset }, words) = Variables::parse(payload)?;
        if let Some(Loaded { built, memory, .. }) =
            self.find(origin).filter(|_| region as usize >= region::STATICS)
        {
            let indices = offset / 4..built.region_bytes(region as usize).div_ceil(4);
            memory.extend(
                indices
                    .zip(words.as_chunks().0)
                    .map(|(index, word)| ((region as usize, index), u32::from_le_bytes(*word))),
            );
        }
        Some(())
    }

    pub fn summary(&mut self, origin: Origin, payload: &[u8]) -> Option<Vec<Detail>> {
        let (Handler { runs, throttled }, event) = Handler::parse(payload)?;
        let event = Event::parse(event)?.0;
        let Some(loaded) = self.find(origin) else {
            return Some(vec![Detail::Handler { runs, throttled, input: Box::default() }]);
        };
        let mut input = Box::new(loaded.input(&event));
        if runs == 0 {
            input.summary.clear();
        }
        let events = throttled.wrapping_sub(std::mem::replace(&mut loaded.throttled, throttled));
        let news = (events > 0).then_some(Detail::Throttled { events });
        Some(news.into_iter().chain([Detail::Handler { runs, throttled, input }]).collect())
    }

    /// A program that a process has installed has no notes.
    pub fn fault(&mut self, origin: Origin, payload: &[u8]) -> Option<Detail> {
        let (HandlerFault { trap, instruction, address_low, address_high }, event) =
            HandlerFault::parse(payload)?;
        let fault = Fault {
            trap: Trap::from_code(trap)?,
            instruction,
            address: join(address_low, address_high),
        };
        let (event, notes) = (Event::parse(event)?.0, Notes::default());
        let (what, input, place) = match self.find(origin) {
            Some(it) => (
                it.built.explain(&fault),
                it.input(&event),
                Some(it.built.notes.place(instruction)),
            ),
            None => {
                let what =
                    Subject { code: &[], shape: &Shape::default(), notes: &notes, context: "" }
                        .fault(&fault, DEFAULT_BUDGET);
                (
                    format!("its eBPF program failed: {what}"),
                    words::input(&event, Trigger::Edge as u32, &notes),
                    None,
                )
            }
        };
        let cause = match fault.trap {
            Trap::Panic => Cause::Panic,
            Trap::Budget => Cause::Budget,
            Trap::Read | Trap::Write | Trap::NotGranted | Trap::Invalid => Cause::Memory,
        };
        let (file, line) = place.map(|(file, line)| (bounded(file), line)).unzip();
        let message = bounded(&format!("{what}. It ran for {}", input.summary));
        Some(Detail::Fault {
            cause,
            outcome: Outcome::End,
            message,
            file,
            line,
            backtrace: Vec::new(),
            input: Some(Box::new(input)),
        })
    }

    pub fn log(&mut self, origin: Origin, payload: &[u8]) -> Option<Detail> {
        let HandlerTrace { format, first_low, first_high, second_low, second_high } =
            HandlerTrace::parse(payload)?.0;
        let Some(Loaded { built, .. }) = self.find(origin) else {
            return Some(Detail::Gap {
                lost: Some(1),
                reason: "a log came from a handler whose build is not at hand".to_owned(),
            });
        };
        let message = bounded(
            &built.log(format, [join(first_low, first_high), join(second_low, second_high)])?,
        );
        let place = built.position_of_log(format).map(|position| built.notes.place(position));
        let (file, line) = place.map(|(file, line)| (bounded(file), line)).unzip();
        Some(Detail::Log { message, level: Some(Level::Info), file, line })
    }
}

fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn bounded(words: &str) -> String {
    shorten(text(words.as_bytes()), MAX_TEXT_BYTES)
}
