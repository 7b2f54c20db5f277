//! Writes the listing again with what the [`Plan`] asks for.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use anyhow::{Result, ensure};
use tussock_abi::check::{Check, Class};
use tussock_abi::unwind::{Action, Site};

use super::{Body, Frame, Listing, words};
use crate::arch::Arch;
use crate::plan::{Plan, Treatment};

pub fn rewrite(listing: &Listing, plan: &Plan, arch: Arch) -> Result<String> {
    let mut editor = Editor {
        listing,
        arch,
        before: HashMap::new(),
        project_files: listing.lines.iter().filter_map(|line| project_file(line)).collect(),
        table: String::new(),
        shapes: Shapes::default(),
    };
    let mut dropped = vec![false; listing.lines.len()];
    for (body, treatment) in listing.bodies.iter().zip(&plan.treatments) {
        dropped[body.tables.clone()].fill(true);
        if let Some(need) = treatment.need {
            editor.add_check(body, treatment, need)?;
        }
        if plan.has_table && treatment.in_table {
            editor.add_sites(body, treatment)?;
        }
    }

    // LLVM's frame descriptions stay, but only for debuggers.
    let mut out = String::from("\t.cfi_sections .debug_frame\n");
    // A check may name one of these before the function's own code does.
    for (at, line) in
        listing.lines.iter().enumerate().filter(|(_, line)| project_file(line).is_some())
    {
        writeln!(out, "{line}")?;
        dropped[at] = true;
    }
    for name in &plan.task_crates {
        mark_statics(&mut out, name, "start")?;
    }
    for (at, line) in listing.lines.iter().enumerate() {
        out.extend(editor.before.get(&at).map(String::as_str));
        if !dropped[at]
            && ![".cfi_sections", ".cfi_personality", ".cfi_lsda"].contains(&words(line).0)
        {
            out.push_str(line);
            out.push('\n');
        }
    }
    for name in &plan.task_crates {
        mark_statics(&mut out, name, "end")?;
    }
    out.push_str(&editor.table);
    editor.shapes.write(&mut out)?;
    crate::report::write(&plan.stacks, &mut out)?;
    writeln!(out, "\t.globl __tussock_slack\n\t.set __tussock_slack, {}", plan.slack)?;
    Ok(out)
}

/// The builder compiles a project in `/project`.
fn project_file(line: &str) -> Option<&str> {
    let (number, path) = words(line.strip_prefix("\t.file\t")?);
    (path.starts_with("\"/project\"") || path.starts_with("\"/project/")).then_some(number)
}

fn mark_statics(out: &mut String, task_crate: &str, edge: &str) -> Result<()> {
    for (kind, contents) in [("data", "progbits"), ("bss", "nobits")] {
        writeln!(out, "\t.section .{kind}.{task_crate},\"aw\",%{contents}")?;
        writeln!(out, "__tussock_{kind}_{edge}_{task_crate}:")?;
    }
    Ok(())
}

struct Editor<'a> {
    listing: &'a Listing<'a>,
    arch: Arch,
    /// Text to put before a line.
    before: HashMap<usize, String>,
    /// The numbers of the project's source files.
    project_files: HashSet<&'a str>,
    table: String,
    shapes: Shapes,
}

impl Editor<'_> {
    fn insert(&mut self, line: usize, text: &str) {
        self.before.entry(line).or_default().extend([text, "\n"]);
    }

    fn add_check(&mut self, body: &Body, treatment: &Treatment, need: u32) -> Result<()> {
        let label = format!(".Ltussock_stub{}", body.function);
        let (check, stub) = (self.arch.check(need, &label), self.arch.stub());
        let word = Check::new(treatment.class, check.bytes, treatment.argument_bytes, need).0;

        // The function follows the word directly, and keeps its alignment.
        let alignment = 1u32 << words(self.listing.lines[body.alignment]).1.parse::<u32>()?;
        let padding = (stub.bytes + 4).next_multiple_of(alignment) - (stub.bytes + 4);
        self.insert(
            body.alignment + 1,
            &format!("\t.space {padding}\n{label}:\n\t{}\n\t.long {word}", stub.text),
        );
        if treatment.class != Class::Safe {
            self.blame_project(body);
        }
        self.insert(body.code, &format!("\t{}", check.text));
        Ok(())
    }

    /// Puts the check on the first line of the project that was inlined into another crate's function.
    /// A task's body often is, and an overflow there would otherwise have no place in the project.
    fn blame_project(&mut self, body: &Body) {
        let place = self.listing.lines[body.code..body.end].iter().find_map(|line| {
            let (".loc", operands) = words(line) else { return None };
            let (file, rest) = words(operands);
            let number = words(rest).0;
            (self.project_files.contains(file) && number != "0")
                .then(|| format!("\t.loc {file} {number}"))
        });
        if let Some(place) = place {
            self.insert(body.code, &place);
        }
    }

    fn add_sites(&mut self, body: &Body, treatment: &Treatment) -> Result<()> {
        // The linker sorts the pieces of the table as it places their functions, and drops them with those.
        let symbol = self.listing.lines[body.label].trim_end_matches(':');
        if !body.calls.is_empty() {
            writeln!(
                self.table,
                "\t.section .tussock.sites,\"ao\",%progbits,{symbol}\n\t.p2align 2"
            )?;
        }
        let mut previous = None;
        for call in &body.calls {
            let (action, pad) = if treatment.is_barrier {
                (Action::Barrier, None)
            } else {
                (call.action, call.pad)
            };
            let site = (Site::detail(action, self.shapes.offset(&call.frame)?), pad);
            if previous.replace(site) == Some(site) {
                continue;
            }
            let label = format!(".Ltussock_site{}", call.line);
            self.insert(call.line, &format!("{label}:"));
            // A pad that is too far away overflows the word, which the assembler refuses.
            let distance = pad.map_or("0".to_owned(), |pad| format!("({pad}-{label})"));
            writeln!(
                self.table,
                "\t.long {label}, {}+{distance}*{}",
                site.0,
                1 << Site::PAD_SHIFT
            )?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Shapes {
    offsets: HashMap<Frame, usize>,
    bytes: Vec<u8>,
}

impl Shapes {
    fn offset(&mut self, frame: &Frame) -> Result<usize> {
        if let Some(&offset) = self.offsets.get(frame) {
            return Ok(offset);
        }
        let offset = self.bytes.len();
        ensure!(
            offset < Site::MAX_SHAPE_BYTES,
            "the program has more than {} different stack frames, which is the unwind table's limit",
            self.offsets.len()
        );
        self.bytes.extend(frame.shape());
        self.offsets.insert(frame.clone(), offset);
        Ok(offset)
    }

    fn write(&self, out: &mut String) -> Result<()> {
        out.push_str(
            "\t.section .rodata.tussock.shapes,\"a\",%progbits\n\t.p2align 1\n__tussock_shapes:\n",
        );
        self.bytes.iter().try_for_each(|byte| writeln!(out, "\t.byte {byte}"))?;
        Ok(())
    }
}
