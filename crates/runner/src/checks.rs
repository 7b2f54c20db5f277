//! Runs firmware through a scenario: for `tussock sim`, and for an assignment's checks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tussock_api::build::{Diagnostic, Failure, FailureKind};
use tussock_api::check::{Check, Verdict};
use tussock_api::event::Event;
use tussock_builder::Firmware;
use tussock_network::Network;
use tussock_project::Files;
use tussock_sandbox::Sandbox;
use tussock_scenario::{Action, Judge, Scenario, Unmet};
use tussock_sim::{Error, Input, Script, Simulation};

/// The wall time that a check has for its emulator to start, and for each second of board time.
const START: Duration = Duration::from_secs(60);
const SLOWDOWN: u32 = 5;
/// The wall time that one project's checks have together.
const ALL_CHECKS: Duration = Duration::from_secs(600);
/// How many events a check looks at, task switches included.
const EVENTS: usize = 2_000_000;
/// How many unmet expectations a verdict tells of.
const TOLD: usize = 3;
/// How much it tells of a message from a sandbox.
const MESSAGE_CHARACTERS: usize = 400;

/// A fresh board that follows a scenario. Dropping it ends its sandbox.
pub struct Trial {
    simulation: Simulation,
    judge: Judge,
    length: Duration,
}

impl Trial {
    /// `builds` has the firmware of each of [`Scenario::projects`]. For `network`, see [`Script::on_network`].
    pub async fn start(
        sandbox: &Sandbox,
        firmware: &Firmware,
        scenario: &Scenario,
        builds: &BTreeMap<&str, Arc<[u8]>>,
        length: Duration,
        network: Option<Network>,
    ) -> Result<Self, Error> {
        let mut script = Script::lasting(length).on_network(network);
        for step in &scenario.steps {
            script = match &step.action {
                Action::Deploy(project) => script.deploy(step.at, &builds[project.as_str()])?,
                Action::PowerCut(length) => script.cut_power(step.at, *length),
                Action::Harvester(harvester) => script.input(step.at, Input::Harvester(*harvester)),
                Action::Press { button, hold } => script.press(step.at, button, *hold),
                Action::Sensor(input) => script.input(step.at, Input::Sensor(*input)),
                Action::Type(text) => script.type_text(step.at, text),
                Action::Signal(signal) => {
                    script.input(step.at, Input::Signal(Some(signal.clone())))
                }
            };
        }
        let simulation = Simulation::start(sandbox, firmware.board, &firmware.elf, script).await?;
        Ok(Trial { simulation, judge: Judge::new(scenario), length })
    }

    /// The next events, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Error> {
        let events = self.simulation.next().await?;
        events.iter().flatten().for_each(|event| self.judge.observe(event));
        Ok(events)
    }

    /// The expectations that did not hold.
    pub fn conclude(self) -> Vec<Unmet> {
        self.judge.conclude(self.length)
    }
}

/// The same files always get the same verdicts, so what depends on the machine or its load is a failure instead.
pub async fn judge(
    sandbox: &Sandbox,
    firmware: &Firmware,
    files: &Files,
    checks: &[Check],
) -> Result<Vec<Verdict>, Failure> {
    let (end, mut verdicts) = (Instant::now() + ALL_CHECKS, Vec::new());
    for check in checks {
        let failure = match Scenario::of_check(check, files) {
            Ok(scenario) => {
                let end = end.min(Instant::now() + START + SLOWDOWN * scenario.length());
                match timeout_at(end, run(sandbox, firmware, &scenario)).await {
                    Ok(Ok(failure)) => failure,
                    Ok(Err(Error::Firmware(why))) => Some(format!(
                        "Your program stopped the board before the check was over. {}",
                        plain(&why)
                    )),
                    Ok(Err(error @ Error::Service(_))) => {
                        let message = plain(&error.to_string());
                        return Err(Failure { kind: FailureKind::Service, message });
                    }
                    Err(_) => {
                        let message = format!(
                            "The check “{}” took too long, and was stopped. Try again. If it happens again, \
                             look for a loop that never sleeps or waits.",
                            plain(&check.name)
                        );
                        return Err(Failure { kind: FailureKind::Limit, message });
                    }
                }
            }
            // It fitted the starter when it was saved.
            Err(why) => Some(format!(
                "This check does not fit your project's board. Choose the board that the assignment came with. ({})",
                plain(&why)
            )),
        };
        verdicts.push(Verdict { name: check.name.clone(), failure });
    }
    Ok(verdicts)
}

/// What did not hold, if anything.
async fn run(
    sandbox: &Sandbox,
    firmware: &Firmware,
    scenario: &Scenario,
) -> Result<Option<String>, Error> {
    let builds = BTreeMap::new();
    let mut trial =
        Trial::start(sandbox, firmware, scenario, &builds, scenario.length(), None).await?;
    let mut seen = 0;
    while let Some(events) = trial.next().await? {
        seen += events.len();
        if trial.judge.has_passed() {
            return Ok(None);
        } else if seen > EVENTS {
            let words = "Your program did too much at once for the check to follow. \
                         Look for a loop that prints, or switches an LED, and never sleeps.";
            return Ok(Some(words.to_owned()));
        }
    }
    let unmet = trial.conclude();
    let mut lines = Vec::from_iter(unmet.iter().take(TOLD).map(|it| it.words.clone()));
    if unmet.len() > TOLD {
        lines.push(format!("And {} more did not go as expected.", unmet.len() - TOLD));
    }
    Ok(Some(lines.join("\n")).filter(|words| !words.is_empty()))
}

/// Nobody sees the output of a build for checks, so its failure has to say where the first error is.
pub fn unbuildable(failure: Failure, first_error: Option<Diagnostic>) -> Failure {
    let Some(Diagnostic { file, line, message, .. }) =
        first_error.filter(|_| failure.kind == FailureKind::Project)
    else {
        return failure;
    };
    let (file, message) = (plain(&file), plain(&message));
    let message = format!(
        "The project does not build. The first error is on line {line} of {file}: {message}"
    );
    Failure { message, ..failure }
}

fn plain(text: &str) -> String {
    text.chars().take(MESSAGE_CHARACTERS).map(|it| if it.is_control() { ' ' } else { it }).collect()
}
