//! Turns a project into the Cargo workspace that is built.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use tussock_board_spec::{Board, WIRING_VARIABLE};
use tussock_project::{Files, Language, Manifest, Port, Problem, Task, Text, find_board};
use tussock_toolchain::{CargoSetting, OfflineCrates, Toolchain};

use crate::Error;
use crate::cargo_manifest::{CARGO_TOML, CargoManifest, GENERATED};
use crate::protocol::{PROJECT, Request};

pub(crate) const MAIN: &str = "src/main.rs";
const DEFAULT_MAIN: &str = "#![no_std]\n#![no_main]\n\n#[tussock::main]\nfn main() {}\n";

/// A project with all that Cargo needs. Its own files keep their paths and their line numbers.
pub(crate) struct Staged {
    pub manifest: Manifest,
    pub cargo: CargoManifest,
    pub files: BTreeMap<String, Vec<u8>>,
    setting: CargoSetting,
    runs_own_code: bool,
    has_stock_firmware: bool,
}

/// A project takes a run of Cargo for each of these that it has, since the kernel's features differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part<'a> {
    Firmware,
    /// Loaded tasks in Rust.
    Tasks(&'a [&'a Task]),
}

impl Staged {
    pub fn for_sandbox(
        project: &Files,
        board: Option<&'static Board>,
        crates: &OfflineCrates,
    ) -> Result<Self, Problem> {
        Self::new(project, board, crates, &CargoSetting::in_sandbox(), Path::new(PROJECT))
    }

