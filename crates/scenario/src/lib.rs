//! What is done to a virtual board, and what it must report.
//!
//! Nothing here reads a file or runs a board, so the server may use it on text that it does not trust.

mod harvester;
mod judge;
mod pattern;
mod read;
mod sensor;
mod value;
mod words;

use std::collections::BTreeSet;
use std::time::Duration;

use tussock_api::board::Signal;
use tussock_api::check::Check;
use tussock_api::limits::{CHECK_BYTES, CHECK_SECONDS};
use tussock_api::panel::SensorInput;
use tussock_api::power::Harvester;
use tussock_board_spec::Board;
use tussock_project::{Files, Manifest, Problem};

pub use self::judge::{Judge, Unmet};
use self::pattern::Pattern;

/// The size of the largest scenario.
pub const MAX_BYTES: usize = 1 << 20;
/// How long a run goes on after its last step is over.
const AFTERWARDS: Duration = Duration::from_secs(3);

/// What can be done to a board.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A project's folder, relative to the scenario's file.
    Deploy(String),
    PowerCut(Duration),
    /// `None` brings the steady supply back.
    Harvester(Option<Harvester>),
    Press {
        button: String,
        hold: Duration,
    },
    Type(String),
    Signal(Signal),
    Sensor(SensorInput),
}

/// An action, and its time from power-on.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub line: u32,
    pub at: Duration,
    pub action: Action,
}

/// How often an event must come in a span of time.
#[derive(Clone, Debug, PartialEq)]
struct Expectation {
    line: u32,
    from: Duration,
    /// By default the end of the run.
    until: Option<Duration>,
    pattern: Pattern,
    least: u32,
    most: Option<u32>,
}

/// The default one does and expects nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub steps: Vec<Step>,
    expectations: Vec<Expectation>,
    /// When its last step is over.
    end: Duration,
}

impl Scenario {
    /// The board time of its run, which is also as long as an expectation with no `within` lasts.
    pub fn length(&self) -> Duration {
        self.end + AFTERWARDS
    }

    /// Each project that is deployed, once.
    pub fn projects(&self) -> BTreeSet<&str> {
        self.steps.iter().filter_map(Step::project).collect()
    }

    /// Refuses a part that the board lacks, with the line, the cause and the remedy.
    pub fn fit(&self, board: &Board) -> Result<(), (u32, String)> {
        for step in &self.steps {
            if let Action::Sensor(input) = step.action {
                input.check(&board.name, board.sensors()).map_err(|why| (step.line, why))?;
            }
        }
        let has_panel = board.emulator.as_ref().is_some_and(|it| it.panel.is_some());
        let is_unseen = |it: &&Expectation| matches!(it.pattern.kind, "display" | "pwm");
        match self.expectations.iter().find(is_unseen).filter(|_| !has_panel) {
            Some(Expectation { line, pattern, .. }) => {
                let (name, kind) = (&board.name, pattern.kind);
                Err((*line, format!("{name} reports no `{kind}`. Choose a virtual board.")))
            }
            None => Ok(()),
        }
    }

    /// A check's, for that project's board. It fails with the line, the cause and the remedy.
    pub fn of_check(check: &Check, files: &Files) -> Result<Self, String> {
        if check.scenario.len() > CHECK_BYTES {
            return Err(format!("It is longer than {} KiB. Split it.", CHECK_BYTES >> 10));
        }
        let manifest = Manifest::read(files)
            .map_err(|problem| format!("The project's board is not known: {problem}"))?;
        let scenario = Scenario::read(&check.name, check.scenario.as_bytes(), &manifest.wiring)
            .map_err(|Problem { line, cause, remedy, .. }| {
                format!("Line {line}: {cause}. {remedy}")
            })?;
        let harvests_on_a_twin = |step: &&Step| {
            manifest.board.emulator.is_none() && matches!(step.action, Action::Harvester(Some(_)))
        };
        scenario.fit(manifest.board).map_err(|(line, why)| format!("Line {line}: {why}"))?;
        if let Some(Step { line, .. }) = scenario.steps.iter().find(|it| it.project().is_some()) {
            Err(format!(
                "Line {line}: a check runs one project, so it cannot `deploy`. Remove this step."
            ))
        } else if let Some(Step { line, .. }) = scenario.steps.iter().find(harvests_on_a_twin) {
            Err(format!(
                "Line {line}: {} runs as a twin, which has no harvester. Use `power-cut`, or choose a virtual board.",
                manifest.board.name
            ))
        } else if scenario.expectations.is_empty() {
            Err("It expects nothing, so any program would pass. Add a step with `expect` or `never`.".to_owned())
        } else if scenario.length() > Duration::from_secs(CHECK_SECONDS.into()) {
            Err(format!(
                "It runs for {}, which includes {} after its last step, and checks may take {CHECK_SECONDS} s in all. Shorten it.",
                words::time(scenario.length()),
                words::time(AFTERWARDS)
            ))
        } else {
            Ok(scenario)
        }
    }
}

impl Step {
    fn project(&self) -> Option<&str> {
        match &self.action {
            Action::Deploy(project) => Some(project),
            _ => None,
        }
    }
}

/// The board time that a check takes at most, or why it cannot be run on that project's board.
pub fn validate_check(check: &Check, files: &Files) -> Result<Duration, String> {
    Scenario::of_check(check, files).map(|scenario| scenario.length())
}
