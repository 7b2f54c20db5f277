use tussock_api::build::{Diagnostic, Severity};
use tussock_builder::{Builder, Error, Event, Firmware};
use tussock_project::Files;
use tussock_sandbox::{Kind, Sandbox};
use tussock_toolchain::Toolchain;

pub const BOTH_KINDS: [Kind; 2] = [Kind::Bubblewrap, Kind::Docker];

pub fn toolchain() -> Toolchain {
    Toolchain::find().unwrap()
}

pub async fn builder(kind: Kind) -> Builder {
    // Otherwise every test would send a new engine the same image at the same time.
    static CONNECTING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = CONNECTING.lock().await;
    let sandbox = Sandbox::connect_to(kind, toolchain().image()).await;
    Builder::new(toolchain(), sandbox.unwrap_or_else(|error| panic!("{error}")))
}

/// A source file whose `body` starts on line 6.
pub fn program(body: &str) -> String {
    format!("#![no_std]\n#![no_main]\n\n#[tussock::main]\nfn main() {{\n{body}\n}}\n")
}

/// A Cargo.toml whose `dependencies` start on line 7.
pub fn manifest(dependencies: &str) -> String {
    let package = "[package]\nname = 'example'\nedition = '2024'\n";
    format!("{package}\n[dependencies]\ntussock = '0.1'\n{dependencies}\n")
}

/// The files, and a `src/main.rs` that does nothing unless they have their own.
pub fn project(files: &[(&str, &str)]) -> Files {
    let main = program("");
    Files::from_texts([("src/main.rs", main.as_str())].iter().chain(files).copied()).unwrap()
}

#[derive(Debug)]
pub struct Built {
    pub result: Result<Firmware, Error>,
    pub log: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

pub async fn build_with(builder: &Builder, files: &Files) -> Built {
    let (mut log, mut diagnostics) = (Vec::new(), Vec::new());
    let keep = |event| match event {
        Event::Log(line) => log.push(line),
        Event::Diagnostic(diagnostic) => diagnostics.push(diagnostic),
    };
    let result = builder.build(files, None, keep).await;
    Built { result, log, diagnostics }
}

/// For what does not depend on the kind of sandbox.
pub async fn build(files: &Files) -> Built {
    build_with(&builder(Kind::Bubblewrap).await, files).await
}

impl Built {
    #[track_caller]
    pub fn firmware(&self) -> &Firmware {
        self.result.as_ref().unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// The packages that Cargo compiled, in order of name.
    pub fn compiled(&self) -> Vec<&str> {
        let lines = self.log.iter().filter_map(|line| line.trim().strip_prefix("Compiling "));
        let mut names: Vec<&str> = lines.filter_map(|line| line.split(' ').next()).collect();
        names.sort();
        names
    }

    /// Checks that the project was blamed, and that its first error starts at `place` and says all
    /// of `words`.
    #[track_caller]
    pub fn assert_error(&self, place: &str, words: &[&str]) -> &Diagnostic {
        assert!(matches!(self.result, Err(Error::Input(_))), "{self:#?}");
        let first = self.diagnostics.iter().find(|it| it.level == Severity::Error);
        let first = first.unwrap_or_else(|| panic!("{self:#?}"));
        assert_eq!(format!("{}:{}:{}", first.file, first.line, first.column), place, "{self:#?}");
        assert!(words.iter().all(|words| first.message.contains(words)), "{self:#?}");
        first
    }
}
