//! Reads and edits the program as the text that the pinned LLVM prints.

mod dead_ends;
mod debug_info;
mod fence;
mod notes;
mod signature;
mod syntax;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use anyhow::{Context, Result, ensure};

pub use self::debug_info::DebugInfo;
pub use self::notes::Note;
use self::syntax::{Call, attachment, name_after, split_top_level};
use crate::arch::Arch;
use crate::tools::RUST_VERSION;

/// The run time defines these when unwinding and stack checks are turned on.
const UNWINDER: &str = "__tussock_unwind";
pub const OVERFLOW_HANDLER: &str = "__tussock_check_failed";

/// A trivial function of the run time, which LLVM would find cannot unwind if it were allowed to look.
const CANARY: &str = "__tussock_canary";

/// The crate of a file in `tasks/` has this before the task's name.
pub const TASK_CRATE_PREFIX: &str = "task_";

pub fn wants_unwinding(text: &str) -> bool {
    text.contains(&format!("void @{UNWINDER}("))
}

/// How the kernel marks a function, by putting it in a section that this stage takes it out of again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// It runs in the slack below a stack with all that it calls, and no panic starts inside it.
    Sealed,
    /// It is sealed, and may wait.
    Blocking,
    /// It runs with checks off, in the slack below a stack.
    Slack,
    /// It is the body of an interrupt handler.
    Handler,
    /// The program chose a section of its own for it.
    Placed,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub mark: Option<Mark>,
    pub no_unwind: bool,
    pub no_return: bool,
    /// Its `DISubprogram`.
    pub debug: Option<u32>,
    header: &'a str,
    parameters: &'a str,
    body: &'a str,
}

impl<'a> Function<'a> {
    /// Where, by debug location, it calls through a pointer.
    pub fn indirect_calls(&self) -> impl Iterator<Item = Option<u32>> {
        self.calls()
            .filter(|call| call.callee.is_none())
            .map(|call| attachment(call.attachments, "!dbg"))
    }

    /// The debug location of its first call to `callee`.
    pub fn call_to(&self, callee: &str) -> Option<u32> {
        attachment(self.calls().find(|call| call.callee == Some(callee))?.attachments, "!dbg")
    }

    fn calls(&self) -> impl Iterator<Item = Call<'a>> {
        Call::all(self.body)
    }

    /// An upper bound on the bytes of arguments that it takes on the stack.
    pub fn stack_argument_bytes(&self, module: &Module, arch: Arch) -> u32 {
        let parameters = split_top_level(self.parameters);
        signature::stack_bytes(parameters, &module.types, arch.argument_register_bytes())
    }

    /// The stack that it may lose by aligning its frame, which LLVM's frame size leaves out.
    pub fn realignment_bytes(&self) -> u32 {
        let allocations = self.body.lines().filter(|line| line.contains(" = alloca "));
        let alignment =
            |line: &str| line.split(", align ").nth(1)?.split(',').next()?.parse::<u32>().ok();
        allocations.filter_map(alignment).max().map_or(0, |alignment| alignment.saturating_sub(8))
    }
}

