//! `tussock release`, `rollout`, `boards` and `logs`, on virtual boards and on simulated ones.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader, Lines};
use tokio::process::Child;
use tokio::time::timeout;
use tussock_api::limits;
use tussock_system::operator::{await_boards, eventually, two_releases};
use tussock_system::swarm::{Plan, Swarm};
use tussock_system::{Client, PATIENCE, Service};

use super::terminal::{PASSWORD, Terminal, column};
use crate::project::{Project, run};

async fn log_in(service: &Service, workspace: &str) -> (Client, Terminal) {
    let ada = Client::sign_up(&service.url, "ada", PASSWORD).await.unwrap();
    ada.post("/workspaces", &json!({ "name": "Acme" })).await.unwrap();
    let (terminal, url) = (Terminal::new(), &service.url);
    let login = format!("login --server {url} --workspace {workspace}");
    terminal.run_with_input(&login, &format!("ada\n{PASSWORD}\n")).expect(0);
    (ada, terminal)
}

fn spawn(terminal: &Terminal, arguments: &str) -> Child {
    let mut command = tokio::process::Command::from(terminal.command(arguments));
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
}

/// The lines up to the first that has those words.
async fn read_until(lines: &mut Lines<BufReader<impl AsyncRead + Unpin>>, words: &str) -> String {
    let mut text = String::new();
    let read = async {
        while !text.lines().last().is_some_and(|line| line.contains(words)) {
            text += &(lines.next_line().await.unwrap().expect("the command has ended") + "\n");
        }
    };
    assert!(timeout(PATIENCE, read).await.is_ok(), "`{words}` is not in: {text}");
    text
}

async fn await_that(condition: impl Fn() -> bool) {
    eventually(Duration::from_millis(200), async || Ok(condition().then_some(()))).await.unwrap();
}

/// The release of `display` on each board.
fn displays(terminal: &Terminal) -> Vec<Value> {
    let boards = terminal.json("boards list");
    boards.iter().map(|board| board["reported"]["display"]["label"].clone()).collect()
}

