use tussock_builder::Error;
use tussock_project::Files;
use tussock_sandbox::Kind;

use crate::fixture::{Built, build, builder, manifest, program, project};

async fn build_main(body: &str) -> Built {
    build(&project(&[("src/main.rs", &program(body))])).await
}

async fn build_with_dependencies(dependencies: &str) -> Built {
    build(&project(&[("Cargo.toml", &manifest(dependencies))])).await
}

#[tokio::test]
async fn an_error_is_on_its_token_despite_a_mark_crlf_and_an_emoji() {
    let task = program("    let _ = (\"🌾é\", missing);").replace('\n', "\r\n");
    let built = build(&project(&[("tasks/sensor.rs", &format!("\u{feff}{task}"))])).await;
    let error = built.assert_error("tasks/sensor.rs:6:20", &["cannot find value `missing`"]);
    assert_eq!((error.end_line, error.end_column, error.code.as_deref()), (6, 27, Some("E0425")));
    assert!(error.rendered.contains("--> tasks/sensor.rs:6:20"), "{}", error.rendered);
}

#[tokio::test]
async fn an_error_inside_a_macro_is_at_the_users_call() {
    let built = build_main("struct Opaque;\n  assert_eq!(Opaque, Opaque);").await;
    built.assert_error("src/main.rs:7:3", &["`==` cannot be applied"]);

    let built = build_main("macro_rules! bump { ($x:expr) => { $x + true }; }\n  bump!(1);").await;
    built.assert_error("src/main.rs:7:3", &["cannot add"]);

    let built = build_main("struct Opaque;\n  tussock::info!(\"{}\", Opaque);").await;
    assert!(built.diagnostics.iter().all(|it| (&*it.file, it.line) == ("src/main.rs", 7)));
    assert!(built.result.unwrap_err().to_string().contains("Opaque"));

    let built = build_main("tussock::info!(\"{}\", missing);").await;
    built.assert_error("src/main.rs:6:22", &["cannot find value"]);
}

#[tokio::test]
async fn a_program_written_for_a_computer_is_told_what_to_change() {
    let built = build(&project(&[("src/main.rs", "fn main() {}")])).await;
    built.assert_error("src/main.rs:1:1", &["#![no_std]"]);
}

#[tokio::test]
async fn a_task_without_its_main_is_named() {
    let built = build(&project(&[("tasks/helper.rs", "#![no_std]\npub fn help() {}")])).await;
    built.assert_error("tasks/helper.rs:1:1", &["#[tussock::main]"]);
}

#[tokio::test]
async fn a_project_without_code_is_told_what_to_add() {
    build(&Files::default()).await.assert_error("src/main.rs:1:1", &["no code", "Add src/main.rs"]);
}

#[tokio::test]
async fn a_bad_manifest_of_either_kind_is_named_with_its_line() {
    let built = build(&project(&[("Tussock.toml", "\nbord = 'virtual-m4'")])).await;
    built.assert_error("Tussock.toml:2:1", &["unknown key", "Did you mean `board`?"]);

    let cases: [(String, &str, &[&str]); 7] = [
        (manifest("heapless = 0.9.1"), "7:15", &["not valid TOML"]),
        (manifest("heapless = 9"), "7:12", &["expected a version string"]),
        (manifest("").replace("2024", "2042"), "1:1", &["2042", "edition"]),
        (manifest("").replace("example", "my robot"), "2:8", &["invalid character"]),
        (manifest("").replace("tussock = '0.1'", ""), "1:1", &["Write `tussock = \"0.1\"`"]),
        (manifest("").replace("'0.1'", "'7'"), "6:1", &["no version", "Write `tussock = \"0.1\"`"]),
        (String::new(), "1:1", &["no `[package]`"]),
    ];
    for (text, place, words) in cases {
        let built = build(&project(&[("Cargo.toml", &text)])).await;
        built.assert_error(&format!("Cargo.toml:{place}"), words);
    }
}

