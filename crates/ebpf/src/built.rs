//! A handler as a build has it: its package, and the notes that explain it.

use tussock_api::handler::{self as api, HandlerInput};
use tussock_bpf::abi::{helper, region};
use tussock_bpf::instruction::Form;
use tussock_bpf::{Fault, Shape};
use tussock_update::host::{self, Bundle, BundledTask};
use tussock_wire::handler::{Event, Fields, Handler, Trigger};
use tussock_wire::package::{Hash, Package, Port};

use crate::notes::{FORMAT, Notes};
use crate::words::{self, Subject};
use crate::{Verified, format};

const MAX_NOTES_BYTES: usize = 1 << 20;
const MAX_FORMAT_BYTES: usize = 1024;

/// A handler of a build.
#[derive(Debug)]
pub struct Built {
    pub name: String,
    pub hash: Hash,
    pub notes: Notes,
    pub(crate) fields: Fields,
    pub(crate) program: Verified,
    pub(crate) constants: Vec<u8>,
    pub(crate) statics: Vec<u8>,
    pub(crate) ports: Vec<Port>,
    code: Vec<u8>,
    native_bytes: Option<u32>,
}

impl Built {
    /// Those of a build's handlers that are sound.
    pub fn all(bundle: &Bundle) -> Vec<Self> {
        bundle.tasks.iter().filter_map(Self::parse).collect()
    }

    fn parse(task: &BundledTask) -> Option<Self> {
        let package = Package::parse(task.package).ok()?;
        let handler = Handler::parse(&package).filter(|_| task.elf.len() <= MAX_NOTES_BYTES)?;
        let shape = Shape::of_package(&handler, package.ports());
        let program = Verified::new(handler.code, shape, handler.fields.budget).ok();
        Some(Built {
            name: String::from_utf8_lossy(package.header.name).into_owned(),
            hash: host::hash(task.package),
            notes: serde_json::from_slice(task.elf)
                .ok()
                .filter(|notes: &Notes| notes.format == FORMAT)?,
            fields: handler.fields,
            program: program
                .filter(|program| program.stack_bytes() <= package.header.fields.ram_bytes)?,
            constants: handler.constants.to_vec(),
            statics: handler.statics.to_vec(),
            ports: package.ports().collect(),
            code: handler.code.to_vec(),
            native_bytes: handler.native.map(|_| package.header.fields.entry),
        })
    }

    /// The size of one of its regions.
    pub fn region_bytes(&self, region: usize) -> u32 {
        self.program.shape.regions.get(region).map_or(0, |extent| extent.readable)
    }

    /// Why a run ended, in words.
    pub fn explain(&self, fault: &Fault) -> String {
        let subject = Subject {
            code: &self.code,
            shape: &self.program.shape,
            notes: &self.notes,
            context: "the event",
        };
        subject.fault(fault, self.fields.budget)
    }

    pub fn input(&self, event: &Event) -> HandlerInput {
        words::input(event, self.fields.trigger, &self.notes)
    }

    /// The text at that offset of its constants.
    pub(crate) fn text_at(&self, offset: u32) -> Option<String> {
        let bytes = self
            .constants
            .get(offset as usize..)?
            .iter()
            .take(MAX_FORMAT_BYTES)
            .take_while(|byte| **byte != 0);
        Some(String::from_utf8_lossy(&bytes.copied().collect::<Vec<_>>()).into_owned())
    }

    /// The line that a trace with that format logs.
    pub fn log(&self, format: u32, values: [u64; 2]) -> Option<String> {
        Some(format::fill(&self.text_at(format)?, self.notes.file.ends_with(".c"), values))
    }

    /// The position of the first trace after the code has loaded that format's address.
    pub fn position_of_log(&self, format: u32) -> Option<u32> {
        let (address, code) = (region::address(region::CONSTANTS, format), &self.program.code);
        let mut rest = self.program.each();
        rest.find(|(position, it, form)| {
            *form == Form::Constant && it.constant(&code[position + 1]) == address
        })?;
        Some(
            rest.find(|(_, it, form)| {
                *form == Form::Helper && it.immediate() as u32 == helper::TRACE
            })?
            .0 as u32,
        )
    }

    fn trigger(&self) -> String {
        let Fields { period_us, sources, edges, .. } = self.fields;
        let edges = match edges {
            Fields::RISING => "rising edge",
            Fields::FALLING => "falling edge",
            _ => "edge",
        };
        match Trigger::from_code(self.fields.trigger) {
            Some(Trigger::Timer) if period_us.is_multiple_of(1000) => {
                format!("every {} ms", period_us / 1000)
            }
            Some(Trigger::Timer) => format!("every {period_us} µs"),
            Some(Trigger::Byte) => "at each byte of the console".to_owned(),
            _ => format!("at each {edges} of {}", self.notes.part_names(sources).join(", ")),
        }
    }

    /// Its size, its cost and its listing.
    pub fn describe(&self) -> api::Handler {
        let (worst_case, has_loop) = self.program.worst_case();
        api::Handler {
            name: self.name.clone(),
            file: self.notes.file.clone(),
            hash: hex::encode(self.hash),
            trigger: self.trigger(),
            bytecode_bytes: self.fields.code_bytes,
            native_bytes: self.native_bytes,
            stack_bytes: self.program.stack_bytes(),
            static_bytes: self.fields.static_bytes,
            budget: self.fields.budget,
            worst_case,
            has_loop,
            listing: self.listing(),
        }
    }
}