#[tokio::test]
async fn an_operator_releases_rolls_out_sees_a_halt_and_rolls_one_task_back() {
    let service = Service::start(&[]).await.unwrap();
    let (_, terminal) = log_in(&service, "Acme").await;
    let project = Project::new("live-update");
    let release = |name: &str, old: &str, new: &str| {
        let text = fs::read_to_string(project.folder().join("tasks/display.rs")).unwrap();
        project.write("tasks/display.rs", &text.replace(old, new));
        let create = format!("release create {name} --project Lab --json");
        run(terminal.command(&create).current_dir(project.folder()))
    };
    let broken = release("1", "toggle();", "toggle(); missing();").expect(1);
    assert_eq!(column(&broken.lines(), "file"), ["tasks/display.rs"]);
    let made = release("1", " missing();", "").expect(0).lines();
    assert_eq!(release("1", "", "").expect(0).lines(), made);
    release("1", "version 1", "version 2").expect(1);
    release("2", "", "").expect(0);
    let fragile = r#"toggle(); assert!(tussock::settings::get("load", &mut [0; 8]).is_none());"#;
    release("3", "toggle();", fragile).expect(0);
    assert_eq!(column(&terminal.json("release list"), "name"), ["3", "2", "1"]);
    assert!(terminal.json("release list --workspace ada").is_empty());

    assert_eq!(terminal.json("boards add 1 --group lab --count 3").len(), 3);
    await_that(|| displays(&terminal) == ["1"; 3]).await;
    let names = column(&terminal.json("boards list --group lab"), "name");
    let first = names[0].as_str().unwrap();
    terminal.run("boards set --add-tag x").expect(1).saying("Say which boards");
    terminal.run("boards set --group nil --add-tag x").expect(1).saying("No board fits");
    terminal.run("boards set nil --add-tag x").expect(1).saying("no board called `nil`");
    assert_eq!(column(&terminal.json("boards set --all --add-tag indoor"), "boards"), [3]);
    terminal.json(&format!("boards set {first} --rename canary --add-tag early"));
    assert_eq!(column(&terminal.json("boards list --tag indoor --tag early"), "name"), ["canary"]);

    let preview = terminal.json("rollout preview 2 --group lab");
    assert_eq!(column(&preview[..3], "changes"), vec![json!(["display"]); 3]);
    assert_eq!(preview[3]["counts"]["ready"], 3);
    let job = "rollout start 2 --group lab --waves 1 --soak 0s --key job-7 --wait";
    let done = terminal.json(job);
    assert_eq!(column(&done, "state"), ["completed"]);
    assert_eq!(column(&terminal.json(job), "id"), column(&done, "id"));
    assert_eq!(displays(&terminal), ["2"; 3]);
    let logs = terminal.run("logs canary").expect(0).stdout;
    assert!(logs.find("version 1 shows").unwrap() < logs.find("version 2 shows").unwrap());

    let risky = terminal.json("rollout start 3 --all --waves 1 --soak 1h --max-p99-rise off");
    let id = &risky[0]["id"].as_str().unwrap()[..8];
    await_that(|| terminal.json(&format!("rollout status {id}"))[0]["counts"]["soaking"] == 1)
        .await;
    terminal.json("boards set --all --setting load=high");
    let wait = format!("rollout status {id} --wait");
    let halted = terminal.run(&format!("{wait} --json")).expect(1).saying("has halted").lines();
    assert_eq!(column(&halted, "state"), ["failed", "halted"]);
    let back = terminal.json(&format!("rollout rollback {id} display --wait"));
    assert_eq!((&back[0]["undoes"], &back[0]["counts"]["passed"]), (&risky[0]["id"], &json!(1)));
    assert_eq!(displays(&terminal), ["2"; 3]);
    terminal.run(&wait).expect(1).saying("was rolled-back");

    assert!(terminal.json("release withdraw 3")[0]["withdrawn_ms"].is_number());
    terminal.run("rollout start 3 --all").expect(1).saying("withdrawn");
    assert_eq!(terminal.run("rollout list").expect(0).stdout.lines().count(), 1 + 3);
    assert_eq!(terminal.json("boards remove --group lab").len(), 3);
    assert!(terminal.json("boards list").is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn waiting_and_following_outlive_the_server_and_repeat_nothing() {
    let mut service = Service::start(&[]).await.unwrap();
    let (ada, terminal) = log_in(&service, "ada").await;
    let [old, _] = two_releases(&ada).await.unwrap();
    // Virtual boards would end with the server, whose runner holds them.
    let plan = Plan { boards: 2, boards_per_agent: 2, seed: 1 };
    let swarm = Swarm::start(&ada, old.build, &plan).await.unwrap();
    await_boards(&ada, plan.boards).await.unwrap();
    let panic_at = |line| swarm.each(|seat| seat.board.panic("counter", line));

    let mut logs = spawn(&terminal, "logs SIM00000 --follow");
    let mut said = BufReader::new(logs.stdout.take().unwrap()).lines();
    panic_at(1);
    read_until(&mut said, "tasks/counter.rs:1").await;
    let start = "rollout start 2 --all --waves 1 --soak 1h --max-faults off --max-silence 1h";
    let id = terminal.json(start)[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(column(&terminal.json(&format!("rollout pause {id}")), "state"), ["paused"]);
    let mut waiting = spawn(&terminal, &format!("rollout status {id} --wait"));
    let mut progress = BufReader::new(waiting.stderr.take().unwrap()).lines();
    read_until(&mut progress, "paused").await;

    service.kill().unwrap();
    read_until(&mut progress, "The server is away").await;
    service.restart().await.unwrap();
    terminal.json(&format!("rollout resume {id}"));
    read_until(&mut progress, "running, with 1 waiting, 1 soaking").await;
    terminal.json(&format!("rollout abort {id}"));
    read_until(&mut progress, "was aborted").await;
    assert_eq!(waiting.wait().await.unwrap().code(), Some(1));

    panic_at(2);
    let since = read_until(&mut said, "tasks/counter.rs:2").await;
    assert!(!since.contains("tasks/counter.rs:1") && !since.contains("power-on"), "{since}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_has_every_board_however_many_pages_that_takes() {
    let service = Service::start(&[]).await.unwrap();
    let (ada, terminal) = log_in(&service, "ada").await;
    let [old, _] = two_releases(&ada).await.unwrap();
    let boards = limits::PAGE_ITEMS as usize + 1;
    let plan = Plan { boards, boards_per_agent: limits::PROBES, seed: 1 };
    let swarm = Swarm::start(&ada, old.build, &plan).await.unwrap();
    await_boards(&ada, boards).await.unwrap();
    let serials = swarm.each(|seat| seat.board.serial.clone());
    assert_eq!(column(&terminal.json("boards list --status online"), "name"), serials);
}