enum Item<'a> {
    Line(&'a str),
    Global(&'a str),
    Attributes(&'a str),
    Function(usize),
}

pub struct Module<'a> {
    pub triple: &'a str,
    /// The `module asm` lines.
    pub assembly: Vec<&'a str>,
    pub functions: Vec<Function<'a>>,
    pub debug_info: DebugInfo<'a>,
    by_name: HashMap<&'a str, usize>,
    attributes: HashMap<&'a str, &'a str>,
    types: HashMap<&'a str, &'a str>,
    items: Vec<Item<'a>>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut module = Module {
            triple: "",
            assembly: Vec::new(),
            functions: Vec::new(),
            debug_info: DebugInfo::default(),
            by_name: HashMap::new(),
            attributes: HashMap::new(),
            types: HashMap::new(),
            items: Vec::new(),
        };
        let mut definitions = Vec::new();
        let mut rest = text;
        while let Some((line, after)) = rest.split_once('\n') {
            rest = after;
            let item = if line.starts_with("define ") {
                let end = rest.find("\n}\n").context("a function has no end")?;
                definitions.push((line, &rest[..=end]));
                rest = &rest[end + 3..];
                Item::Function(definitions.len() - 1)
            } else if line.starts_with("module asm ") {
                module.assembly.push(line);
                continue;
            } else {
                module.note(line)
            };
            module.items.push(item);
        }
        for (header, body) in definitions {
            let function =
                module.function(header, body).with_context(|| format!("cannot read {header}"))?;
            module.by_name.insert(function.name, module.functions.len());
            module.functions.push(function);
        }
        Ok(module)
    }

    fn note(&mut self, line: &'a str) -> Item<'a> {
        if line.starts_with('!') {
            self.debug_info.add(line);
        } else if line.starts_with('@') {
            return Item::Global(line);
        } else if let Some((group, list)) =
            line.strip_prefix("attributes ").and_then(|l| l.split_once(" = "))
        {
            self.attributes.insert(group, list);
            return Item::Attributes(line);
        } else if let Some(triple) = line.strip_prefix("target triple = ") {
            self.triple = triple.trim_matches('"');
        } else if let Some((name, definition)) = line.split_once(" = type ") {
            self.types.insert(name, definition);
        }
        Item::Line(line)
    }

    fn function(&self, header: &'a str, body: &'a str) -> Option<Function<'a>> {
        let (name, after) = name_after(header, '@')?;
        let (parameters, suffix) = syntax::parenthesised(after)?;
        let mark = syntax::section(suffix).map(|section| match section {
            ".tussock.sealed" => Mark::Sealed,
            ".tussock.blocking" => Mark::Blocking,
            ".tussock.slack" => Mark::Slack,
            ".tussock.handler" => Mark::Handler,
            _ => Mark::Placed,
        });
        let (no_unwind, no_return) = (self.has(suffix, "nounwind"), self.has(suffix, "noreturn"));
        let debug = attachment(suffix, "!dbg");
        Some(Function { name, mark, no_unwind, no_return, debug, header, parameters, body })
    }

    /// Whether the attribute group that `suffix` names has `attribute`.
    fn has(&self, suffix: &str, attribute: &str) -> bool {
        let group = suffix.split([' ', ',']).find(|word| word.starts_with('#'));
        let list = group.and_then(|group| self.attributes.get(group));
        list.is_some_and(|list| list.split(' ').any(|word| word == attribute))
    }

    /// The function that a name stands for, which may be an alias of it.
    pub fn resolve(&self, name: &str) -> Option<usize> {
        let target = |item: &Item<'a>| {
            let Item::Global(line) = item else { return None };
            let (_, definition) = name_after(line, '@').filter(|(alias, _)| *alias == name)?;
            self.index_of(name_after(definition.split_once(" alias ")?.1, '@')?.0)
        };
        self.index_of(name).or_else(|| self.items.iter().find_map(target))
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn has_fpu(&self) -> bool {
        self.triple.ends_with("eabihf")
    }

    pub fn unwinds(&self) -> bool {
        self.index_of(UNWINDER).is_some()
    }

    /// The longest value that any function gives a target attribute.
    pub fn target_attribute(&self, key: &str) -> Option<&'a str> {
        let key = format!("\"{key}\"=\"");
        let values =
            self.attributes.values().filter_map(|list| list.split_once(&key)?.1.split('"').next());
        values.filter(|value| !value.is_empty()).max_by_key(|value| (value.len(), *value))
    }

    /// The functions that can be reached other than by a direct call in this module.
    pub fn addressed_functions(&self) -> HashSet<&'a str> {
        let exported = self
            .functions
            .iter()
            .filter(|function| !function.header.starts_with("define internal "));
        let mut names: HashSet<&str> = exported.map(|function| function.name).collect();
        let globals = self.items.iter().filter_map(|item| match item {
            Item::Global(line) => Some(*line),
            _ => None,
        });
        for line in self.functions.iter().flat_map(|function| function.body.lines()).chain(globals)
        {
            let mentions =
                line.match_indices('@').filter_map(|(at, _)| name_after(&line[at..], '@'));
            names.extend(
                mentions.filter(|(_, after)| !after.starts_with('(')).map(|(name, _)| name),
            );
        }
        names
    }

    /// The crates of the files in `tasks/`, whose statics the firmware asks to have marked.
    pub fn task_crates(&self) -> Vec<String> {
        let marked = |item: &Item| match item {
            Item::Global(line) => {
                Some(name_after(line, '@')?.0.strip_prefix("__tussock_data_start_")?.to_owned())
            }
            _ => None,
        };
        self.items.iter().filter_map(marked).collect()
    }

    fn check_origin(&self) -> Result<()> {
        ensure!(
            self.debug_info.mentions(&format!("rustc version {RUST_VERSION} ")),
            "this program was not compiled by Rust {RUST_VERSION}. Use Tussock's toolchain."
        );
        let canary = self.index_of(CANARY).map(|index| &self.functions[index]);
        let canary = canary.context("src/main.rs needs a `#[tussock::main] fn main()`")?;
        ensure!(!canary.no_unwind, "LLVM has removed cleanups that a stack overflow needs");
        Ok(())
    }
}