#[tokio::test]
async fn a_crate_that_cannot_be_had_is_named_with_what_is_available() {
    let cases: [(&str, &[&str]); 8] = [
        ("tokio = '1'", &["`tokio` is not available", "available crates are:", "heapless"]),
        ("heaples = '0.9'", &["Did you mean `heapless`?"]),
        ("libm = '9'", &["no version", "Write `libm = \"0.2\"`"]),
        ("libm = { version = '0.2', features = ['fast'] }", &["no feature `fast`"]),
        ("libm.git = 'https://example.invalid/libm'", &["no network", "Write `libm = \"0.2\"`"]),
        ("helper.path = '../helper'", &["no file ../helper/Cargo.toml", "inside the project"]),
        ("heapless = { version = '0.9', features = ['bytes'] }", &["needs the crate `bytes"]),
        ("serde_json = '1'", &["`serde_json`", "no `std`", "default-features = false"]),
    ];
    for (dependency, words) in cases {
        let built = build_with_dependencies(dependency).await;
        built.assert_error("Cargo.toml:7:1", words);
        assert_eq!(built.diagnostics.len(), 1);
    }
}

#[tokio::test]
async fn an_unknown_board_is_named_with_the_known_ones() {
    let built = build(&project(&[("Tussock.toml", "board = 'uno'")])).await;
    built.assert_error("Tussock.toml:1:9", &["no board named `uno`", "virtual-m4"]);

    let (builder, files) = (builder(Kind::Bubblewrap).await, project(&[]));
    let error = builder.build(&files, Some("uno"), drop).await.unwrap_err();
    assert!(matches!(error, Error::Input(message) if message.contains("virtual-m4")));
}

#[tokio::test]
async fn firmware_that_does_not_fit_is_told_by_how_much() {
    let cases = [
        ("flash", 1 << 20, "static DATA: [u8; SIZE] = [7; SIZE];"),
        ("RAM", 256 << 10, "static mut DATA: [u8; SIZE] = [0; SIZE];"),
    ];
    for (memory, capacity, declaration) in cases {
        let with_size = async |size: u32| {
            let declaration = declaration.replace("SIZE", &size.to_string());
            build_main(&format!("{declaration}\ncore::hint::black_box(&raw const DATA);")).await
        };
        let built = with_size(capacity).await;
        let error = built.assert_error("src/main.rs:1:1", &[memory, "virtual-m4", "Shrink"]);
        let excess = error.message.split_once("it needs ").unwrap().1.split(' ').next().unwrap();
        let excess: u32 = excess.parse().unwrap();
        // The figure is right, to within the padding between sections.
        with_size(capacity - excess - 64).await.firmware();
        with_size(capacity - excess + 64).await.assert_error("src/main.rs:1:1", &[memory]);
    }
    let stack = [
        ("Tussock.toml", "tasks.big = { stack = 300_000, loaded = false }"),
        ("tasks/big.rs", &program("")),
    ];
    build(&project(&stack)).await.assert_error("Tussock.toml:1:1", &["RAM", "Lower the tasks'"]);
    let stack = [("Tussock.toml", "tasks.big.stack = 300_000"), ("tasks/big.rs", &program(""))];
    build(&project(&stack)).await.assert_error("Tussock.toml:1:1", &["do not fit virtual-m4"]);
    let handler = [
        ("Tussock.toml", "board = 'stm32f072-disco'\nhandlers.watch.on = 'button0'"),
        ("handlers/watch.rs", "pub fn handle(_: &tussock::Event) {}"),
    ];
    let built = build(&Files::from_texts(handler).unwrap()).await;
    built.assert_error("Tussock.toml:1:1", &["flash", "no room for eBPF handlers"]);
}

