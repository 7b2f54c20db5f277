//! Finds the file and the remedy for failures that rustc does not place in the project.

use tussock_api::build::{Diagnostic, Severity};
use tussock_project::{Files, Position, Problem, Task};
use tussock_toolchain::OfflineCrates;

use crate::assertion;
use crate::cargo_manifest::CARGO_TOML;
use crate::diagnostic::{self, project_file};
use crate::remedy;
use crate::rustc_json::Message;
use crate::staging::{MAIN, Staged};

const BUILD_SCRIPT: &str = "build.rs";

pub(crate) struct Explainer<'a> {
    pub files: &'a Files,
    pub staged: &'a Staged,
    pub crates: &'a OfflineCrates,
}

fn lacks_main(task: &Task) -> Problem {
    let cause = "each file in tasks/ is a task, and this one has no `#[tussock::main] fn main()`";
    let remedy = format!("Add one. If it is a module, move it to tasks/{}/mod.rs.", task.name);
    Problem::in_file(&task.file(), cause, remedy)
}

impl Explainer<'_> {
    /// Adds a remedy where rustc's own advice, such as installing a target, would mislead.
    pub fn with_remedy(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if diagnostic.message == "can't find crate for `std`" {
            diagnostic.message += ". A board has no `std`: start the file with `#![no_std]` and \
                                   `#![no_main]`, and use `core` and `alloc`.";
        } else if diagnostic.message.ends_with("did not contain valid UTF-8") {
            diagnostic.message += ". Save the file as UTF-8.";
        } else if diagnostic.rendered.contains("gated behind the `network` feature") {
            diagnostic.message += ". The project has no network: put `network = \"ethernet\"` at the top of Tussock.toml.";
        } else if diagnostic.rendered.contains("configured out")
            && diagnostic.rendered.contains("os/tussock/src/lib.rs")
        {
            diagnostic.message += ". A loaded task does not have this: give the task `loaded = false` in Tussock.toml, or use it in src/main.rs.";
        }
        diagnostic
    }

    /// rustc finds this out only in the binary, where it misses what the attribute would have made.
    pub fn task_without_main(&self, message: &str) -> Option<Problem> {
        let lacking =
            message.split_once("`__tussock_entry` in crate `")?.1.trim_matches(['`', ':']);
        self.staged.manifest.tasks.iter().find(|task| task.crate_name() == lacking).map(lacks_main)
    }

    /// An error from the linker, or about a whole crate with this root file.
    pub fn unplaced_error(&self, root: &str, message: &Message) -> Diagnostic {
        let notes = message.children.iter().map(|note| note.message.as_str());
        let notes = notes.collect::<Vec<_>>().join("\n");
        let main = self.main_file();
        if let Some(problem) = remedy::does_not_fit(&notes, self.staged, &main) {
            return diagnostic::from_problem(&problem);
        }
        let file = project_file(root, self.files).unwrap_or(main);
        let task = self.staged.manifest.tasks.iter().find(|task| task.file() == file);
        // A task that never names the kernel's crate does not get as far as the linker.
        let misses_main = notes.contains("undefined symbol: __tussock_task_main")
            || self
                .files
                .get(&file)
                .is_some_and(|source| !String::from_utf8_lossy(source).contains("tussock"));
        if let Some(task) = task.filter(|_| misses_main) {
            return diagnostic::from_problem(&lacks_main(task));
        }
        let whole_file = diagnostic::about_file(message, Severity::Error, file);
        match self.linker_error(&notes, &whole_file.file) {
            Some((file, line, message)) => {
                Diagnostic { file, line, end_line: line, message, ..whole_file }
            }
            None => assertion::place(&whole_file, self.files)
                .unwrap_or_else(|| self.with_remedy(whole_file)),
        }
    }

    /// A failure of Cargo's own, which it tells only in its log.
    pub fn cargo_failure(&self, log: &str) -> Problem {
        let lines = log.lines().skip_while(|line| !line.starts_with("error"));
        let lines: Vec<&str> = lines.map(str::trim).filter(|line| !line.is_empty()).collect();
        let Some(headline) = lines.first().map(|line| line.trim_start_matches("error: ")) else {
            let remedy = "Put `#[tussock::main] fn main()` in src/main.rs, and remove `autobins`.";
            return Problem::in_file(CARGO_TOML, "the build made no firmware", remedy);
        };
        let quoted = |text: &str| text.split('`').nth(1).unwrap_or_default().to_owned();
        let package = quoted(headline).split(' ').next().unwrap_or_default().to_owned();
        let about = |cause: String| {
            let remedy = remedy::known_to_work(&package, self.crates);
            self.staged.cargo.problem_with(&package, cause, remedy)
        };
        if headline.starts_with("failed to select a version for the requirement") {
            about(format!("the toolchain has no version that matches `{}`", quoted(headline)))
        } else if headline.starts_with("failed to select a version for") {
            let reason = lines.iter().find(|line| line.contains(" does not have that feature"));
            let reason = reason.and_then(|line| line.split_once(" but "));
            let feature = reason.and_then(|(wish, _)| wish.rsplit('`').nth(1));
            about(match feature {
                Some(feature) => format!("`{package}` has no feature `{feature}`"),
                None => {
                    format!("the toolchain has no version of `{package}` that suits every crate")
                }
            })
        } else if headline.starts_with("no matching package") {
            let searched = lines.iter().find(|line| line.starts_with("searched package name"));
            let missing = quoted(searched.unwrap_or(&headline));
            let wanted_by = lines.iter().find(|line| line.starts_with("required by package"));
            let wanted_by = wanted_by.map(|line| quoted(line)).unwrap_or_default();
            let wanted_by = wanted_by.split(' ').next().unwrap_or_default();
            let cause =
                format!("`{wanted_by}` needs the crate `{missing}`, which is not available");
            let remedy = "Turn off the feature that needs it. ".to_owned()
                + &remedy::unknown_crate(&missing, self.crates);
            self.staged.cargo.problem_with(wanted_by, cause, remedy)
        } else if headline.starts_with("failed to run custom build command") {
            self.script_failure(&lines)
        } else {
            self.other_failure(headline, &lines)
        }
    }

    /// The file most likely to be behind a build that passed a limit.
    pub fn suspect(&self, log: &str) -> String {
        let mut compiled = log.lines().filter_map(|line| line.trim().strip_prefix("Compiling "));
        let last = compiled.next_back().and_then(|line| line.split(' ').next());
        let mut tasks = self.staged.manifest.tasks.iter();
        match tasks.find(|task| Some(task.crate_name().as_str()) == last) {
            Some(task) => task.file(),
            None if self.files.get(BUILD_SCRIPT).is_some() => BUILD_SCRIPT.to_owned(),
            None => self.main_file(),
        }
    }

    fn main_file(&self) -> String {
        let tasks = self.staged.manifest.tasks.iter().map(Task::file);
        let mut candidates = [MAIN.to_owned()].into_iter().chain(tasks);
        candidates.find(|file| self.files.get(file).is_some()).unwrap_or(CARGO_TOML.to_owned())
    }

    /// A crate from the registry compiles unless a feature makes it want what a board lacks.
    pub fn broken_dependency(&self, package_id: &str) -> Option<Problem> {
        let package = package_id.strip_prefix("registry+")?.split_once('#')?.1.split('@').next()?;
        // `serde` fails in `serde_core`, and `serde_json` in `memchr`: blame what the user wrote.
        let package = self.staged.cargo.with_default_std(self.crates).unwrap_or(package);
        let cause = format!(
            "`{package}` does not compile for a board, which has no `std`, with these features"
        );
        let remedy = remedy::known_to_work(package, self.crates);
        Some(self.staged.cargo.problem_with(package, cause, remedy))
    }

    /// Reads "tussock-ld: error: FILE:LINE: message", in which the place is optional, and lld's own.
    fn linker_error(&self, output: &str, otherwise: &str) -> Option<(String, u32, String)> {
        let errors = || output.lines().filter_map(|line| line.split_once(": error: "));
        let (_, error) = errors().find(|(tool, _)| tool.ends_with("lld")).or(errors().next())?;
        let placed = || {
            let (place, message) = error.split_once(": ")?;
            let (file, line) = place.rsplit_once(':')?;
            Some((
                project_file(file, self.files)?,
                line.parse::<u32>().ok()?.max(1),
                message.to_owned(),
            ))
        };
        Some(placed().unwrap_or((otherwise.to_owned(), 1, error.to_owned())))
    }

    fn script_failure(&self, lines: &[&str]) -> Problem {
        let remedy = "A build script has no network, no C compiler and no files but the project's.";
        let panic = lines.iter().position(|line| line.contains(" panicked at "));
        let reason = panic.and_then(|index| lines.get(index + 1)).or(lines.last());
        let cause = format!("the build script failed: {}", reason.unwrap_or(&""));
        let place = panic.and_then(|index| lines[index].split_once(" panicked at "));
        let file = if self.files.get(BUILD_SCRIPT).is_some() { BUILD_SCRIPT } else { CARGO_TOML };
        self.at(place.map(|(_, place)| place), Problem::in_file(file, cause, remedy))
    }

    fn other_failure(&self, headline: &str, lines: &[&str]) -> Problem {
        let deepest = lines.iter().rposition(|line| *line == "Caused by:");
        let cause = deepest.and_then(|index| lines.get(index + 1)).unwrap_or(&headline);
        let place = lines.iter().find_map(|line| line.strip_prefix("--> "));
        let (file, remedy) = if headline.starts_with("could not compile") {
            (self.main_file(), "The compiler stopped without a message. See the build's log.")
        } else {
            (
                CARGO_TOML.to_owned(),
                "Correct the manifest: the build's log has Cargo's whole message.",
            )
        };
        self.at(place, Problem::in_file(&file, cause.trim_end_matches('.'), remedy))
    }

    /// Moves a problem to `FILE:LINE:COLUMN`, if that is in the project.
    fn at(&self, place: Option<&str>, problem: Problem) -> Problem {
        let parsed = place.and_then(|place| {
            let mut parts = place.trim_end_matches(':').rsplitn(3, ':');
            let mut number = || parts.next()?.parse::<u32>().ok().filter(|number| *number > 0);
            let (column, line) = (number()?, number()?);
            Some((project_file(parts.next()?, self.files)?, line, column))
        });
        match parsed {
            Some((file, line, column)) => {
                Problem { file, line, column, end: Position { line, column }, ..problem }
            }
            None => problem,
        }
    }
}
