//! `tussock sim`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tussock_api::event::{DeployStep, Detail};
use tussock_api::power::Routine;
use tussock_builder::{Firmware, app_name};
use tussock_project::{Files, MAX_FILE_BYTES, Manifest, ProjectPath, task_name_like};
use tussock_runner::Trial;
use tussock_scenario::{Scenario, Unmet};

use crate::build::{self, Built};
use crate::failure::Failure;
use crate::forward::{self, Forward};
use crate::output;
use crate::story::Story;

const CARGO_TOML: &str = "Cargo.toml";
const PACKAGE_NAME: &[&str] = &["package", "name"];
const LONGEST_RUN: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    project: build::Arguments,
    /// How long to run, in board time, such as 500ms, 3s or 2m [default: 3s past any scenario's last step]
    #[arg(long = "for", value_name = "TIME", value_parser = board_time)]
    duration: Option<Duration>,
    /// A TOML file of steps: deploys, power cuts, a harvester, presses, signals, typing, sensors, and events that must or must not come
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    /// Also run this Tock app, as if it were in tasks/. May be given several times
    #[arg(long = "app", value_name = "FILE.tab")]
    apps: Vec<PathBuf>,
    /// Forward a port of this computer's loopback to the board, as udp:PORT, tcp:PORT or udp:HOST_PORT:BOARD_PORT, and keep to real time. May be given several times
    #[arg(long = "forward", value_name = "PORT", value_parser = Forward::parse)]
    forwards: Vec<Forward>,
    /// Also print task switches, interrupts and commits, each picture on the display, and every outage, boot and replay under a harvester
    #[arg(long)]
    timeline: bool,
    /// Also print the use of processor, stacks and heap, the variables of handlers, the ends of tasks, and routine steps of updates
    #[arg(long)]
    usage: bool,
}

fn board_time(text: &str) -> Result<Duration, &'static str> {
    match humantime::parse_duration(text) {
        Ok(time) if time.is_zero() || time > LONGEST_RUN => Err("give a time above 0, up to 24h"),
        Ok(time) => Ok(time),
        Err(_) => Err("give a number and a unit, such as 500ms, 3s or 2m"),
    }
}

impl Arguments {
    fn wants(&self, detail: &Detail) -> bool {
        match detail {
            _ if detail.is_timeline() => self.timeline,
            Detail::Usage { .. }
            | Detail::Heap { .. }
            | Detail::Handler { .. }
            | Detail::Exit
            | Detail::Installed(_) => self.usage,
            Detail::Deploy { step: DeployStep::Confirmed | DeployStep::Erasing, .. } => self.usage,
            _ => true,
        }
    }

    /// A project's files, with the apps.
    fn files(&self, project: &build::Arguments) -> Result<Files, Failure> {
        let mut files = project.files()?;
        for app in &self.apps {
            let tab = read_at_most(app, MAX_FILE_BYTES as u64)?;
            let name =
                app_name(&tab).or_else(|| Some(app.file_stem()?.to_string_lossy().into_owned()));
            let path = format!("tasks/{}.tab", task_name_like(&name.unwrap_or_default()));
            if files.get(&path).is_some() {
                return Err(Failure::Input(format!(
                    "{} would be a second {path}. Give each app once.",
                    app.display()
                )));
            }
            files
                .insert(ProjectPath::new(&path).map_err(Failure::input)?, tab)
                .map_err(Failure::input)?;
        }
        Ok(files)
    }

    /// Builds each project that the scenario deploys.
    async fn builds<'a>(
        &self,
        scenario: &'a Scenario,
        (running, running_files): (&Firmware, &Files),
    ) -> Result<BTreeMap<&'a str, Arc<[u8]>>, Failure> {
        let beside = self.scenario.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let mut builds = BTreeMap::new();
        for deployed in scenario.projects() {
            let folder = beside.join(deployed);
            let project = self.project.with_project(&folder, &running.board.name);
            let mut files = self.files(&project)?;
            // A package's name is in every symbol. Copies that differ in that alone are one project.
            let name = running_files.setting(CARGO_TOML, PACKAGE_NAME);
            if let Some(name) = name.filter(|_| files.get("src/lib.rs").is_none()) {
                files.set_setting(CARGO_TOML, PACKAGE_NAME, &name);
            }
            let Built { firmware, .. } = build::compile(&project, &files).await?;
            if firmware.report.build_id != running.report.build_id {
                return Err(Failure::Input(format!(
                    "{} cannot be deployed live, because its firmware is not the one that the board runs. \
                     Both projects need a loaded task or a handler, and may differ only in those.",
                    folder.display()
                )));
            }
            builds.insert(deployed, firmware.elf.into());
        }
        Ok(builds)
    }
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let files = arguments.files(&arguments.project)?;
    // A mistake in the scenario is told before the wait for a build. One in the manifest is the build's to tell.
    let scenario =
        match (&arguments.scenario, Manifest::read_for(&files, arguments.project.board()?)) {
            (Some(path), Ok(manifest)) => {
                let bytes = read_at_most(path, tussock_scenario::MAX_BYTES as u64)?;
                let scenario = Scenario::read(&path.to_string_lossy(), &bytes, &manifest.wiring)
                    .map_err(Failure::input)?;
                let placed = |(line, why)| format!("{}:{line}: {why}", path.display());
                scenario.fit(manifest.board).map_err(placed).map_err(Failure::Input)?;
                scenario
            }
            _ => Scenario::default(),
        };
    let Built { firmware, sandbox, .. } = build::compile(&arguments.project, &files).await?;
    let board = firmware.board;
    let duration = arguments.duration.unwrap_or(scenario.length());
    let builds = arguments.builds(&scenario, (&firmware, &files)).await?;
    let (network, _forwarding) = forward::start(&arguments.forwards, &firmware).await?;
    let time = humantime::format_duration(duration);
    output::note(&format!("Running on {} for {time} of board time", board.name));
    let mut trial =
        Trial::start(&sandbox, &firmware, &scenario, &builds, duration, network).await?;

    let (mut story, mut routine) = (Story::for_standard_output(), Routine::default());
    while let Some(events) = trial.next().await? {
        let mut lines = String::new();
        for event in events.into_iter().filter(|event| arguments.wants(&event.detail)) {
            let is_picture = matches!(event.detail, Detail::Display { .. });
            if arguments.project.json {
                output::push_json(&mut lines, &event);
            } else if (routine.includes(&event) || is_picture) && !arguments.timeline {
                story.pass_over(&event);
            } else {
                story.tell(&mut lines, event);
            }
        }
        tokio::task::block_in_place(|| output::print(&lines))?;
    }
    output::print(&(story.latencies() + &story.ending()))?;
    let file = arguments.scenario.unwrap_or_default();
    let placed = |Unmet { line, words }| format!("{}:{line}: {words}", file.display());
    let unmet = Vec::from_iter(trial.conclude().into_iter().map(placed));
    if unmet.is_empty() { Ok(()) } else { Err(Failure::Input(unmet.join("\n"))) }
}

pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(Failure::Input(format!("Cannot read {}: {error}.", path.display()))),
        Ok(length) if length as u64 > limit => Err(Failure::Input(format!(
            "{} is over the limit of {limit} bytes. Is it the right file?",
            path.display()
        ))),
        Ok(_) => Ok(bytes),
    }
}