#[tokio::test]
async fn a_failing_build_script_or_link_is_named() {
    let built = build(&project(&[("build.rs", "fn main() {\n    panic!(\"no luck\");\n}")])).await;
    built.assert_error("build.rs:2:5", &["the build script failed: no luck"]);

    let built = build_main("unsafe extern \"C\" { safe fn absent(); }\nabsent();").await;
    built.assert_error("src/main.rs:1:1", &["undefined symbol: absent"]);
}

#[tokio::test]
async fn a_storm_of_errors_is_cut_short_and_holds_no_control_characters() {
    let body: String =
        (0..150).map(|index| format!("compile_error!(\"\\x1b[2J{index}\");\n")).collect();
    let built = build_main(&body).await;
    assert_eq!(built.diagnostics.len(), 100);
    assert!(
        built.diagnostics.iter().all(|it| !(it.message.clone() + &it.rendered).contains('\x1b'))
    );
    assert!(built.log.contains(&"Only the first 100 errors are shown".to_owned()));
    assert!(built.result.unwrap_err().to_string().starts_with("150 errors"));
}

#[tokio::test]
async fn a_mistake_in_c_is_named_at_its_place() {
    let cases: [(&str, &str, &[&str]); 4] = [
        (
            "int main(void) {\n  /* é */ return missing;\n}",
            "2:18",
            &["undeclared identifier 'missing'"],
        ),
        ("\n#include <stdio.h>", "2:10", &["There is no C library"]),
        ("void absent(void);\nint main(void) {\nabsent();\n}", "3:1", &["`absent` is not defined"]),
        ("int helper;", "1:1", &["no `int main(void)`"]),
    ];
    for (source, place, words) in cases {
        let built = build(&project(&[("tasks/sensor.c", source)])).await;
        built.assert_error(&format!("tasks/sensor.c:{place}"), words);
    }
}

#[tokio::test]
async fn a_loaded_task_that_uses_what_only_linked_code_has_is_told_so() {
    let built = build(&project(&[("tasks/a.rs", &program("tussock::task::check_in();"))])).await;
    built.assert_error("tasks/a.rs:6:16", &["`loaded = false`"]);
}

#[tokio::test]
async fn what_cannot_persist_is_refused_at_its_line() {
    let cases = [
        ("ptr", "static P: Ptr<char> = Ptr::new(\"p\", || 'a');", "a `Ptr` holds only"),
        ("queue", "static Q: Queue<u8,0> = Queue::new(\"q\");", "a queue holds"),
        ("var", "static V: Var<Wide> = Var::new(\"v\", || Wide(1));", "aligned to more than 8"),
        ("run", "run(\"a\", |_| {});", "no room for persistent data"),
    ];
    let before = "use tussock::persist::*; // run(\n\
                  #[derive(Persist)] #[repr(C, align(16))] struct Wide(u8);\n\
                  static FINE: Var<u8> = Var::new(\"fine\", || 0);";
    let tasks = cases.map(|(name, line, _)| {
        (format!("tasks/{name}.rs"), program(&format!("{before}\n  {line}")))
    });
    let board = ("Tussock.toml".to_owned(), "board = 'nucleo-f411re'".to_owned());
    let built = build(&Files::from_texts(tasks.into_iter().chain([board])).unwrap()).await;
    for (name, _, words) in cases {
        let file = format!("tasks/{name}.rs");
        let error =
            built.diagnostics.iter().find(|it| it.file == file && it.message.contains(words));
        assert_eq!(error.map(|it| it.line), Some(9), "{name}: {:#?}", built.diagnostics);
    }

    let large = program(
        "static TABLE: [u8; 205_000] = [1; _];\n\
         core::hint::black_box(&TABLE);\n\
         tussock::persist::run(\"a\", |_| {});",
    );
    let files = [("Tussock.toml", "board = 'microbit-v1'"), ("src/main.rs", &large)];
    build(&project(&files)).await.assert_error("src/main.rs:1:1", &["229376 bytes", "Shrink"]);
}
