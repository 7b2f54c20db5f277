//! The commands' arguments, output and exit statuses.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;
use tussock_system::tussock;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::project::{Project, messages, run};

#[test]
fn bad_arguments_exit_with_1_and_name_the_remedy() {
    let project = Project::new("empty");
    run(tussock().arg("--help")).expect(0);
    run(&mut tussock()).expect(1).saying("Usage");
    project.run("build", &["--bored"]).expect(1).saying("--board");
    project.run("build", &["--board", "virtual-m5"]).expect(1).saying("virtual-m4");
    for time in ["3", "soon", "0s", "2years"] {
        project.run("sim", &["--for", time]).expect(1).saying("give a");
    }
    run(tussock().arg("build").arg(project.folder().join("absent"))).expect(1).saying("absent");
    let mut runner = tussock();
    runner.args(["runner", "--server", "http://127.0.0.1"]).env_remove("TUSSOCK_RUNNER_TOKEN");
    run(&mut runner).expect(1).saying("TUSSOCK_RUNNER_TOKEN");
}

#[test]
fn a_bad_address_of_the_database_is_explained_without_its_password() {
    let data = tempfile::tempdir().unwrap();
    for (url, cause) in [
        ("mysql://ada:sesame@127.0.0.1/school", "not a postgres://"),
        ("postgres://ada:sesame/1@127.0.0.1/school", "invalid port"),
        ("postgres://ada:sesame@127.0.0.1/school?sslmode=yes", "ssl_mode"),
    ] {
        let mut serve = tussock();
        serve.args(["serve", "--no-runner", "--port", "0", "--data"]).arg(data.path());
        let refused = run(serve.env("DATABASE_URL", url)).expect(1).saying(cause).saying("%2F");
        assert!(!refused.stderr.contains("sesame"));
    }
}

#[test]
fn a_missing_toolchain_is_not_the_fault_of_the_input() {
    let project = Project::new("empty");
    run(project.command("build", &[]).env("TUSSOCK_TOOLCHAIN", project.folder()))
        .expect(2)
        .saying("no toolchain");
}

#[test]
fn new_overwrites_nothing_and_lists_the_templates() {
    let project = Project::new("empty");
    project.write("src/main.rs", "mine");
    project.run("new", &["--template", "blink"]).expect(1).saying("not empty");
    assert_eq!(fs::read_to_string(project.folder().join("src/main.rs")).unwrap(), "mine");

    let other = project.folder().join("other");
    let ran = run(tussock().arg("new").arg(&other).args(["--template", "blonk"])).expect(1);
    assert!(["blink", "empty", "latency", "recovery"].iter().all(|name| ran.stderr.contains(name)));
    assert!(!other.exists());
}

#[test]
fn new_unpacks_a_zip_that_builds_and_writes_nothing_of_a_bad_one() {
    let original = Project::new("blink");
    original.write("target/junk", "junk");
    let folder = tempfile::tempdir().unwrap();
    let (zip, copy) = (folder.path().join("blink.zip"), folder.path().join("copy"));
    let new = || {
        run(tussock()
            .arg("new")
            .arg(&copy)
            .arg("--from")
            .arg(&zip)
            .args(["--board", "microbit-v1"]))
    };
    fs::write(&zip, "not a zip").unwrap();
    new().expect(1).saying("not a zip file");
    assert!(!copy.exists());

    let mut writer = ZipWriter::new(fs::File::create(&zip).unwrap());
    for path in ["Tussock.toml", "Cargo.toml", "src/main.rs", "target/junk"] {
        writer.start_file(format!("blink/{path}"), SimpleFileOptions::default()).unwrap();
        writer.write_all(&fs::read(original.folder().join(path)).unwrap()).unwrap();
    }
    writer.finish().unwrap();
    new().expect(0);
    assert!(!copy.join("target").exists());
    let lines = run(tussock().arg("build").arg(&copy).arg("--json")).expect(0).lines();
    assert_eq!(lines[0]["board"], "microbit-v1");
}

#[test]
fn roster_prints_each_student_or_the_line_that_is_at_fault() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("class.csv");
    fs::write(&file, b"Navn;ID\r\n\"Berg, J\xf6rg\";007\r\n").unwrap();
    let roster = || run(tussock().arg("roster").arg(&file).args(["--name", "navn", "--json"]));
    assert_eq!(
        roster().expect(0).lines(),
        [json!({ "name": "Jörg Berg", "id": "007", "email": null })]
    );
    fs::write(&file, "Navn,ID\nLi,1\nWei,1").unwrap();
    assert_eq!(roster().expect(1).saying("Line 3").stdout, "");
}

#[test]
fn build_prints_its_warnings_and_then_the_firmware() {
    let project = Project::new("empty");
    project.write(
        "src/main.rs",
        "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() { let spare = 1; }",
    );
    let lines = project.run("build", &["--json"]).expect(0).lines();
    let [warning, built] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!(
        [&warning["kind"], &warning["level"], &built["kind"]],
        ["diagnostic", "warning", "built"]
    );
    assert!(fs::read(built["elf"].as_str().unwrap()).unwrap().starts_with(b"\x7fELF"));
    assert!(built["flash_bytes"].as_u64() > Some(1000) && built["ram_bytes"].as_u64() > Some(100));
}

#[test]
fn a_compile_error_has_its_place_in_characters_and_exits_with_1() {
    let project = Project::new("empty");
    let source =
        "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() { let _ = (\"é🦀\", absent); }";
    project.write("src/main.rs", source);
    for command in ["build", "sim"] {
        let lines = project.run(command, &["--json"]).expect(1).saying("absent").lines();
        let place = ["kind", "level", "file", "line", "column"].map(|key| lines[0][key].clone());
        assert_eq!(json!(place), json!(["diagnostic", "error", "src/main.rs", 4, 28]));
    }
}

#[test]
fn a_board_cannot_send_control_codes_to_a_terminal() {
    let project = Project::of("formats");
    let [human, json] = [&["--for", "50ms"][..], &["--for", "50ms", "--json"]]
        .map(|arguments| project.run("sim", arguments).expect(0));
    for ran in [&human, &json] {
        assert!(!ran.stdout.contains(|each: char| each.is_control() && each != '\n'));
        assert!(ran.stdout.contains(r"\u001b[2J\u009b0m"), "{}", ran.stdout);
    }
    let expected = ["Some(-3) [1.5, 2.0] 0xff (true, text)", "\x1b[2J\u{9b}0m", "\x1b]0;title\x07"];
    assert_eq!(messages(&json.events()), expected);
}

#[test]
fn a_closed_pipe_ends_a_run_quietly() {
    let project = Project::of("flood");
    let mut command = project.command("sim", &["--for", "1h", "--json"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("boot"));
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && stderr.trim_end().ends_with("board time"), "{stderr}");
}
