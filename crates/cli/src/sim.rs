//! `tussock sim`.

use std::time::Duration;

use tussock_api::event::Detail;
use tussock_sim::{Script, Simulation};

use crate::build::{self, Built};
use crate::failure::Failure;
use crate::output;
use crate::story::Story;

const LONGEST_RUN: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    project: build::Arguments,
    /// How long to run, in board time, such as 500ms, 3s or 2m
    #[arg(long = "for", value_name = "TIME", default_value = "3s", value_parser = board_time)]
    duration: Duration,
    /// Also print task switches and interrupts
    #[arg(long)]
    timeline: bool,
    /// Also print the use of processor, stacks and heap, and the ends of tasks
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
            Detail::Switch { .. } | Detail::HandlerEnter { .. } | Detail::HandlerExit { .. } => {
                self.timeline
            }
            Detail::Usage { .. } | Detail::Heap { .. } | Detail::Exit => self.usage,
            _ => true,
        }
    }
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let Built { firmware, sandbox, .. } = build::compile(&arguments.project).await?;
    let (board, time) = (firmware.board, humantime::format_duration(arguments.duration));
    output::note(&format!("Running on {} for {time} of board time", board.name));
    let script = Script::lasting(arguments.duration);
    let mut simulation = Simulation::start(&sandbox, board, &firmware.elf, script).await?;

    let mut story = Story::for_standard_output();
    while let Some(events) = simulation.next().await? {
        let mut lines = String::new();
        for event in events.into_iter().filter(|event| arguments.wants(&event.detail)) {
            if arguments.project.json {
                output::push_json(&mut lines, &event);
            } else {
                story.tell(&mut lines, event);
            }
        }
        tokio::task::block_in_place(|| output::print(&lines))?;
    }
    output::print(&story.latencies())
}
