use tussock_api::language::{Position, Query, Reply, Span};
use tussock_project::templates;
use tussock_reference::{answer, path_of};

use crate::{ask, complete, errors, labels};

pub const PROGRAM: &str = r#"#![no_std]
use tussock::board::{BUTTONS, LEDS};
use tussock::sync::{self, Mutex};
use tussock::time::{Duration, Periodic as Pace, sleep};
use tussock::{info, task};

static STATE: Mutex<Motor> = Mutex::new(Motor { speed: 0 });
static WAKE: sync::Mailbox = sync::Mailbox::new();

enum Mode { Off, On(u8) }

/// Turns.
#[derive(Clone)]
struct Motor {
    pub speed: u32,
}

impl Motor {
    fn new() -> Self { Motor { speed: 0 } }
    fn drive(&mut self, mode: Mode, limits: Result<u8, u8>) {}
}
"#;
const LED: &str = "on off set toggle is_on";

fn inside(body: &str) -> String {
    format!("{PROGRAM}fn run(pace: &mut Pace) {{\n{body}\n}}\n")
}

#[test]
fn what_follows_a_path_or_a_dot_is_exactly_what_it_has() {
    let cases = [
        ("tussock::heap::¦", "size used"),
        ("use tussock::{console, heap::{size, u¦}};", "size used"),
        ("Pace::¦", "new wait wait_async"),
        ("let task = 1; task::¦", "restarts set_priority yield_now"),
        ("Mode::¦", "Off On"),
        ("Motor::¦", "new drive"),
        ("LEDS[0].¦", LED),
        ("LEDS[0].to¦gle();", LED),
        ("let (button, led) = (&BUTTONS[0], &LEDS[1]); led.¦", LED),
        ("for led in &LEDS { led.¦ }", LED),
        ("pace.¦", "wait wait_async"),
        ("WAKE.¦", "notify wait wait_timeout try_wait"),
        ("STATE.lock().¦", "speed drive"),
        ("let mut motor = STATE.try_lock().unwrap(); foo(motor.¦", "speed drive"),
        ("let a = LEDS; let a = Motor::new(); { let a = &WAKE; } a.¦", "speed drive"),
        ("impl Motor { fn stop(&self) { self.¦ } }", "speed drive stop"),
        ("channels::¦", "RAW_DATA"),
        ("channels::RAW_DATA.¦", "send send_timeout send_async try_send"),
        ("maps::GAINS[1].¦", "get set"),
        ("use tussock::time::*; Instant::now().¦", "elapsed duration_since since_boot"),
        // Nothing is better than a guess.
        ("let gap = 3 * LEDS[0]; gap.¦", ""),
        ("unknown().¦", ""),
        ("heapless::¦", ""),
        ("// LEDS[0].¦", ""),
        ("info!(\"LEDS[0].¦\");", ""),
        ("let ¦", ""),
    ];
    for (body, expected) in cases {
        assert_eq!(labels("tasks/sensor.rs", &inside(body)), expected, "{body}");
    }
    let chain = inside("task::Builder::new(\"a\").priority(2)\n.stack(9).spawn(|| {}).unwrap().¦");
    assert_eq!(labels("src/main.rs", &chain), "join join_timeout is_finished set_priority");
    assert!(labels("src/main.rs", &inside("channels::RAW_DATA.¦")).starts_with("recv"));
    let handler = |text| labels("handlers/light.rs", text);
    assert_eq!(handler("use tussock::parts::¦"), "BUTTON0 LED1");
    assert_eq!(handler("use tussock::parts::LED1; fn a() { LED1.¦ }"), "is_high set toggle");
    assert!(handler("fn handle(event: &tussock::Event) { event.¦ }").contains("is_from"));
}

#[test]
fn a_lone_name_is_completed_from_its_scope_or_with_its_import() {
    let items =
        complete("tasks/sensor.rs", &inside("{ let gone = 1; } let here = 1; s¦; let later = 1;"));
    let find = |label: &str| items.iter().find(|item| item.label == label);
    for (label, snippet) in [
        ("here", "here"),
        ("pace", "pace"),
        ("Pace", "Pace"),
        ("STATE", "STATE"),
        ("channels", "channels"),
        ("loop", "loop"),
        ("info", "info!($0)"),
        ("sleep", "sleep(${1:duration})"),
    ] {
        let item = find(label).expect(label);
        assert_eq!((&*item.snippet, item.other_edits.len()), (snippet, 0));
    }
    assert_eq!(["gone", "later", "speed", "JoinHandle"].map(find), [None; 4]);
    assert!(find("Semaphore").unwrap().detail.ends_with("(use tussock::sync::Semaphore)"));
    let import = &find("Instant").unwrap().other_edits[0];
    assert_eq!(import.text, "\nuse tussock::time::Instant;");
    assert_eq!(import.span.start, Position { line: 5, column: 27 });

    let first = complete("handlers/light.rs", "//! About.\n#![no_std]\n/// Runs.\nfn a() { E¦ }");
    let import = &first.iter().find(|item| item.label == "Event").unwrap().other_edits[0];
    assert_eq!((&*import.text, import.span.end.line), ("\n\nuse tussock::Event;", 2));
    let listed = complete("src/main.rs", "use tussock::heap::{¦");
    assert_eq!((&*listed[0].snippet, &*listed[0].detail), ("size", "fn size() -> usize"));
}