/// The module as it goes to code generation.
pub fn edit(module: &Module, arch: Arch) -> Result<String> {
    module.check_origin()?;
    let mut out = String::new();
    for item in &module.items {
        match item {
            Item::Line(line) => out.push_str(line),
            Item::Global(line) => out.push_str(&place_global(line, module)),
            Item::Attributes(line) => {
                // The unwind table makes frame pointers needless.
                let line = line.replace("\"frame-pointer\"=\"all\"", "\"frame-pointer\"=\"none\"");
                let key = "\"target-features\"=\"";
                match line
                    .split_once(key)
                    .and_then(|(front, rest)| Some((front, rest.split_once('"')?)))
                {
                    Some((front, (features, back))) => {
                        write!(out, "{front}{key}{features},{}\"{back}", arch.feature())?;
                    }
                    None => out.push_str(&line),
                }
            }
            Item::Function(index) => {
                let function = &module.functions[*index];
                let filtered = dead_ends::apply(function.body);
                let body = filtered.as_deref().unwrap_or(function.body);
                let fenced =
                    module.unwinds().then(|| fence::apply(function, body, module)).flatten();
                writeln!(out, "{}", header(function, *index, fenced.is_some()))?;
                let lines = fenced.as_deref().unwrap_or(body).split_inclusive('\n');
                out.extend(lines.filter(|line| !notes::is_note(line)));
                out.push('}');
            }
        }
        out.push('\n');
    }
    Ok(out)
}

/// Gives the function a section that the link script knows as checked Rust, and a personality if it
/// has gained a landing pad.
fn header(function: &Function, index: usize, fenced: bool) -> String {
    let header = function.header;
    let parameters_end =
        function.parameters.as_ptr().addr() - header.as_ptr().addr() + function.parameters.len();
    let (front, suffix) = header.split_at(parameters_end);
    let before =
        |suffix: &str, words: &[&str]| words.iter().filter_map(|word| suffix.find(word)).min();
    let mut suffix = suffix.to_owned();
    if function.mark != Some(Mark::Placed) {
        if let Some(section) = syntax::section(&suffix) {
            suffix = suffix.replace(&format!(" section \"{section}\""), "");
        }
        let at = before(&suffix, &[" comdat", " align ", " personality ", " !", " {"]).unwrap_or(0);
        suffix.insert_str(at, &format!(" section \".text.rust.{index}\""));
    }
    if fenced && !suffix.contains(" personality ") {
        let at = before(&suffix, &[" !", " {"]).unwrap_or(0);
        suffix.insert_str(at, " personality ptr @rust_eh_personality");
    }
    format!("{front}{suffix}")
}

/// Gathers the mutable statics of each file in `tasks/`, so that the kernel can give them their first
/// values again when the task restarts.
fn place_global(line: &str, module: &Module) -> String {
    let placed = || {
        let (_, definition) = name_after(line, '@')?;
        let (qualifiers, _) = definition.split_once(" global ")?;
        let (front, alignment) = line.rsplit_once(", align ")?;
        if qualifiers.contains(" constant ") || front.contains(", section \"") {
            return None;
        }
        let owner = module.debug_info.crate_of_global(attachment(alignment, "!dbg")?)?;
        owner.strip_prefix(TASK_CRATE_PREFIX)?;
        let zeroed = [" zeroinitializer", " undef", " 0", " null", " false"]
            .iter()
            .any(|end| front.ends_with(end));
        let kind = if zeroed { "bss" } else { "data" };
        Some(format!("{front}, section \".{kind}.{owner}\", align {alignment}"))
    };
    placed().unwrap_or_else(|| line.to_owned())
}

#[cfg(test)]
pub mod tests;
