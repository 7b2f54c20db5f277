//! Small programs that test the kernel on every emulated board.
//!
//! Each file in `programs/` is a project's `src/main.rs`, with comments that say how to run it and what
//! it must report. It is built by the real builder, and has `support.rs` beside it.
//!
//! | Comment | Meaning |
//! |---|---|
//! | `//= TEXT` | The next line of the transcript. `…` stands for any text, and `@LABEL` for the line that ends in `// LABEL` |
//! | `//@ for MS` | Board time to run for, 1,000 ms if not given. `soak-for` replaces it in a soak |
//! | `//@ show KINDS` | The kinds of event in the transcript: `log fault restart` if not given |
//! | `//@ fold` | Equal lines in a row become one, which ends in ` (N times)` |
//! | `//@ boards NAMES`, `//@ cores N` | Only on those boards, or on boards with that many cores |
//! | `//@ quick-boards NAMES` | Outside a soak, only on those boards |
//! | `//@ press MS BUTTON`, `//@ type MS TEXT` | Input at that time. `\r` and `\n` are escapes |
//! | `//@ cut MS` | The power fails for 10 ms at that time |
//! | `//@ littered` | Flash that keeps persistent data starts with some of the firmware's bytes in it |
//! | `//@ cargo LINE`, `//@ manifest LINE` | A line for the end of `Cargo.toml` or `Tussock.toml` |
//! | `//@ features NAMES` | Replaces the default features of `tussock` |
//! | `//@ file PATH FILE` | Adds `programs/parts/FILE` to the project |
//! | `//@ again OLD NEW` | Runs it a second time, with that text replaced throughout |
//! | `//@ refused` | It must not build, and the transcript is its errors |

pub mod count;
pub mod outages;
mod program;
mod transcript;
pub mod workloads;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use tussock_api::build::Severity;
use tussock_board_spec::Board;
use tussock_builder::{Builder, Event, Firmware};
use tussock_sandbox::{Kind, Sandbox};
use tussock_toolchain::Toolchain;

pub use self::program::Program;

/// Builds and runs programs.
pub struct Bench {
    pub builder: Builder,
    pub sandbox: Sandbox,
}

impl Bench {
    pub async fn new() -> Result<Self> {
        let toolchain = Toolchain::find()?;
        let sandbox = Sandbox::connect_to(Kind::Bubblewrap, toolchain.image()).await?;
        Ok(Bench { builder: Builder::new(toolchain, sandbox.clone()).with_cache(), sandbox })
    }

    /// The firmware, or else the errors. A warning counts as an error.
    async fn build(
        &self,
        program: &Program,
        board: &Board,
    ) -> Result<Result<Firmware, Vec<String>>> {
        let mut errors = Vec::new();
        let keep = |event| match event {
            // Many of these programs overflow on purpose.
            Event::Diagnostic(it)
                if it.level == Severity::Warning && it.message.contains("bytes of stack") => {}
            Event::Diagnostic(it) if matches!(it.level, Severity::Error | Severity::Warning) => {
                errors.push(format!("{}:{}: {}", it.file, it.line, it.message.replace('\n', " ")));
            }
            _ => {}
        };
        match self.builder.build(&program.files()?, Some(&board.name), keep).await {
            Ok(firmware) if errors.is_empty() => Ok(Ok(firmware)),
            Err(error) if errors.is_empty() => Err(error.into()),
            _ => Ok(Err(errors)),
        }
    }

    /// Fails unless the program reports what it says that it will.
    pub async fn check(&self, program: &Program, board: &'static Board) -> Result<()> {
        match self.build(program, board).await? {
            Ok(_) if program.is_refused() => bail!("it must not build, and it did"),
            Ok(firmware) => {
                let mut script = program.script()?;
                if program.is_littered() && board.persist.log.is_some() {
                    let litter = firmware.elf.iter().cycle().take(board.persist.size as usize);
                    script = script.flash(board.persist.origin, litter.copied().collect());
                }
                let events =
                    tussock_sim::simulate(&self.sandbox, board, &firmware.elf, script).await?;
                let lines = transcript::render(&events, &program.shown());
                let lines = if program.folds() { transcript::fold(&lines) } else { lines };
                transcript::compare(&program.expected(), &lines)
            }
            Err(errors) if program.is_refused() => {
                transcript::compare(&program.expected(), &errors)
            }
            Err(errors) => bail!("it does not build cleanly:\n{}", errors.join("\n")),
        }
    }

    /// The firmware of a program that must build cleanly.
    pub async fn firmware(&self, program: &Program, board: &str) -> Result<Firmware> {
        let board = tussock_board_spec::find(board).context("there is no such board")?;
        self.build(program, board)
            .await?
            .map_err(|errors| anyhow!("{}: {}", program.name, errors.join("\n")))
    }
}

/// Whether large counts are run in full.
pub fn is_soak() -> bool {
    std::env::var_os("TUSSOCK_SOAK").is_some_and(|value| value == "1")
}

fn millis(text: &str) -> Result<Duration> {
    Ok(Duration::from_millis(text.parse()?))
}
