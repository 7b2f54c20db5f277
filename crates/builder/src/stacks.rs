//! Each task's worst-case stack, which the linker stage leaves in the firmware.

use std::fmt;

use object::read::elf::ElfFile32;
use object::{Endianness, Object, ObjectSection};
use tussock_api::build::Diagnostic;
use tussock_project::{Files, MANIFEST, Manifest, Position, Problem, Text};

use crate::diagnostic::{self, project_file};

const SECTION: &str = ".tussock.stacks";
const VERSION: &str = "1";

/// The section comes out of a sandbox, so only this much of it is believed.
const MAX_STACKS: usize = 256;
const MAX_TEXT_CHARS: usize = 200;

/// What a task or handler needs of its stack, by the call graph.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct StackUse {
    /// Absent where it is not a constant.
    pub name: Option<String>,
    /// Absent where it is not a constant.
    pub declared_bytes: Option<u32>,
    /// Only a lower bound if there is recursion or a call through a pointer.
    pub worst_case_bytes: u32,
    /// A function that it reaches and that calls itself again.
    pub recursion: Option<String>,
    /// A function that it reaches and that calls through a pointer.
    pub indirect_call: Option<String>,
    /// Where it is started.
    #[serde(skip)]
    place: Option<(String, u32)>,
}

pub(crate) fn read(elf: &[u8]) -> Vec<StackUse> {
    let file = ElfFile32::<Endianness>::parse(elf).ok();
    let bytes = file.and_then(|file| file.section_by_name(SECTION)?.data().ok());
    parse(&String::from_utf8_lossy(bytes.unwrap_or_default()))
}

fn parse(text: &str) -> Vec<StackUse> {
    let mut lines = text.lines();
    let is_known = lines.next() == Some(VERSION);
    let mut stacks: Vec<StackUse> =
        lines.filter(|_| is_known).filter_map(parse_line).take(MAX_STACKS).collect();
    // A function that starts a task may have been inlined in several places.
    stacks.sort_by(|a, b| {
        (&a.name, &a.place, a.declared_bytes).cmp(&(&b.name, &b.place, b.declared_bytes))
    });
    stacks.dedup();
    stacks
}

fn parse_line(line: &str) -> Option<StackUse> {
    let [name, declared, worst_case, recursion, indirect_call, file, line] =
        line.split('\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let text = |field: &str| {
        (!field.is_empty()).then(|| field.chars().take(MAX_TEXT_CHARS).collect::<String>())
    };
    Some(StackUse {
        name: text(name),
        declared_bytes: declared.parse().ok(),
        worst_case_bytes: worst_case.parse().ok()?,
        recursion: text(recursion),
        indirect_call: text(indirect_call),
        place: text(file).zip(line.parse().ok()),
    })
}

impl StackUse {
    fn subject(&self) -> String {
        match (&self.name, &self.place) {
            (Some(name), _) => format!("`{name}`"),
            (None, Some((file, line))) => format!("the task started at {file}:{line}"),
            (None, None) => "a task".to_owned(),
        }
    }

    /// A warning, if it declares less than some chain of its calls needs.
    pub(crate) fn warning(&self, files: &Files, manifest: &Manifest) -> Option<Diagnostic> {
        let (declared, needed) = (self.declared_bytes?, self.worst_case_bytes);
        if declared >= needed {
            return None;
        }
        let cause = format!(
            "{} has {declared} bytes of stack, and its deepest calls need {needed}",
            self.subject()
        );
        let remedy = format!("Raise its `stack` to {needed}, or it overflows there.");
        let problem = Problem::in_file(MANIFEST, cause, remedy);
        let placed = match manifest.tasks.iter().find(|it| Some(&it.name) == self.name.as_ref()) {
            Some(task) => at_stack_key(&problem, &task.name, files),
            None => self.place.as_ref().and_then(|(file, line)| {
                let (file, line) = (project_file(file, files)?, *line);
                Some(Problem { file, line, end: Position { line, column: 1 }, ..problem.clone() })
            }),
        };
        Some(diagnostic::warning(&placed.unwrap_or(problem)))
    }
}

fn at_stack_key(problem: &Problem, task: &str, files: &Files) -> Option<Problem> {
    let text = Text::decode_toml(MANIFEST, files.get(MANIFEST)?).ok()?;
    let table = text.parse_toml().ok()?;
    let stack = table.get("tasks")?.get_ref().get(task)?.get_ref().get("stack")?;
    Some(text.problem(stack.span(), &problem.cause, &problem.remedy))
}

impl fmt::Display for StackUse {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let bound = if self.recursion.is_some() || self.indirect_call.is_some() {
            "at least"
        } else {
            "at most"
        };
        write!(formatter, "Stack of {}: {bound} {} bytes", self.subject(), self.worst_case_bytes)?;
        if let Some(declared) = self.declared_bytes {
            write!(formatter, " of {declared}")?;
        }
        if let Some(function) = &self.recursion {
            write!(formatter, "; {function} recurses")?;
        }
        if let Some(function) = &self.indirect_call {
            write!(formatter, "; {function} calls through a pointer")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_lines_and_other_versions_are_left_out() {
        let lines = "a\t512\t96\t`f`\t\tsrc/main.rs\t7\nshort\t1\nb\t\tmany\t\t\t\t\n";
        let shown: Vec<String> =
            parse(&format!("1\n{lines}{lines}")).iter().map(StackUse::to_string).collect();
        assert_eq!(shown, ["Stack of `a`: at least 96 bytes of 512; `f` recurses"]);
        assert_eq!(parse(&format!("2\n{lines}")), []);
    }
}
