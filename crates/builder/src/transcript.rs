//! Turns what Cargo prints into events, and a failure into its cause.

use std::collections::HashSet;

use object::read::elf::ElfFile32;
use object::{Endianness, Object};
use tussock_api::build::{Diagnostic, Severity};
use tussock_project::{Files, Problem};
use tussock_sandbox::{Limit, Limits};
use tussock_toolchain::OfflineCrates;

use crate::diagnostic;
use crate::explain::Explainer;
use crate::protocol::Reply;
use crate::rustc_json::{CargoMessage, Message};
use crate::staging::{MAIN, Staged};
use crate::{Error, Event, StackUse, clang};

const MAX_LOG_BYTES: usize = 1 << 20;
/// Each line counts as at least this much, so that a flood of empty ones ends too.
const LINE_OVERHEAD_BYTES: usize = 64;
const MAX_LINE_CHARACTERS: usize = 2000;
const MAX_RENDERED_CHARACTERS: usize = 8000;
/// Of errors, and likewise of warnings. Further ones are dropped, which the log says.
const MAX_DIAGNOSTICS: usize = 100;
const MAX_EXECUTABLES: usize = 64;

pub(crate) const FLOODED: Error = Error::Limit(Limit::Output(MAX_LOG_BYTES as u64));

pub(crate) struct Transcript<'a, F> {
    explainer: Explainer<'a>,
    limits: &'a Limits,
    on_event: F,
    log: String,
    log_bytes: usize,
    sent: HashSet<(String, u32, u32, String)>,
    errors: usize,
    warnings: usize,
    first_error: Option<String>,
    /// The root file of each binary that has been linked, and its path in the sandbox.
    executables: Vec<(String, String)>,
}

impl<'a, F: FnMut(Event)> Transcript<'a, F> {
    pub fn new(
        files: &'a Files,
        staged: &'a Staged,
        crates: &'a OfflineCrates,
        limits: &'a Limits,
        on_event: F,
    ) -> Self {
        Self {
            explainer: Explainer { files, staged, crates },
            limits,
            on_event,
            log: String::new(),
            log_bytes: 0,
            sent: HashSet::new(),
            errors: 0,
            warnings: 0,
            first_error: None,
            executables: Vec::new(),
        }
    }

    /// The path in the sandbox of the binary with that root file, or without one of the firmware.
    pub fn executable(&self, root: Option<&str>) -> Option<String> {
        let named = self.executables.iter().rfind(|(own, _)| own.ends_with(root.unwrap_or(MAIN)));
        named.or(self.executables.last().filter(|_| root.is_none())).map(|(_, path)| path.clone())
    }

    pub fn hear(&mut self, reply: Reply) -> Result<(), Error> {
        match reply {
            Reply::Stdout(line) => match serde_json::from_str(&line) {
                Ok(CargoMessage::CompilerMessage { package_id, target, message }) => {
                    if message.level == "error"
                        && let Some(problem) = self.explainer.broken_dependency(&package_id)
                    {
                        // Thousands more errors would follow, and they take rustc a long time.
                        return Err(self.refuse(&problem));
                    }
                    self.compiler_message(&target.src_path, &message);
                }
                Ok(CargoMessage::CompilerArtifact { target, executable: Some(path) }) => {
                    if self.executables.len() < MAX_EXECUTABLES {
                        self.executables.push((target.src_path, path));
                    }
                }
                Ok(_) => {}
                Err(_) => self.log(&line)?,
            },
            // Every build chooses versions afresh, which is of no interest.
            Reply::Stderr(line) if line.starts_with("     Locking ") => {}
            Reply::Stderr(line) if line.starts_with("      Adding ") => {}
            Reply::Stderr(line) => self.log(&line)?,
            Reply::File { .. } | Reply::Done(_) => {}
        }
        Ok(())
    }

