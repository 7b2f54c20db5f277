//! A test program and its directives.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tussock_board_spec::Board;
use tussock_project::Files;
use tussock_sim::Script;

use crate::{is_soak, millis};

#[derive(Clone)]
pub struct Program {
    pub name: String,
    source: String,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs")
}

/// Each part in Rust is told whether this is a soak.
fn part(name: &str) -> Result<String> {
    let text = fs::read_to_string(folder().join("parts").join(name))
        .with_context(|| format!("cannot read the part {name}"))?;
    if name.ends_with(".c") {
        return Ok(text);
    }
    Ok(format!("{text}\n#[allow(dead_code)]\npub const SOAK: bool = {};\n", is_soak()))
}

impl Program {
    pub fn read(path: &Path) -> Result<Self> {
        let name =
            path.file_stem().context("a program has no name")?.to_string_lossy().into_owned();
        Ok(Program { name, source: fs::read_to_string(path)? })
    }

    /// One of `programs/measured/`, which are not run for their output.
    pub fn measured(name: &str) -> Result<Self> {
        Self::read(&folder().join("measured").join(format!("{name}.rs")))
    }

    /// The same program with one more directive, which overrides its own.
    pub fn with(&self, directive: &str) -> Self {
        Program { name: self.name.clone(), source: format!("//@ {directive}\n{}", self.source) }
    }

    /// The same program with that text, which it must have, replaced throughout.
    pub fn replacing(&self, old: &str, new: &str) -> Self {
        assert!(self.source.contains(old), "{} has no `{old}`", self.name);
        Program { name: self.name.clone(), source: self.source.replace(old, new) }
    }

    /// Every program of the suite, in order of name.
    pub fn all() -> Result<Vec<Self>> {
        let mut paths =
            fs::read_dir(folder())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        let mut all = Vec::new();
        for path in paths.iter().filter(|path| path.is_file()) {
            let program = Program::read(path)?;
            for (old, new) in program.directives("again").filter_map(|pair| pair.split_once(' ')) {
                all.push(Program {
                    name: format!("{}_with_{new}", program.name),
                    source: program.source.replace(old, new),
                });
            }
            all.push(program);
        }
        Ok(all)
    }

    fn directives<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.source.lines().filter_map(move |line| {
            let line = line.strip_prefix("//@ ")?;
            let (directive, argument) = line.split_once(' ').unwrap_or((line, ""));
            (directive == name).then_some(argument)
        })
    }

    pub fn is_refused(&self) -> bool {
        self.directives("refused").next().is_some()
    }

    pub(crate) fn is_littered(&self) -> bool {
        self.directives("littered").next().is_some()
    }

    pub(crate) fn folds(&self) -> bool {
        self.directives("fold").next().is_some()
    }

    pub fn runs_on(&self, board: &Board) -> bool {
        let quick = self.directives("quick-boards").filter(|_| !is_soak());
        self.directives("boards")
            .chain(quick)
            .all(|names| names.split(' ').any(|name| name == board.name))
            && (is_soak() || self.is_in_sample_of(board))
            && self.directives("cores").all(|cores| cores == board.cores.to_string())
    }

    /// The M4 runs all, and every board those about its cores, its MPU and its stack limit. The M33 has the M4's
    /// instructions and the RISC-V board's scheduler, so the other two boards share the rest.
    fn is_in_sample_of(&self, board: &Board) -> bool {
        let is_for_some = ["boards", "quick-boards", "cores"]
            .iter()
            .any(|name| self.directives(name).next().is_some());
        let is_about_the_processor = ["loaded", "overflow", "stack", "interrupt_at"]
            .iter()
            .any(|word| self.name.contains(word));
        let turn = self.name.bytes().map(usize::from).sum::<usize>() % 2;
        match board.name.as_str() {
            "virtual-m4" => true,
            _ if is_about_the_processor || self.directives("cores").next().is_some() => true,
            "virtual-m33-dual" => false,
            name => is_for_some || name == ["virtual-rv32-dual", "microbit-v1"][turn],
        }
    }

    pub(crate) fn files(&self) -> Result<Files> {
        let lines =
            |name| self.directives(name).map(|line| format!("{line}\n")).collect::<String>();
        let features = self.directives("features").next().map_or(String::new(), |names| {
            format!(
                ", default-features = false, features = {:?}",
                names.split_whitespace().collect::<Vec<_>>()
            )
        });
        let package = "[package]\nname = \"program\"\nedition = \"2024\"\n";
        let cargo = format!(
            "{package}[dependencies]\ntussock = {{ version = \"0.1\"{features} }}\n{}",
            lines("cargo")
        );
        let mut texts = vec![
            ("src/main.rs", self.source.clone()),
            ("src/parts/support.rs", part("support.rs")?),
            ("Cargo.toml", cargo),
            ("Tussock.toml", format!("board = \"virtual-m4\"\n{}", lines("manifest"))),
        ];
        for file in self.directives("file") {
            let (path, name) = file.split_once(' ').context("`file` takes a path and a part")?;
            texts.push((path, part(name)?));
        }
        Ok(Files::from_texts(texts.iter().map(|(path, text)| (*path, text.as_str())))?)
    }

    pub(crate) fn script(&self) -> Result<Script> {
        let soak = self.directives("soak-for").filter(|_| is_soak());
        let mut script =
            Script::lasting(millis(soak.chain(self.directives("for")).next().unwrap_or("1000"))?);
        for press in self.directives("press") {
            let (at, button) =
                press.split_once(' ').context("`press` takes a time and a button")?;
            script = script.press(millis(at)?, button, millis("20")?);
        }
        for typing in self.directives("type") {
            let (at, text) = typing.split_once(' ').context("`type` takes a time and text")?;
            script = script.type_text(millis(at)?, &text.replace("\\r", "\r").replace("\\n", "\n"));
        }
        for at in self.directives("cut") {
            script = script.cut_power(millis(at)?, millis("10")?);
        }
        Ok(script)
    }

    pub(crate) fn shown(&self) -> Vec<&str> {
        self.directives("show").next().unwrap_or("log fault restart").split(' ').collect()
    }

    pub(crate) fn expected(&self) -> Vec<String> {
        let labels = (1..).zip(self.source.lines()).filter_map(|(number, line)| {
            let (code, label) = line.rsplit_once(" // ")?;
            (!code.trim().is_empty())
                .then(|| (format!("@{label}"), format!("src/main.rs:{number}")))
        });
        let labels: Vec<(String, String)> = labels.collect();
        let resolve = |line: &str| {
            labels.iter().fold(line.to_owned(), |line, (label, place)| line.replace(label, place))
        };
        self.source.lines().filter_map(|line| line.strip_prefix("//= ")).map(resolve).collect()
    }
}
