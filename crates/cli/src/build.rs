//! `tussock build`, and the build that `tussock sim` starts with.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tussock_api::build::{BuildReport, Diagnostic};
use tussock_board_spec::Board;
use tussock_builder::{Builder, Event, Firmware, StackUse};
use tussock_project::{Files, find_board};
use tussock_sandbox::Sandbox;
use tussock_toolchain::Toolchain;

use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The board, in place of the one in Tussock.toml
    #[arg(long)]
    board: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

impl Arguments {
    pub fn board(&self) -> Result<Option<&'static Board>, Failure> {
        self.board.as_deref().map(find_board).transpose().map_err(Failure::input)
    }

    pub fn files(&self) -> Result<Files, Failure> {
        self.board()?;
        Files::read_folder(&self.dir).map_err(Failure::input)
    }

    /// The same for another project, which is built for that board.
    pub fn with_project(&self, dir: &Path, board: &str) -> Self {
        Arguments { dir: dir.to_owned(), board: Some(board.to_owned()), json: self.json }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Line<'a> {
    Diagnostic(&'a Diagnostic),
    Built {
        elf: &'a str,
        #[serde(flatten)]
        report: &'a BuildReport,
        stacks: &'a [StackUse],
    },
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let Built { firmware, warnings, .. } = compile(&arguments, &arguments.files()?).await?;
    let elf = store(&arguments.dir, &firmware)?;
    let (elf, report) = (&*elf.to_string_lossy(), &firmware.report);
    if arguments.json {
        let mut lines = json_lines(&warnings);
        output::push_json(&mut lines, &Line::Built { elf, report, stacks: &firmware.stacks });
        return output::print(&lines);
    }
    let share = |used: u32, capacity: u32| {
        let percent = 100.0 * f64::from(used) / f64::from(capacity);
        format!("{used:>7} of {capacity:>7} bytes ({percent:.1}%)")
    };
    let flash = share(report.flash_bytes, report.flash_capacity);
    let ram = share(report.ram_bytes, report.ram_capacity);
    output::print(&output::harmless(&format!("Built {elf}\n  flash {flash}\n  RAM   {ram}\n")))
}

pub struct Built {
    pub firmware: Firmware,
    pub sandbox: Sandbox,
    warnings: Vec<Diagnostic>,
}

/// Builds the project, with progress and diagnostics on standard error. With `--json`, the diagnostics
/// of a build that fails are also printed as results.
pub async fn compile(
    Arguments { board, json, .. }: &Arguments,
    files: &Files,
) -> Result<Built, Failure> {
    let (toolchain, sandbox) = connect().await?;
    let mut diagnostics = Vec::new();
    let show = |event| match event {
        Event::Log(line) => output::note(&line),
        Event::Diagnostic(diagnostic) => {
            output::note(&format!("{}\n", diagnostic.rendered.trim_end()));
            diagnostics.push(diagnostic);
        }
    };
    let builder = Builder::new(toolchain, sandbox.clone()).with_cache();
    match builder.build(files, board.as_deref(), show).await {
        Ok(firmware) => Ok(Built { firmware, sandbox, warnings: diagnostics }),
        Err(error) => {
            if *json {
                // That the build failed matters more than whether anyone still reads why.
                let _ = output::print(&json_lines(&diagnostics));
            }
            Err(error.to_failure().into())
        }
    }
}

pub async fn connect() -> Result<(Toolchain, Sandbox), Failure> {
    let toolchain = Toolchain::find().map_err(Failure::ours)?;
    let sandbox = Sandbox::connect(toolchain.image()).await.map_err(Failure::ours)?;
    Ok((toolchain, sandbox))
}

fn json_lines(diagnostics: &[Diagnostic]) -> String {
    let mut lines = String::new();
    diagnostics.iter().for_each(|each| output::push_json(&mut lines, &Line::Diagnostic(each)));
    lines
}

/// Writes the ELF under the project's `target`, or among the temporary files if that is read-only.
fn store(project: &Path, firmware: &Firmware) -> Result<PathBuf, Failure> {
    let write_in = |folder: &Path| -> io::Result<PathBuf> {
        fs::create_dir_all(folder)?;
        let path = folder.canonicalize()?.join("firmware.elf");
        // A reader sees the old file or the new one, and a link in its place is not followed.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&firmware.elf)?;
        file.persist(&path)?;
        Ok(path)
    };
    let folder = project.join("target").join(&firmware.board.name);
    write_in(&folder).or_else(|error| {
        let elsewhere = tempfile::tempdir().and_then(|spare| write_in(&spare.keep()));
        elsewhere
            .map_err(|_| Failure::Ours(format!("Cannot write in {}: {error}.", folder.display())))
    })
}