    /// Takes all that Clang or `llc` has said about the task or the handler with that file.
    pub fn hear_clang(&mut self, root: &str, lines: impl Iterator<Item = String>) {
        let lines: Vec<String> = lines.collect();
        let diagnostics = clang::diagnostics(
            &Vec::from_iter(lines.iter().map(String::as_str)),
            root,
            self.explainer.files,
        );
        diagnostics.into_iter().for_each(|diagnostic| self.send(diagnostic));
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// The error of a failed build, after at least one diagnostic unless the service is at fault.
    pub fn conclude(&mut self, error: Option<Error>) -> Error {
        match error.or_else(|| self.limit_in_log().map(Error::Limit)) {
            Some(error @ Error::Limit(_)) => {
                let file = self.explainer.suspect(&self.log);
                let place = diagnostic::from_problem(&Problem::in_file(&file, "", ""));
                let rendered = format!("error: {error}\n");
                self.send(Diagnostic { message: error.to_string(), rendered, ..place });
                error
            }
            Some(error) => error,
            None => {
                if self.first_error.is_none() {
                    self.send(diagnostic::from_problem(&self.explainer.cargo_failure(&self.log)));
                }
                let first = self.first_error.take().unwrap_or_default();
                Error::Input(match self.errors {
                    0 | 1 => first,
                    count => format!("{count} errors. The first is at {first}"),
                })
            }
        }
    }

    pub fn report_stacks(&mut self, stacks: &[StackUse]) -> Result<(), Error> {
        for stack in stacks {
            self.log(&stack.to_string())?;
            let Explainer { files, staged, .. } = self.explainer;
            if let Some(warning) = stack.warning(files, &staged.manifest) {
                self.send(warning);
            }
        }
        Ok(())
    }

    /// Says so if the firmware has the kernel's critical sections, which the linker otherwise drops.
    pub fn report_masking(&mut self, elf: &[u8]) -> Result<(), Error> {
        let file = ElfFile32::<Endianness>::parse(elf);
        if file.is_ok_and(|file| file.symbol_by_name("__tussock_enter_critical_section").is_some())
        {
            self.log(
                "This firmware uses critical sections, which mask interrupts while they last",
            )?;
        }
        Ok(())
    }

    pub fn refuse(&mut self, problem: &Problem) -> Error {
        refuse(problem, &mut self.on_event)
    }

    /// The kernel may refuse a request outright, leaving nothing for the watchdog to see.
    fn limit_in_log(&self) -> Option<Limit> {
        let says = |words: &[&str]| words.iter().any(|words| self.log.contains(words));
        if says(&["memory allocation of ", "LLVM ERROR: out of memory"]) {
            Some(Limit::Memory(self.limits.memory_bytes))
        } else if says(&["No space left on device"]) {
            Some(Limit::Disk(self.limits.disk_bytes))
        } else if says(&["Resource temporarily unavailable"]) {
            Some(Limit::Processes(self.limits.processes))
        } else {
            None
        }
    }

    fn compiler_message(&mut self, root: &str, message: &Message) {
        let Some(level) = message.severity() else { return };
        if let Some(problem) = self.explainer.task_without_main(&message.message) {
            self.send(diagnostic::from_problem(&problem));
        } else if let Some(located) = diagnostic::locate(message, level, self.explainer.files) {
            self.send(self.explainer.with_remedy(located));
        } else if level == Severity::Error {
            let error = self.explainer.unplaced_error(root, message);
            self.send(error);
        }
    }

    pub fn send(&mut self, diagnostic: Diagnostic) {
        let diagnostic = bounded(diagnostic);
        let Diagnostic { file, line, column, message, .. } = &diagnostic;
        let is_error = diagnostic.level == Severity::Error;
        let count = if is_error { &mut self.errors } else { &mut self.warnings };
        // A module that several tasks share is compiled, and complained of, once for each.
        if *count < MAX_DIAGNOSTICS
            && !self.sent.insert((file.clone(), *line, *column, message.clone()))
        {
            return;
        }
        *count += 1;
        if is_error {
            self.first_error.get_or_insert_with(|| format!("{file}:{line}:{column}: {message}"));
        }
        if *count <= MAX_DIAGNOSTICS {
            (self.on_event)(Event::Diagnostic(diagnostic));
        } else if *count == MAX_DIAGNOSTICS + 1 {
            let kind = if is_error { "errors" } else { "warnings" };
            (self.on_event)(Event::Log(format!(
                "Only the first {MAX_DIAGNOSTICS} {kind} are shown"
            )));
        }
    }

    pub fn log(&mut self, line: &str) -> Result<(), Error> {
        self.log_bytes += line.len().max(LINE_OVERHEAD_BYTES);
        if self.log_bytes > MAX_LOG_BYTES {
            return Err(FLOODED);
        }
        let line = printable(line, MAX_LINE_CHARACTERS);
        self.log += &line;
        self.log.push('\n');
        (self.on_event)(Event::Log(line));
        Ok(())
    }
}

/// Sends a problem as a diagnostic, and returns it as the build's error.
pub(crate) fn refuse(problem: &Problem, on_event: &mut impl FnMut(Event)) -> Error {
    on_event(Event::Diagnostic(bounded(diagnostic::from_problem(problem))));
    Error::Input(printable(&problem.to_string(), MAX_LINE_CHARACTERS))
}

fn bounded(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic {
        message: printable(&diagnostic.message, MAX_LINE_CHARACTERS),
        rendered: printable(&diagnostic.rendered, MAX_RENDERED_CHARACTERS),
        code: diagnostic.code.as_deref().map(|code| printable(code, 100)),
        ..diagnostic
    }
}

/// Text from the sandbox, shortened, and with nothing that could command a terminal.
pub(crate) fn printable(text: &str, most: usize) -> String {
    let mut characters = text.chars().filter(|it| !it.is_control() || matches!(it, '\n' | '\t'));
    let mut kept: String = characters.by_ref().take(most).collect();
    kept.extend(characters.next().map(|_| '…'));
    kept
}
