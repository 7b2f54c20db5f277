//! Starting, stopping and crashing, with the private Postgres.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use sqlx::Row;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tussock_api::build::BuildStatus;
use tussock_server::{Config, Server};

use crate::support::{Client, Runner, Service, config, eventually, soon};

fn postmaster(data: &Path) -> Pid {
    let file = fs::read_to_string(data.join("postgres/postmaster.pid")).unwrap();
    Pid::from_raw(file.lines().next().unwrap().parse().unwrap()).unwrap()
}

fn postgres_has_ended(data: &Path) -> bool {
    File::open(data.join("postgres.lock")).unwrap().try_lock().is_ok()
}

async fn refusal(config: Config) -> String {
    format!("{:#}", Server::start(config).await.err().expect("it should not start"))
}

/// The test runs itself again, with `CHILD` set, to have a server that it can kill.
#[tokio::test]
async fn killing_the_server_during_a_build_loses_no_save_and_the_build_finishes() {
    const CHILD: &str = "TUSSOCK_TEST_SERVE_FROM";
    if let Some(data) = std::env::var_os(CHILD) {
        let server = Server::start(config(data.as_ref())).await.unwrap();
        eprintln!("{}", server.url());
        tokio::io::stdin().read_to_end(&mut Vec::new()).await.unwrap();
        return;
    }
    let data = tempfile::tempdir().unwrap();
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "killing_the_server_during_a_build"])
        .env(CHILD, data.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let url = soon(lines.next_line()).await.unwrap().unwrap();
    let user = Client::new(&url).start_as_guest().await;
    let project = user.new_project().await;
    let build = user.build(&project, false).await;
    Runner::new(&url, "one").claim().await;
    user.save(&project, 1, "acknowledged").await.ok();
    child.kill().await.unwrap();

    let server = Server::start(config(data.path())).await.unwrap();
    let user = user.at(&server.url());
    assert_eq!(user.reopen(&project).await.files["src/main.rs"], "acknowledged");
    assert_eq!(Runner::new(&server.url(), "one").build_next(b"firmware").await.build, build.id);
    assert!(matches!(user.status(&build).await, BuildStatus::Succeeded { .. }));
    server.shutdown().await.unwrap();
    assert!(postgres_has_ended(data.path()));
    assert!(!data.path().join("postgres/postmaster.pid").exists());
}

#[tokio::test]
async fn a_postgres_that_is_killed_is_started_again_and_notices_flow_again() {
    let service = Service::start().await;
    let user = service.guest().await;
    let project = user.new_project().await;
    user.save(&project, 1, "acknowledged").await.ok();
    let killed = postmaster(service.data.path());
    kill_process(killed, Signal::KILL).unwrap();

    let pid_file = service.data.path().join("postgres/postmaster.pid");
    let is_new = |file: String| file.contains("ready") && !file.starts_with(&format!("{killed}\n"));
    eventually(async || fs::read_to_string(&pid_file).is_ok_and(is_new).then_some(())).await;
    let listening = "select from pg_stat_activity where query like 'LISTEN%'";
    eventually(async || service.sql(listening).await.pop()).await;
    assert_eq!(user.reopen(&project).await.files["src/main.rs"], "acknowledged");

    // Input travels only in notices.
    let mut agent = service.agent().await;
    let (project, run) = service.running(&user, &mut agent).await;
    user.command(&format!("/boards/{}/reset", project.board)).await.ok();
    let input = tussock_api::agent::Input::Reset;
    assert_eq!(agent.next().await, tussock_api::agent::ToAgent::Input { run, input });
    service.stop().await;
}

#[tokio::test]
async fn postgres_is_private_and_its_folder_takes_one_server() {
    let service = Service::start().await;
    let folder = fs::metadata(service.data.path().join("postgres")).unwrap();
    assert_eq!(folder.mode() & 0o777, 0o700);
    assert_ne!(folder.uid(), 0);
    assert_eq!(service.sql("show listen_addresses").await[0].get::<&str, _>(0), "");

    let told = refusal(config(service.data.path())).await;
    assert!(told.contains("Another Tussock server") && told.contains("--data"), "{told}");
    service.anonymous().get("/health").await.ok();
    service.stop().await;
}

#[tokio::test]
async fn a_long_odd_path_in_a_closed_home_with_a_half_made_database_works() {
    let home = tempfile::tempdir().unwrap();
    fs::set_permissions(home.path(), Permissions::from_mode(0o700)).unwrap();
    let data = home.path().join("it's \"my\" data, é $HOME").join("long".repeat(40));
    fs::create_dir_all(data.join("postgres.new/base")).unwrap();

    let server = Server::start(config(&data)).await.unwrap();
    Client::new(&server.url()).start_as_guest().await.new_project().await;
    assert_eq!(fs::metadata(home.path()).unwrap().mode() & 0o777, 0o700);
    server.shutdown().await.unwrap();

    // After a power cut the old process ID may be someone else's.
    let stale = format!("{}\n{}\n", std::process::id(), data.join("postgres").display());
    fs::write(data.join("postgres/postmaster.pid"), stale).unwrap();
    Server::start(config(&data)).await.unwrap().shutdown().await.unwrap();
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_with_the_remedy() {
    let data = tempfile::tempdir().unwrap();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let check = async |remedy: &str, change: &dyn Fn(&mut Config)| {
        let mut config = config(data.path());
        change(&mut config);
        let told = refusal(config).await;
        assert!(told.contains(remedy), "{told}");
    };
    check("--port", &|config| config.address = taken.local_addr().unwrap()).await;
    check("TUSSOCK_RUNNER_TOKEN", &|config| config.runner_token = Some("short".into())).await;
    check("TUSSOCK_PUBLIC_URL", &|config| config.public_url = Some("https://a.org/ide".into()))
        .await;
    check("--web", &|config| config.web = Some(data.path().into())).await;
    check("DATABASE_URL", &|config| config.database_url = Some("nonsense".into())).await;
    fs::write(data.path().join("file"), "").unwrap();
    check("--data", &|config| config.data = data.path().join("file")).await;
    fs::create_dir(data.path().join("postgres")).unwrap();
    check("postgres.log", &|_| {}).await;
}
