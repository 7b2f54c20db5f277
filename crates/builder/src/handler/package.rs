//! Verifies a linked handler, and makes its package and its notes.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use tussock_board_spec::{Board, Wiring};
use tussock_bpf::Shape;
use tussock_bpf::abi::{ENGINE_BYTES, MAX_FRAME_BYTES, region};
use tussock_ebpf::notes::{self, Kind, Line, Notes, Number, Variable};
use tussock_ebpf::words::Subject;
use tussock_ebpf::{Native, Verified};
use tussock_project::{Connection, Files, Handler, Problem, Text, parts};
use tussock_update::host;
use tussock_wire::handler::{self as wire, Fields};
use tussock_wire::package::{self, ABI, Header};

use super::explain;
use crate::diagnostic::project_file;
use crate::package::Packaged;
use crate::protocol::Linked;

/// A handler that the verifier has accepted.
pub(super) struct Checked<'a> {
    pub declared: &'a Handler,
    pub program: Verified,
    fields: Fields,
    linked: Linked,
    notes: Notes,
}

impl<'a> Checked<'a> {
    pub fn new(
        declared: &'a Handler,
        linked: Linked,
        wiring: &Wiring,
        files: &Files,
    ) -> Result<Self, Problem> {
        // A global that holds an address means nothing beside other constants.
        let has_pointer =
            linked.variables.iter().any(|variable| variable.number.kind == Kind::Pointer);
        let layout = Sha256::new_with_prefix(
            serde_json::to_vec(&linked.variables).expect("they are plain data"),
        );
        let layout =
            layout.chain_update(if has_pointer { &linked.constants[..] } else { &[] }).finalize();
        let [layout_low, layout_high] =
            [0, 1].map(|index| u32::from_le_bytes(layout.as_chunks().0[index]));
        let fields = Fields {
            frame_bytes: linked.frame_bytes.min(MAX_FRAME_BYTES).next_multiple_of(8),
            code_bytes: linked.code.len() as u32,
            constant_bytes: linked.constants.len() as u32,
            static_bytes: linked.statics.len() as u32,
            layout_low,
            layout_high,
            ..declared.fields
        };
        let handler = wire::Handler {
            fields,
            code: &linked.code,
            constants: &[],
            statics: &[],
            native: None,
        };
        let shape = Shape::of_package(&handler, declared.ports.iter().map(|port| port.words));
        let notes = notes(declared, &linked, wiring, files);
        let program = Verified::new(&linked.code, shape, fields.budget).map_err(|refusal| {
            let (cause, remedy) =
                Subject { code: &linked.code, shape: &shape, notes: &notes, context: "the event" }
                    .refusal(&refusal);
            let (file, line) = notes.place(refusal.instruction);
            explain::at(Some((file.to_owned(), line)), declared, files, cause, remedy)
        })?;
        Ok(Checked { declared, program, fields, linked, notes })
    }

    pub fn summary(&self, native: Option<&Native>) -> String {
        let engine = native.map_or("interpreted".to_owned(), |native| {
            format!("compiled to {} bytes", native.image.len())
        });
        let (name, bytes, (cost, has_loop)) =
            (&self.declared.name, self.fields.code_bytes, self.program.worst_case());
        let bound = if has_loop { ", by its budget" } else { "" };
        let plural = if cost == 1 { "" } else { "s" };
        format!(
            "Handler `{name}`: {bytes} bytes of bytecode, {engine}. A run takes at most {cost} instruction{plural}{bound}"
        )
    }

    pub fn package(self, native: Option<Native>, board: &Board) -> Packaged {
        let fields = Fields {
            native: native.as_ref().map_or(Fields::INTERPRETED, |native| native.table),
            ..self.fields
        };
        let Native { mut image, relocations, .. } = native.unwrap_or_default();
        let (entry, ram_bytes) = (image.len() as u32, ENGINE_BYTES + self.program.stack_bytes());
        let Linked { code, constants, statics, .. } = self.linked;
        let given = statics
            .iter()
            .rposition(|byte| *byte != 0)
            .map_or(0, |last| (last + 1).next_multiple_of(4));
        image.extend(fields.to_words().into_iter().flat_map(u32::to_le_bytes));
        image.extend(code.iter().chain(&constants).chain(statics.iter().take(given)));
        let kind = package::Kind::Handler as u32;
        let header = Header {
            fields: package::Fields {
                abi: ABI,
                kind,
                budget: 100,
                entry,
                ram_bytes,
                ..Default::default()
            },
            board: board.name.as_bytes(),
            name: self.declared.name.as_bytes(),
            build_id: &[],
        };
        let ports: Vec<_> = self.declared.ports.iter().map(|port| port.words).collect();
        Packaged {
            name: self.declared.name.clone(),
            package: host::package(header, &ports, &relocations, &image),
            elf: serde_json::to_vec(&self.notes).expect("they are plain data"),
            ram_bytes: ram_bytes + fields.static_bytes,
        }
    }
}

fn notes(declared: &Handler, linked: &Linked, wiring: &Wiring, files: &Files) -> Notes {
    let mut sources = HashMap::new();
    let with_text = |line: &Line| {
        let file = project_file(&line.file, files)?;
        let lines = sources.entry(file.clone()).or_insert_with(|| {
            let text = Text::decode(&file, files.get(&file).unwrap_or_default());
            Vec::from_iter(
                text.as_str().lines().map(|line| String::from_iter(line.trim().chars().take(160))),
            )
        });
        let text = lines.get(line.line.saturating_sub(1) as usize).cloned().unwrap_or_default();
        Some(Line { file, text, ..*line })
    };
    let maps = (region::FIRST_MAP..)
        .zip(declared.ports.iter().filter(|port| port.connection == Connection::Map));
    let maps = maps.map(|(region, port)| {
        let number = Number::named(port.number());
        let elements = port.item.starts_with('[').then_some(port.words.bytes / number.bytes);
        Variable {
            name: format!("maps.{}", port.name.to_lowercase()),
            region,
            offset: 0,
            number,
            elements,
        }
    });
    Notes {
        format: notes::FORMAT,
        file: declared.file(),
        lines: linked.lines.iter().filter_map(with_text).collect(),
        variables: maps
            .chain(linked.variables.iter().cloned())
            .take(notes::MAX_VARIABLES)
            .collect(),
        parts: parts(wiring).into_iter().collect(),
        ports: declared
            .ports
            .iter()
            .map(|port| (port.name.to_lowercase(), Number::named(port.number())))
            .collect(),
    }
}
