//! Two replicas behind a balancer, two runners, Postgres and SeaweedFS. The last two share a small disk.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use reqwest::Method;
use tempfile::TempDir;
use tussock_system::operator::eventually;
use tussock_system::{RUNNER_TOKEN, repository, tussock};

use super::{Daemon, own_loopback, program};
use crate::project::run;

pub const POLL: Duration = Duration::from_millis(250);
const PASSWORD: &str = "p@ss word";

pub struct Cluster {
    pub url: String,
    pub runners: [Daemon; 2],
    pub replicas: [Daemon; 2],
    pub balancer: Daemon,
    pub store: Daemon,
    pub postgres: Daemon,
    /// It holds the namespace in which the disk is mounted.
    disk: Daemon,
    settings: Vec<(&'static str, String)>,
    pub folder: TempDir,
}

fn command(program: impl Into<PathBuf>, arguments: &str) -> Command {
    let mut command = Command::new(program.into());
    command.args(arguments.split_whitespace());
    command
}

impl Cluster {
    pub async fn start() -> Self {
        let (folder, ip) = (tempfile::tempdir().unwrap(), own_loopback());
        let (top, url) = (folder.path().display().to_string(), format!("http://{ip}:8000"));
        let daemon = |name: &str, command| Daemon::start(command, folder.path().join(name));
        let mut holder = command("unshare", "--map-root-user --mount sh -c");
        holder.arg(format!("mkdir {top}/disk && mount -t tmpfs -o size=1g disk {top}/disk && echo mounted && exec sleep 7200"));
        let disk = daemon("holder", holder);
        eventually(POLL, async || Ok(disk.said().contains("mounted").then_some(()))).await.unwrap();
        // Postgres refuses to be root, even of a namespace.
        let on_disk = |line: &str| {
            let entry = format!(
                "--target {} --user --mount --preserve-credentials unshare --map-user 1 --map-group 1",
                disk.child.id()
            );
            command("nsenter", &format!("{entry} {line}"))
        };

        fs::write(folder.path().join("password"), PASSWORD).unwrap();
        let initdb = format!(
            "initdb -U tussock -A scram-sha-256 --pwfile {top}/password -E UTF8 --no-locale --wal-segsize 1 {top}/disk/postgres"
        );
        run(&mut on_disk(&initdb)).expect(0);
        let postgres = format!(
            "postgres -D {top}/disk/postgres -h {ip} --unix_socket_directories= --jit=off --shared_memory_type=mmap --dynamic_shared_memory_type=mmap"
        );
        let postgres = daemon("postgres", on_disk(&postgres));

        let key = r#"{ "accessKey": "tussock", "secretKey": "a secret" }"#;
        let identities = format!(
            r#"{{ "identities": [{{ "name": "tussock", "credentials": [{key}], "actions": ["Admin", "Read", "Write"] }}] }}"#
        );
        fs::write(folder.path().join("s3.json"), identities).unwrap();
        let weed = format!(
            "{} -logtostderr server -dir {top}/disk -ip {ip} -ip.bind {ip} -master.peers none -master.telemetry=false -volume.max 40
             -master.volumeSizeLimitMB 256 -volume.minFreeSpace 0 -volume.preStopSeconds 0 -filer.localSocket {top}/filer.socket
             -s3 -s3.config {top}/s3.json -s3.localSocket {top}/s3.socket -s3.port.iceberg 0",
            program("weed").display()
        );
        let store = daemon("store", on_disk(&weed));
        let make_bucket = async || {
            let mut shell =
                command(program("weed"), &format!("shell -master {ip}:9333 -filer {ip}:8888"));
            fs::write(folder.path().join("script"), "s3.bucket.create -name firmware\n")?;
            let is_up = std::net::TcpStream::connect((ip, 8333)).is_ok();
            Ok((is_up
                && run(shell.stdin(File::open(folder.path().join("script"))?))
                    .stdout
                    .contains("created"))
            .then_some(()))
        };
        eventually(POLL, make_bucket).await.unwrap();

        let settings = vec![
            ("DATABASE_URL", format!("postgres://tussock:p%40ss%20word@{ip}/postgres")),
            ("TUSSOCK_S3_URL", "s3://firmware/school".into()),
            ("AWS_ENDPOINT", format!("http://{ip}:8333")),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_ACCESS_KEY_ID", "tussock".into()),
            ("AWS_SECRET_ACCESS_KEY", "a secret".into()),
            ("TUSSOCK_SECRET_KEY", "a secret key that is only for tests".into()),
            ("TUSSOCK_RUNNER_TOKEN", RUNNER_TOKEN.into()),
            ("TUSSOCK_DATA", format!("{top}/unused")),
        ];
        let replicas = [8001, 8002].map(|port| {
            let mut serve = tussock();
            serve
                .args(format!("serve --no-runner --bind {ip} --port {port} --web").split(' '))
                .arg(repository().join("web/dist"));
            serve.envs(settings.clone());
            daemon(&format!("replica-{port}"), serve)
        });
        let routes = format!(
            "{{\nadmin off\n}}\n{url} {{\nbind {ip}\nreverse_proxy {ip}:8001 {ip}:8002 {{\nlb_try_duration 1s\n}}\n}}\n"
        );
        fs::write(folder.path().join("Caddyfile"), routes).unwrap();
        let mut caddy = command(program("caddy"), &format!("run --config {top}/Caddyfile"));
        caddy.env_clear().env("HOME", &top);
        let balancer = daemon("balancer", caddy);
        let runners = [1, 2].map(|number| {
            let mut runner = tussock();
            runner
                .args(["runner", "--builds", "1", "--analyzers", "0", "--server", &url])
                .env("TUSSOCK_RUNNER_TOKEN", RUNNER_TOKEN);
            daemon(&format!("runner-{number}"), runner)
        });
        let mut cluster =
            Cluster { url, runners, replicas, balancer, store, postgres, disk, settings, folder };
        cluster.recover().await;
        cluster
    }

    /// Starts whatever has ended, and waits until both runners are back.
    pub async fn recover(&mut self) {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let is_whole = async || {
            let shared = [&mut self.balancer, &mut self.store, &mut self.postgres];
            shared
                .into_iter()
                .chain(&mut self.replicas)
                .chain(&mut self.runners)
                .for_each(Daemon::revive);
            let mut is_whole = true;
            for port in [":8000", ":8001", ":8002"] {
                let health =
                    format!("{}{}/health", self.url.replace(":8000", port), tussock_api::BASE);
                let health = async {
                    http.request(Method::GET, health)
                        .send()
                        .await?
                        .json::<tussock_api::Health>()
                        .await
                };
                is_whole &= health.await.is_ok_and(|health| health.agents >= 2);
            }
            Ok(is_whole.then_some(()))
        };
        eventually(POLL, is_whole).await.unwrap();
    }

    /// The disk has room again once the file is dropped.
    pub fn filler(&self) -> Filler {
        Filler(
            tempfile::tempfile_in(format!(
                "/proc/{}/root{}/disk",
                self.disk.child.id(),
                self.folder.path().display()
            ))
            .unwrap(),
        )
    }

    /// A command with the servers' own configuration.
    pub fn tussock(&self) -> Command {
        let mut command = tussock();
        command.envs(self.settings.clone()).current_dir(&self.folder);
        command
    }
}

pub struct Filler(File);

impl Filler {
    pub fn fill(&mut self) {
        let block = vec![1; 1 << 20];
        let full = std::iter::repeat_with(|| self.0.write_all(&block)).find_map(Result::err);
        assert_eq!(full.unwrap().kind(), std::io::ErrorKind::StorageFull);
    }
}