#[test]
fn hover_and_signature_give_the_sources_own_words() {
    let hover = |body| match ask("src/main.rs", &inside(body), |at| Query::Hover { at }) {
        Reply::Hover { markdown } => markdown,
        other => panic!("{body}: {other:?}"),
    };
    assert_eq!(
        hover("sl¦eep(a)"),
        "```rust\ntussock::time\n\nfn sleep(duration: Duration)\n```\n\nBlocks the calling task for at least that long."
    );
    assert!(hover("info¦!(\"\")").contains("Logs what happens.\n\nThe board sends only"));
    assert!(hover("#[tussock::¦main]").contains("Marks where a program"));
    assert!(hover("task::Bui¦lder").contains("*Only in src/"));
    assert_eq!(hover("Mo¦tor"), "```rust\nstruct Motor\n```\n\nTurns.");
    assert_eq!(hover("let le¦d = &LEDS[0];"), "```rust\nled: Led\n```");

    let signature = |body| match ask("src/main.rs", &inside(body), |at| Query::Signature { at }) {
        Reply::Signature { parameters, active, .. } => Some(parameters[active? as usize].clone()),
        _ => None,
    };
    for (body, expected) in [
        ("sleep(¦", Some("duration: Duration")),
        ("sleep(Duration::from_millis(1¦0))", Some("millis: u64")),
        ("sleep(Duration::from_millis(10)¦)", Some("duration: Duration")),
        ("STATE.lock().drive(f(1, 2), (3 + ¦))", Some("limits: Result<u8, u8>")),
        ("Motor::drive(¦)", Some("&mut self")),
        ("sleep(a)¦", None),
        ("sleep({ ¦ })", None),
    ] {
        assert_eq!(signature(body).as_deref(), expected, "{body}");
    }
}

#[test]
fn a_definition_is_in_the_reference_the_file_or_the_manifest_whatever_comes_before_it() {
    let find = |text: &str| ask("tasks/sensor.rs", text, |at| Query::Definition { at });
    let place = |file: &str, line, start, end| {
        let [start, end] = [start, end].map(|column| Position { line, column });
        Reply::Place { span: Span { file: file.to_owned(), start, end } }
    };
    for (body, path) in [("Pa¦ce", "time::Periodic"), ("STATE.lo¦ck()", "sync::Mutex::lock")] {
        assert_eq!(find(&inside(body)), Reply::Reference { path: format!("tussock::{path}") });
    }
    assert_eq!(find(&inside("STATE.lock().spe¦ed")), place("tasks/sensor.rs", 15, 9, 14));
    assert_eq!(find(&inside("channels::RAW¦_DATA")), place("Tussock.toml", 6, 11, 19));
    let marked = "\u{feff}/* 🌾 */ fn é() {}\r\nfn b() { ('🌾', '\\'', r#\"\"\"#, ¦é()) }";
    assert_eq!(find(marked), place("tasks/sensor.rs", 1, 12, 13));
    assert_eq!(path_of("lock", Some("Mutex"), "").unwrap(), "tussock::sync::Mutex::lock");
    assert_eq!(path_of("millis", None, "").unwrap(), "handler::millis");
    assert_eq!(path_of("lock", None, ""), None);
}

#[test]
fn persistent_items_are_told_from_their_volatile_namesakes() {
    let files = templates::find("batteryless-sensor").unwrap().files();
    let manifest = str::from_utf8(files.get("Tussock.toml").unwrap()).unwrap();
    let cases = [
        ("channels::SAMPLES.send", "Sender::send"),
        (
            "run(\"a\", |task| task.for_each(0..2, |task, _| task.transaction(|tx| tx.sleep",
            "Transaction::sleep",
        ),
        ("Builder::new(\"a\").journal(8).run(|task| task.forever", "Task::forever"),
        ("static M: Mutex<u8> = Mutex::new(); M.lock", "Mutex::lock"),
        ("#[derive(Persist", "Persist"),
    ];
    for (code, path) in cases {
        let text = format!("use tussock::persist::*; fn a() {{ {code}");
        let at = Position { line: 1, column: text.len() as u32 };
        let files = [
            ("Tussock.toml", manifest),
            ("tasks/reporter.rs", ""),
            ("tasks/sampler.rs", &(text + "(")),
        ];
        let files =
            files.map(|(path, text)| (path.to_owned(), text.to_owned())).into_iter().collect();
        let reply = answer(&files, "tasks/sampler.rs", &Query::Definition { at });
        assert_eq!(reply, Reply::Reference { path: format!("tussock::persist::{path}") }, "{code}");
    }
    let found = path_of("lock", Some("Mutex"), "os/persist/src/mutex.rs");
    assert_eq!(found.unwrap(), "tussock::persist::Mutex::lock");
}

#[test]
fn certain_mistakes_are_reported_and_no_template_has_one() {
    for (text, expected) in [
        (
            "use tussock::time::{slep};",
            "1:21 `tussock::time` has nothing named `slep`. Did you mean `sleep`?",
        ),
        (
            "use tussock::task;\ntask::Builder::new()",
            "2:7 a loaded task does not have `tussock::task::Builder`",
        ),
        ("fn a() {\n    b(1;\n}", "2:6 this `(` has no partner"),
    ] {
        let found = errors("tasks/sensor.rs", text);
        assert!(matches!(&found[..], [only] if only.starts_with(expected)), "{found:?}");
    }
    for template in templates::all() {
        let files = template.files();
        let texts = files
            .iter()
            .map(|(path, bytes)| (path.to_string(), String::from_utf8_lossy(bytes).into()));
        let files: tussock_api::project::Files = texts.collect();
        for file in files.keys() {
            let reply = answer(&files, file, &Query::Errors);
            let is_clean =
                [Reply::Nothing, Reply::Diagnostics { diagnostics: vec![] }].contains(&reply);
            assert!(is_clean, "{} {reply:?}", template.name);
        }
    }
}
