//! `tussock deploy`, against a service with its runner.

use std::fs;

use serde_json::{Value, json};
use tussock_api::account::IssuedToken;
use tussock_system::{Client, Service};

use crate::project::{Project, Ran, run};

fn kinds(ran: &Ran) -> Vec<Value> {
    let brief = |line: &Value| match line["kind"].as_str().unwrap() {
        "change" => json!([line["name"], line["step"]]),
        "deploy" => json!([line["state"], line["version"]]),
        other => json!(other),
    };
    ran.lines().iter().map(brief).collect()
}

#[tokio::test]
async fn a_folder_is_flashed_changed_live_rolled_back_and_flashed_only_when_asked() {
    let service = Service::start(&[]).await.unwrap();
    let client = Client::guest(&service.url).await.unwrap();
    let token = client.post("/tokens", &json!({ "name": "test" })).await.unwrap();
    let token: IssuedToken = token.json().await.unwrap();
    let project = Project::new("live-update");
    let command = |more: &[&str]| {
        let mut command = tussock_system::tussock();
        command.args(["deploy", "--json", "--project", "Lab", "--server", &service.url]).args(more);
        command.current_dir(project.folder()).env("TUSSOCK_TOKEN", &token.secret);
        command
    };
    let deploy = |more: &[&str]| run(&mut command(more));
    let edit = |old, new| {
        let text = fs::read_to_string(project.folder().join("tasks/display.rs")).unwrap();
        project.write("tasks/display.rs", &text.replace(old, new));
    };
    run(command(&[]).env("TUSSOCK_TOKEN", "wrong")).expect(1).saying("refused TUSSOCK_TOKEN");
    deploy(&["--rollback"]).expect(1).saying("no such project");
    assert_eq!(kinds(&deploy(&[]).expect(0)), ["flashed"]);

    let replaced = json!(["display", "replaced"]);
    edit("version 1", "version 2");
    assert_eq!(kinds(&deploy(&[]).expect(0)), [replaced.clone(), json!(["confirmed", 2])]);
    let mut logs = tussock_system::tussock();
    logs.args(["logs", "Lab", "--server", &service.url]).env("TUSSOCK_TOKEN", &token.secret);
    assert!(run(&mut logs).expect(0).stdout.contains("version 2 shows"));
    edit("toggle();", "toggle(); assert!(count == 0);");
    let crashed = deploy(&[]).expect(1).saying("failed during its trial: display");
    assert_eq!(kinds(&crashed), [replaced.clone(), json!(["rolled-back", 3])]);
    assert_eq!(kinds(&deploy(&["--rollback"]).expect(0)), [replaced, json!(["confirmed", 1])]);

    edit("assert!(count == 0);", "missing();");
    assert_eq!(kinds(&deploy(&[]).expect(1)), ["diagnostic"]);
    edit("missing();", "");
    project.write(
        "src/main.rs",
        "#![no_std]\n#![no_main]\n#[tussock::main]\nfn main() { tussock::info!(\"new\"); }",
    );
    deploy(&[]).expect(1).saying("Add --flash");
    let flashed = deploy(&["--flash", "--stop", "counter"]).expect(0);
    assert_eq!(
        kinds(&flashed),
        [json!("flashed"), json!(["counter", "stopped"]), json!(["confirmed", 5])]
    );
}