    fn new(
        project: &Files,
        board: Option<&'static Board>,
        crates: &OfflineCrates,
        setting: &CargoSetting,
        folder: &Path,
    ) -> Result<Self, Problem> {
        let manifest = Manifest::read_for(project, board)?;
        let cargo = CargoManifest::read(project, crates)?;

        let mut files = BTreeMap::new();
        for (path, contents) in project.iter().filter(|(path, _)| is_staged(path.as_str())) {
            let is_utf16 = matches!(contents, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            let is_source = [".rs", ".c", ".h", CARGO_TOML]
                .iter()
                .any(|ending| path.as_str().ends_with(ending));
            let contents = if is_utf16 && is_source {
                Text::decode(path.as_str(), contents).as_str().into()
            } else {
                contents.to_vec()
            };
            files.insert(path.to_string(), contents);
        }
        let runs_own_code = files.iter().any(|(path, bytes)| match path.rsplit('/').next() {
            Some(CARGO_TOML) => ["proc-macro", "proc_macro", "build"].iter().any(|key| {
                String::from_utf8_lossy(bytes)
                    .lines()
                    .any(|line| line.trim_start().starts_with(key))
            }),
            name => name == Some("build.rs"),
        });
        let lacks_main = !files.contains_key(MAIN) && !cargo.names_a_binary();
        let has_stock_firmware = lacks_main
            && !runs_own_code
            && cargo.leaves_the_kernel_alone()
            && manifest.tasks.iter().all(|task| task.is_loaded);
        if lacks_main {
            if manifest.tasks.is_empty() && manifest.handlers.is_empty() {
                let remedy = "Add src/main.rs, or a task such as tasks/blink.rs.";
                return Err(Problem::in_file(MAIN, "the project has no code", remedy));
            }
            files.insert(MAIN.to_owned(), DEFAULT_MAIN.into());
        }
        for task in manifest.tasks.iter().filter(|task| !task.is_loaded) {
            let path = format!("{GENERATED}/{}/{CARGO_TOML}", task.crate_name());
            files.insert(path, cargo.for_task(task, folder).into());
        }
        Ok(Self {
            manifest,
            cargo,
            files,
            setting: setting.clone(),
            runs_own_code,
            has_stock_firmware,
        })
    }

    /// Whether a build script or a macro of the project's runs, which could read any of its files.
    pub fn runs_own_code(&self) -> bool {
        self.runs_own_code
    }

    /// Whether the firmware is only the kernel and its loader, and so the same for every project.
    pub fn has_stock_firmware(&self) -> bool {
        self.has_stock_firmware
    }

    /// The files in `tasks/` that Cargo compiles for a part.
    fn tasks<'a>(&'a self, part: Part<'a>) -> Vec<&'a Task> {
        match part {
            Part::Firmware => self.manifest.tasks.iter().filter(|task| !task.is_loaded).collect(),
            Part::Tasks(tasks) => tasks.to_vec(),
        }
    }

    pub fn cargo_toml(&self, part: Part) -> String {
        let is_stock = part == Part::Firmware && self.has_stock_firmware;
        let stock = is_stock.then(CargoManifest::stock);
        stock.as_ref().unwrap_or(&self.cargo).for_build(&self.tasks(part), &self.setting)
    }

    /// All of the project's files, for a part.
    pub fn workspace(&self, part: Part) -> BTreeMap<String, Vec<u8>> {
        let mut files = self.files.clone();
        files.insert(
            CARGO_TOML.to_owned(),
            self.cargo.for_build(&self.tasks(part), &self.setting).into(),
        );
        files
    }

    pub fn arguments(&self, part: Part) -> Vec<String> {
        let board = self.manifest.board;
        let target = format!("--target={}", board.target);
        let feature = format!("--features=tussock/{}", board.cargo_feature());
        // Without `--keep-going`, which of several broken tasks are reported would be down to chance.
        let mut arguments: Vec<String> =
            ["build", "--release", "--keep-going", &target, &feature].map(str::to_owned).into();
        arguments.extend(
            self.manifest.own_board.as_ref().map(|_| "--features=tussock/own-board".to_owned()),
        );
        arguments.extend(self.manifest.network.map(|link| match part {
            Part::Firmware => format!("--features=tussock/network-{}", link.name()),
            Part::Tasks(_) => "--features=tussock/network".to_owned(),
        }));
        if part == Part::Firmware && self.manifest.gateway.is_some() {
            arguments.push("--features=tussock/gateway".to_owned());
        }
        if let Part::Tasks(tasks) = part {
            arguments.push("--features=tussock/loaded".to_owned());
            arguments.extend(tasks.iter().map(|task| format!("--bin={}", task.crate_name())));
        } else if self.manifest.loads() {
            // Where there is room, the first handler can be added without flashing.
            let is_lean = board.links_by_default() && self.manifest.handlers.is_empty();
            arguments.push(format!(
                "--features=tussock/{}",
                if is_lean { "loader" } else { "handlers" }
            ));
        }
        arguments
    }

    /// A line for each peripheral of each crate of a part.
    fn peripherals(&self, part: Part) -> String {
        let tasks =
            self.tasks(part).into_iter().map(|task| (task.crate_name(), task.name.as_str()));
        let main = (part == Part::Firmware).then(|| ("main".to_owned(), "main"));
        let lines = tasks.chain(main).flat_map(|(own_crate, owner)| {
            let own = self.manifest.peripherals_of(owner);
            own.map(move |it| {
                format!(
                    "{own_crate}\t{}\t{}\t{}\t{}\n",
                    it.name,
                    it.type_name(),
                    it.arguments(),
                    it.bus_selects
                )
            })
        });
        lines.collect()
    }

    /// What `#[tussock::main]` reads.
    pub fn variables(&self, part: Part) -> Vec<(String, String)> {
        let tasks = self.tasks(part);
        let list =
            tasks.iter().map(|task| format!("{}:{}:{},", task.name, task.priority, task.stack));
        let main = (part == Part::Firmware).then(|| ("main".to_owned(), &self.manifest.main_ports));
        // A loaded task numbers its own ports, and linked code has one table for all.
        let (mut ports, mut first) = (String::new(), 0);
        for (owner, own) in tasks.iter().map(|task| (task.crate_name(), &task.ports)).chain(main) {
            for (index, Port { connection, name, item, words }) in (first..).zip(own) {
                let words = words.to_words().map(|word| word.to_string()).join("\t");
                ports += &format!(
                    "{owner}\t{}\t{name}\t{item}\t{index}\t{words}\n",
                    connection.plural()
                );
            }
            first += if part == Part::Firmware { own.len() } else { 0 };
        }
        let variables = [("TUSSOCK_TASKS", list.collect()), ("TUSSOCK_PORTS", ports)].into_iter();
        let variables = variables.chain([("TUSSOCK_PERIPHERALS", self.peripherals(part))]);
        let variables =
            variables.chain((part != Part::Firmware).then(|| ("TUSSOCK_LOADED", "1".to_owned())));
        let own_board = self.manifest.own_board.clone().map(|text| (WIRING_VARIABLE, text));
        let has_hal =
            part == Part::Firmware && !self.has_stock_firmware && self.cargo.has_chip_crate();
        let variables =
            variables.chain(own_board).chain(has_hal.then(|| ("TUSSOCK_HAL", "1".to_owned())));
        let has_network = part == Part::Firmware && self.manifest.network.is_some();
        let variables = variables.chain(has_network.then(|| ("TUSSOCK_NETWORK", "1".to_owned())));
        let gateway = self.manifest.gateway.as_ref().filter(|_| part == Part::Firmware);
        let variables = variables
            .chain(gateway.map(|it| ("TUSSOCK_GATEWAY", format!("{} {}", it.host, it.port))));
        variables.map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

/// The toolchain decides versions, flags and targets, so files that would are left out.
fn is_staged(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    ![".cargo", "Cargo.lock", "target", GENERATED].contains(&top) && path != "src"
}

pub(crate) fn cargo_request(
    files: impl IntoIterator<Item = (String, Vec<u8>)>,
    arguments: Vec<String>,
    env: impl IntoIterator<Item = (String, String)>,
) -> Request {
    let setting = CargoSetting::in_sandbox();
    Request::Run {
        program: "cargo".to_owned(),
        files: files.into_iter().collect(),
        arguments: setting.arguments().into_iter().chain(arguments).collect(),
        env: setting.variables().into_iter().chain(env).collect(),
    }
}

/// Has Cargo ask rustc about itself and the targets, which it then remembers.
pub(crate) fn warm_up() -> Request {
    let manifest = "[package]\nname = 'warm-up'\nedition = '2024'\n";
    let files = [(CARGO_TOML, manifest), ("src/lib.rs", "")];
    let targets: BTreeSet<_> =
        tussock_board_spec::all().iter().map(|it| format!("--target={}", it.target)).collect();
    let arguments = ["tree".to_owned()].into_iter().chain(targets).collect();
    cargo_request(files.map(|(path, text)| (path.to_owned(), text.into())), arguments, [])
}

pub(crate) fn chosen(board: Option<&str>) -> Result<Option<&'static Board>, Error> {
    board.map(find_board).transpose().map_err(|unknown| Error::Input(unknown.to_string()))
}

/// Writes a project to `folder` as the builder stages it, and returns the plain `cargo build` of
/// its loaded tasks in Rust, or of its firmware if it has none.
///
/// That command runs outside any sandbox, so this is only for code that is trusted.
pub fn stage(
    files: &Files,
    board: Option<&str>,
    toolchain: &Toolchain,
    folder: &Path,
) -> Result<Command, Error> {
    let unwritable =
        |error| Error::Service(format!("Cannot write to {}: {error}", folder.display()));
    let folder =
        &fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(unwritable)?;
    let setting = toolchain.cargo();
    let staged = Staged::new(files, chosen(board)?, toolchain.crates(), &setting, folder)
        .map_err(|problem| Error::Input(problem.to_string()))?;
    let write = |path: &Path, contents: &[u8]| -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        // A file that has not changed keeps its time, so that Cargo does not compile it again.
        if fs::read(path).is_ok_and(|old| old == contents) {
            Ok(())
        } else {
            fs::write(path, contents)
        }
    };
    let tasks = staged.manifest.tasks.iter();
    let tasks: Vec<_> =
        tasks.filter(|task| task.is_loaded && task.language == Language::Rust).collect();
    let part = if tasks.is_empty() { Part::Firmware } else { Part::Tasks(&tasks) };
    for (path, contents) in &staged.workspace(part) {
        write(&folder.join(path), contents).map_err(unwritable)?;
    }
    let mut cargo = setting.command(&staged.arguments(part));
    cargo.current_dir(folder).envs(staged.variables(part));
    Ok(cargo)
}
