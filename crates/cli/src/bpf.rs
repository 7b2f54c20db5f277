//! `tussock bpf run`.

use std::io::{self, Read};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tussock_api::event::Detail;
use tussock_board_spec::Board;
use tussock_builder::{Builder, Firmware};
use tussock_ebpf::cases::{self, Case, NATIVE_STACK_BYTES, Outcome};
use tussock_project::{Files, Text, find_board};
use tussock_sandbox::Sandbox;
use tussock_sim::{Script, Simulation};

use crate::failure::Failure;
use crate::{build, output};

const MAX_INPUT_BYTES: u64 = 64 << 20;
/// The board time that a case may take, which is many times what its budget allows.
const CASE_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run programs on a virtual board. Each line of standard input is {"name", "program", "memory"}, the last two in hexadecimal
    Run(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// What runs them
    #[arg(long, value_enum, default_value_t = Engine::Native)]
    engine: Engine,
    /// The board
    #[arg(long, default_value = tussock_board_spec::DEFAULT)]
    board: String,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Engine {
    Interpreter,
    Native,
}

#[derive(Deserialize)]
struct Line {
    name: Option<String>,
    program: String,
    memory: Option<String>,
}

/// A case's name, and the case or why it cannot be run.
type Named = (String, Result<Case, String>);

fn read(board: &Board) -> Result<Vec<Named>, Failure> {
    let mut bytes = Vec::new();
    let length = io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    if length.map_err(|error| Failure::Input(format!("Cannot read standard input: {error}.")))?
        as u64
        > MAX_INPUT_BYTES
    {
        return Err(Failure::Input(format!(
            "The input is over its limit of {MAX_INPUT_BYTES} bytes. Run it in parts."
        )));
    }
    let parse = |(number, line): (usize, &str)| {
        let refuse = |cause: String| {
            let example = r#"{"name":"zero","program":"9500000000000000","memory":""}"#;
            Failure::Input(format!(
                "Line {number} of the input is not a case: {cause}. Give a line such as {example}"
            ))
        };
        let Line { name, program, memory } =
            serde_json::from_str(line).map_err(|error| refuse(error.to_string()))?;
        let bytes = |key, text: String| {
            hex::decode(text.replace(char::is_whitespace, ""))
                .map_err(|error| refuse(format!("`{key}` is not hexadecimal ({error})")))
        };
        let case = Case::new(
            bytes("program", program)?,
            bytes("memory", memory.unwrap_or_default())?,
            board,
        );
        Ok((name.unwrap_or_else(|| format!("line {number}")), case))
    };
    let text = Text::decode("standard input", &bytes);
    (1..)
        .zip(text.as_str().lines())
        .filter(|(_, line)| !line.trim().is_empty())
        .map(parse)
        .collect()
}

pub async fn run(Arguments { engine, board, json }: Arguments) -> Result<(), Failure> {
    let board = find_board(&board).map_err(Failure::input)?;
    let all = read(board)?;
    if all.is_empty() {
        return Ok(());
    }
    let (toolchain, sandbox) = build::connect().await?;
    let builder = Builder::new(toolchain, sandbox.clone()).with_cache();
    let files = Files::from_texts(cases::firmware(board)).map_err(Failure::ours)?;
    output::note(&format!(
        "Running {} on {}",
        if all.len() == 1 { "1 case".to_owned() } else { format!("{} cases", all.len()) },
        board.name
    ));
    let firmware = builder.build(&files, Some(&board.name), drop).await.map_err(Failure::ours)?;
    let rig = Rig { builder, sandbox, firmware, engine };
    let mut rest = &all[..];
    while !rest.is_empty() {
        let mut room = board.loader.store.size as usize;
        let fits = |(_, case): &&Named| {
            room.checked_sub(case.as_ref().map_or(0, Case::flash_bytes))
                .map(|left| room = left)
                .is_some()
        };
        let batch;
        (batch, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
        let mut outcomes = rig
            .run(&Vec::from_iter(batch.iter().filter_map(|(_, case)| case.as_ref().ok())))
            .await?
            .into_iter();
        let mut lines = String::new();
        for (name, case) in batch {
            let outcome = case
                .as_ref()
                .map_or_else(|why| Some(Outcome::Refused(why.clone())), |_| outcomes.next());
            tell(
                &mut lines,
                name,
                outcome.ok_or_else(|| Failure::ours("The board stopped before its last case."))?,
                json,
            );
        }
        output::print(&lines)?;
    }
    Ok(())
}

fn tell(lines: &mut String, name: &str, outcome: Outcome, json: bool) {
    let (object, text) = match outcome {
        Outcome::Result(result, memory) => {
            let (result, memory) = (format!("{result:#x}"), hex::encode(memory));
            let text = if memory.is_empty() {
                result.clone()
            } else {
                format!("{result}, and the memory is {memory}")
            };
            (json!({ "name": name, "result": result, "memory": memory }), text)
        }
        Outcome::Refused(why) => {
            (json!({ "name": name, "refused": why }), format!("refused: {why}"))
        }
        Outcome::Fault(why) => (json!({ "name": name, "fault": why }), format!("fault: {why}")),
    };
    match json {
        true => output::push_json(lines, &object),
        false => *lines += &format!("{}: {text}\n", output::harmless(name).replace('\n', " ")),
    }
}

struct Rig {
    builder: Builder,
    sandbox: Sandbox,
    firmware: Firmware,
    engine: Engine,
}

impl Rig {
    /// One boot of the board.
    async fn run(&self, cases: &[&Case]) -> Result<Vec<Outcome>, Failure> {
        let (board, programs) =
            (self.firmware.board, Vec::from_iter(cases.iter().filter_map(|case| case.program())));
        let mut native = None;
        if self.engine == Engine::Native && !programs.is_empty() {
            native = Some(
                self.builder
                    .compile_bpf(&programs, board)
                    .await
                    .map_err(|error| error.to_failure())?,
            );
        }
        let (address, bytes) = cases::lay_out(cases, native.as_ref(), board);
        if bytes.len() > board.loader.store.size as usize
            || native.is_some_and(|it| it.stack_bytes > NATIVE_STACK_BYTES)
        {
            if cases.len() == 1 {
                return Ok(vec![Outcome::Refused(format!(
                    "its compiled code is too large for {}",
                    board.name
                ))]);
            }
            let (first, second) = cases.split_at(cases.len() / 2);
            return Ok(
                [Box::pin(self.run(first)).await?, Box::pin(self.run(second)).await?].concat()
            );
        }
        let script = Script::lasting(CASE_TIME * (cases.len() as u32 + 1)).flash(address, bytes);
        let mut simulation =
            Simulation::start(&self.sandbox, board, &self.firmware.elf, script).await?;
        let (mut outcomes, mut memory) = (Vec::new(), Vec::new());
        while outcomes.len() < cases.len()
            && let Some(events) = simulation.next().await?
        {
            for event in events {
                match (event.detail, cases.get(outcomes.len())) {
                    (Detail::Log { message, .. }, Some(case)) => {
                        outcomes.extend(case.hear(&message, &mut memory).map_err(Failure::ours)?)
                    }
                    (Detail::Fault { message: why, .. } | Detail::Gap { reason: why, .. }, _) => {
                        return Err(Failure::Ours(format!("The board failed: {why}.")));
                    }
                    _ => {}
                }
            }
        }
        Ok(outcomes)
    }
}
