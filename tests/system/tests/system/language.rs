//! The editor's questions, with the real analyzer, compilers and sandboxes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::json;
use tempfile::NamedTempFile;
use tokio::time::{sleep, timeout};
use tussock_api::build::{BuildUpdate, Diagnostic};
use tussock_api::language::{AnswerSource, Completion, Edit, OfflineCrate, Position, Query, Reply};
use tussock_api::project::Project;
use tussock_system::{Client, PATIENCE, Service};

const MAIN: &str = "src/main.rs";
const FIRST: &str = "tasks/first.rs";
const SECOND: &str = "tasks/second.rs";
const SHARED: &str = "tasks/shared/mod.rs";
const HANDLER: &str = "handlers/watch.rs";

fn program(body: &str) -> String {
    format!("#![no_std]\n#![no_main]\n\n#[tussock::main]\nfn main() {{\n    {body}\n}}\n")
}

/// A task as Notepad saves it, with an emoji before `body` on its line.
fn task(body: &str) -> String {
    let text = program(&format!("let _ = \"🦀\"; {body}")) + "mod shared;\n";
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn handler(body: &str) -> String {
    format!("pub fn handle(event: &tussock::Event) {{\n    {body}\n}}\n")
}

/// The text with edits made, as an editor would make them.
fn edited(text: &str, file: &str, edits: &[Edit]) -> String {
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    for Edit { span, text: new } in edits.iter().rev().filter(|edit| edit.span.file == file) {
        let offset = |Position { line, column }| {
            let start: usize =
                text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
            start
                + text[start..].chars().take(column as usize - 1).map(char::len_utf8).sum::<usize>()
        };
        text.replace_range(offset(span.start)..offset(span.end), new);
    }
    text
}

struct Editor {
    client: Client,
    project: Project,
}

impl Editor {
    async fn open(service: &Service, files: serde_json::Value) -> Self {
        let client = Client::guest(&service.url).await.unwrap();
        let created = client.post("/projects", &json!({ "files": files })).await.unwrap();
        Editor { project: created.json().await.unwrap(), client }
    }

    async fn with_every_kind_of_file(service: &Service) -> Self {
        let manifest = "[handlers.watch]\nevery = '1ms'\n[channels.counts]\ntype = 'u32'\nfrom = 'first'\nto = 'second'\n";
        let files = json!({
            "Tussock.toml": manifest, MAIN: program(""), HANDLER: handler("event.ticks();"),
            FIRST: task("shared::double(1);"), SECOND: task("shared::double(2);"),
            SHARED: "/// Twice as much.\npub fn double(amount: u32) -> u32 {\n    amount * 2\n}\n",
        });
        Self::open(service, files).await
    }

    /// Asks about the place of `¦` in `text`, which has not been saved.
    async fn ask(
        &self,
        file: &str,
        text: &str,
        query: impl Fn(Position) -> Query,
    ) -> anyhow::Result<(AnswerSource, Reply)> {
        let before = text.trim_start_matches('\u{feff}').split('¦').next().unwrap();
        let line = before.split('\n').count() as u32;
        let column = before.rsplit('\n').next().unwrap().chars().count() as u32 + 1;
        let (text, query) = (text.replace('¦', ""), query(Position { line, column }));
        let answer = self.client.ask(&self.project, file, &text, query).await?;
        Ok((answer.source, answer.reply))
    }

    /// Asks until it is not the index that answers.
    async fn analyze(&self, file: &str, text: &str, query: impl Fn(Position) -> Query) -> Reply {
        let asking = async {
            loop {
                match self.ask(file, text, &query).await.unwrap() {
                    (AnswerSource::Analyzer, reply) => return reply,
                    _ => sleep(Duration::from_millis(200)).await,
                }
            }
        };
        timeout(PATIENCE, asking).await.unwrap_or_else(|_| panic!("no analyzer answered of {text}"))
    }

    async fn completion(&self, file: &str, text: &str, label: &str) -> Completion {
        match self.analyze(file, text, |at| Query::Completion { at }).await {
            Reply::Completions { items } if items.iter().any(|it| it.label == label) => {
                items.into_iter().find(|it| it.label == label).unwrap()
            }
            other => panic!("{text} has no {label} in {other:?}"),
        }
    }

    async fn diagnostic(&self, file: &str, text: &str, query: Query, code: &str) -> Diagnostic {
        let reply = self.analyze(file, text, |_| query.clone()).await;
        let Reply::Diagnostics { diagnostics } = &reply else { panic!("{reply:?}") };
        let found =
            diagnostics.iter().find(|it| it.file == file && it.code.as_deref() == Some(code));
        found.unwrap_or_else(|| panic!("{diagnostics:#?}")).clone()
    }
}

fn rename(at: Position) -> Query {
    Query::Rename { at, name: "twice".to_owned() }
}

#[tokio::test]
async fn one_analyzer_knows_every_kind_of_file_and_the_index_serves_the_next_project() {
    let service = Service::start(&["--analyzers", "1"]).await.unwrap();
    let editor = Editor::with_every_kind_of_file(&service).await;

    // A rename waits for the analyzer, and reaches both tasks that share the module.
    let (_, reply) = editor.ask(FIRST, &task("shared::dou¦ble(1);"), rename).await.unwrap();
    let Reply::Edits { edits } = reply else { panic!("{reply:?}") };
    for file in [FIRST, SECOND, SHARED] {
        let old = &editor.project.files[file];
        assert_eq!(edited(old, file, &edits), edited(old, file, &[]).replace("double", "twice"));
    }
    let refusal = editor.ask(FIRST, &task("tussock::time::sle¦ep;"), rename).await.unwrap_err();
    assert!(refusal.to_string().contains("cannot be renamed"), "{refusal}");

    let sleep = editor.completion(FIRST, &task("tussock::time::sl¦"), "sleep").await;
    assert!(sleep.snippet.starts_with("sleep(") && !sleep.documentation.is_empty(), "{sleep:?}");
    editor.completion(SECOND, &task("channels::COUNTS.recv().¦"), "count_ones").await;
    editor.completion(HANDLER, &handler("event.¦"), "ticks").await;
    let condvar = editor.completion(MAIN, &program("Condv¦"), "Condvar").await;
    assert!(condvar.other_edits[0].text.contains("use tussock::sync::Condvar"), "{condvar:?}");

    let call = task("shared::dou¦ble(1);");
    let hover = editor.analyze(FIRST, &call, |at| Query::Hover { at }).await;
    assert!(
        matches!(&hover, Reply::Hover { markdown } if markdown.contains("Twice as much.")),
        "{hover:?}"
    );
    let place = editor.analyze(FIRST, &call, |at| Query::Definition { at }).await;
    let Reply::Place { span } = place else { panic!("{place:?}") };
    assert_eq!((&*span.file, span.start), (SHARED, Position { line: 2, column: 8 }));
    let help =
        editor.analyze(FIRST, &task("shared::double(¦);"), |at| Query::Signature { at }).await;
    let Reply::Signature { parameters, active, .. } = help else { panic!("{help:?}") };
    assert_eq!((parameters, active), (vec!["amount: u32".to_owned()], Some(0)));
    let method = program("let total = tussock::sync::Mutex::new(0); total.lo¦ck();");
    let reference = editor.analyze(MAIN, &method, |at| Query::Definition { at }).await;
    assert_eq!(reference, Reply::Reference { path: "tussock::sync::Mutex::lock".to_owned() });
    let derived = program(
        "use tussock::persist::*; #[derive(Persist)] #[repr(C)] struct A(u8); \
         fn a(own: &Mutex<A>) { own.lo¦ck(); }",
    );
    let reference = editor.analyze(MAIN, &derived, |at| Query::Definition { at }).await;
    assert_eq!(reference, Reply::Reference { path: "tussock::persist::Mutex::lock".to_owned() });

    // A new task is a new crate.
    editor.completion("tasks/third.rs", &program("1u8.¦"), "count_ones").await;

    let other = Editor::open(&service, json!({ MAIN: program("") })).await;
    let text = program("tussock::time::¦");
    for _ in 0..10 {
        editor.completion("tasks/third.rs", &text, "sleep").await;
        let (source, reply) = other.ask(MAIN, &text, |at| Query::Completion { at }).await.unwrap();
        assert_eq!(source, AnswerSource::Index);
        assert!(
            matches!(reply, Reply::Completions { items } if items.iter().any(|it| it.label == "sleep"))
        );
    }
}

#[tokio::test]
async fn errors_lints_fixes_and_formatting_need_no_analyzer() {
    let service = Service::start(&["--analyzers", "0"]).await.unwrap();
    let mut editor = Editor::with_every_kind_of_file(&service).await;

    let borrows = task("let mut a = 1; let b = &a; a = 2; shared::double(*b + a);");
    let error = editor.diagnostic(FIRST, &borrows, Query::Errors, "E0506").await;
    assert_eq!((error.line, error.column), (6, 45));
    editor.diagnostic(HANDLER, &handler("event.tocks();"), Query::Errors, "E0599").await;
    let fixed = |text: &str, found: &Diagnostic| edited(text, &found.file, &found.fixes[0].edits);
    let needless = program("return;");
    let lint = editor.diagnostic(MAIN, &needless, Query::Lint, "clippy::needless_return").await;
    assert!(!fixed(&needless, &lint).contains("return"), "{lint:#?}");

    let untidy = task("shared::double( 1 );");
    let Reply::Edits { edits } = editor.analyze(FIRST, &untidy, |_| Query::Format).await else {
        panic!()
    };
    assert_eq!(
        format!("\u{feff}{}", edited(&untidy, FIRST, &edits)),
        task("\n    shared::double(1);").replace("; \r", ";\r")
    );
    let refusal =
        editor.ask(FIRST, &task("let = ;"), |_| Query::Format).await.unwrap_err().to_string();
    assert!(refusal.contains("400") && refusal.contains("tasks/first.rs:6"), "{refusal}");
    let refusal = editor.ask(FIRST, &task("shared::dou¦ble(1);"), rename).await.unwrap_err();
    assert!(refusal.to_string().contains("no runner has one"), "{refusal}");

    // An ordinary build has fixes too.
    let immutable = task("let a = 1; a += 1; shared::double(a);");
    let Editor { client, project } = &mut editor;
    client.save(project, FIRST, &immutable).await.unwrap();
    let build = client.follow_build(&client.build(project, false).await.unwrap()).await.unwrap();
    let (_, said) = build.finish().await.unwrap();
    let mut fixes = said.iter().filter_map(|update| match update {
        BuildUpdate::Diagnostic(found) if !found.fixes.is_empty() => Some(fixed(&immutable, found)),
        _ => None,
    });
    assert!(fixes.any(|text| text.contains("\"🦀\"; let mut a = 1;")), "{said:#?}");

    let crates: Vec<OfflineCrate> = client.get("/crates").await.unwrap();
    let hals = crates.iter().filter(|it| it.name == "embedded-hal").map(|it| &it.version[..3]);
    assert_eq!(hals.collect::<Vec<_>>(), ["1.0", "0.2"]);
    let fixed = crates.iter().find(|it| it.name == "fixed").unwrap();
    assert!(
        fixed.dependency == "fixed = \"1\"" && fixed.description.contains("ixed-point"),
        "{fixed:?}"
    );
    let toolchain = tussock_toolchain::Toolchain::find().unwrap();
    assert_eq!(crates.len(), toolchain.crates().offered.len() + toolchain.crates().hals.len());
}

/// The project's macro runs in the analyzer's sandbox, and a hover shows what it could read.
async fn assert_confined(sandbox: &str) {
    let marker = NamedTempFile::new().unwrap();
    fs::write(&marker, "planted").unwrap();
    fs::set_permissions(&marker, Permissions::from_mode(0o644)).unwrap();
    let library = format!(
        r#"#[proc_macro]
        pub fn peek(_: proc_macro::TokenStream) -> proc_macro::TokenStream {{
            let read = |path| std::fs::read_to_string(path).unwrap_or("nothing".to_owned());
            format!("const SEEN: &str = \"{{}} and {{}}\";", read("/project/own.txt"), read({:?})).parse().unwrap()
        }}"#,
        marker.path()
    );
    let files = json!({
        "Cargo.toml": "package = { name = 'a', edition = '2024' }\n[dependencies]\ntussock = '0.1'\npeek.path = 'peek'",
        "peek/Cargo.toml": "package = { name = 'peek', edition = '2024' }\nlib.proc-macro = true",
        "peek/src/lib.rs": library, "own.txt": "its own", MAIN: program(""),
    });
    let service = Service::start_in(sandbox, &[]).await.unwrap();
    let editor = Editor::open(&service, files).await;
    let hover = editor
        .analyze(MAIN, &(program("SE¦EN;") + "peek::peek!();"), |at| Query::Hover { at })
        .await;
    assert!(
        matches!(&hover, Reply::Hover { markdown } if markdown.contains("its own and nothing")),
        "{hover:?}"
    );
}

#[tokio::test]
async fn an_analyzer_cannot_read_a_planted_marker_in_bubblewrap() {
    assert_confined("bubblewrap").await;
}

#[tokio::test]
async fn an_analyzer_cannot_read_a_planted_marker_in_docker() {
    assert_confined("docker").await;
}
