//! `docker-compose.yml` on a real engine, from the release archive. No image is pulled, so the base is made from
//! Debian's packages and micromamba.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::visitor::Visitor;
use super::{own_loopback, program, unpack_release};
use crate::project::{Ran, is_soak, run};

const BASE: &str = "tussock-test-base";

struct Installation {
    folder: PathBuf,
    name: String,
}

impl Installation {
    fn compose(&self, arguments: &str) -> Command {
        let mut command = Command::new("docker-compose");
        command
            .args(["--project-name", &self.name])
            .args(arguments.split(' '))
            .env("DOCKER_CONFIG", self.folder.with_file_name("docker"))
            .current_dir(&self.folder);
        command
    }

    fn ok(&self, arguments: &str) -> Ran {
        run(&mut self.compose(arguments)).expect(0)
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.compose("logs --tail 30").status().ok();
        }
        self.compose("down --volumes").output().ok();
        docker(&format!("rmi {0} {0}-runner", self.name), &self.folder);
    }
}

fn docker(arguments: &str, folder: &Path) -> Ran {
    run(Command::new("docker").args(arguments.split(' ')).current_dir(folder))
}

/// Compose asks for its version, which conda-forge's build has not been told. It is that of `environment.yml`.
fn install_buildx(plugins: &Path) {
    let (plugin, buildx) = (plugins.join("docker-buildx"), program("docker-buildx"));
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = docker-cli-plugin-metadata ] || exec {buildx:?} \"$@\"\n\
         {buildx:?} \"$@\" | sed s/v0.0.0+unknown/v0.34.1/\n"
    );
    fs::create_dir_all(plugins).unwrap();
    fs::write(&plugin, script).unwrap();
    fs::set_permissions(&plugin, Permissions::from_mode(0o755)).unwrap();
}

/// Where the runner's toolchain comes from.
#[derive(PartialEq)]
enum Source {
    Borrowed,
    Archive,
    /// It is compiled apart from ours, as it is from a checkout.
    Compiled,
}

#[tokio::test(flavor = "multi_thread")]
async fn compose_comes_up_behind_tls_does_the_main_job_and_comes_back_from_a_backup() {
    try_out(if is_soak() { Source::Archive } else { Source::Borrowed }).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "for `./dev soak`"]
async fn a_toolchain_that_is_made_apart_gives_the_same_firmware() {
    try_out(Source::Compiled).await;
}

async fn try_out(source: Source) {
    let (temporary, ip) = (tempfile::tempdir().unwrap(), own_loopback());
    let folder = unpack_release(temporary.path(), source == Source::Archive);
    let site = Installation {
        folder: folder.clone(),
        name: format!("tussock-test-{:08x}", fastrand::u32(..)),
    };
    let base = std::env::var("TUSSOCK_BASE_IMAGE").expect("`./dev test` makes the base");
    run(Command::new("docker").args(["import", &base, BASE])).expect(0);
    install_buildx(&temporary.path().join("docker/cli-plugins"));
    let socket = std::env::var("DOCKER_HOST")
        .map_or("/var/run/docker.sock".into(), |host| host.replace("unix://", ""));
    let settings = format!(
        "TUSSOCK_IMAGE={}\nTUSSOCK_HOST={ip}\nTUSSOCK_BIND={ip}\nTUSSOCK_HTTP_PORT=8080\nTUSSOCK_HTTPS_PORT=8443\n\
         TUSSOCK_TLS=internal\nTUSSOCK_DOCKER_SOCKET={socket}\nTUSSOCK_STORAGE_MIB=7\n",
        site.name
    );
    fs::write(folder.join(".env"), settings).unwrap();
    // The tests' own engine has no default network.
    let built = json!({ "build": { "network": "host", "args": { "BASE": BASE } } });
    let mut runner = built.clone();
    if source == Source::Borrowed {
        // The runner's own image takes minutes, so this one borrows our toolchain.
        let toolchain = tussock_toolchain::Toolchain::find().unwrap().folder().to_owned();
        let store = toolchain.parent().unwrap().display();
        runner["build"]["target"] = json!("service");
        runner["user"] = json!("root");
        runner["volumes"] = json!([format!("{store}:{store}:ro")]);
        runner["environment"] = json!({ "TUSSOCK_TOOLCHAIN": toolchain });
    }
    let changes = json!({ "services": { "postgres": built, "runner": runner } });
    fs::write(folder.join("docker-compose.override.yml"), changes.to_string()).unwrap();
    let began = std::time::Instant::now();
    site.ok("up --wait");
    eprintln!("Compose was up after {:.0?}", began.elapsed());

    let containers = site.ok("ps --quiet").stdout.trim().replace('\n', " ");
    let containers: Vec<Value> =
        serde_json::from_str(&docker(&format!("inspect {containers}"), &folder).expect(0).stdout)
            .unwrap();
    let having = |part: &str, text: &str| {
        let those =
            containers.iter().filter(|it| it.pointer(part).unwrap().to_string().contains(text));
        let mut names = Vec::from_iter(
            those.map(|it| it["Config"]["Labels"]["com.docker.compose.service"].as_str().unwrap()),
        );
        names.sort();
        names
    };
    assert_eq!(
        having("/State/Health/Status", "\"healthy"),
        ["postgres", "proxy", "runner", "server"]
    );
    assert_eq!(having("/Mounts", &socket), ["runner"]);
    assert_eq!(having("/Mounts", "database-socket"), ["postgres", "server"]);
    assert_eq!(having("/HostConfig/PortBindings", "HostPort"), ["proxy"]);

    let (url, password) =
        (format!("https://{ip}:8443"), site.ok("exec -T server tussock-service password").stdout);
    let mut visitor = Visitor::at(&url);
    visitor
        .does(&[&format!("sign-in {}", password.trim()), "open", "run", "deploy", "saved"])
        .await;
    drop(visitor);
    let log = site.ok("logs --no-log-prefix runner").stdout;
    let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    assert!(
        lines.any(|line| line["message"] == "Working for http://server:8080 in a Docker container"),
        "{log}"
    );

    let backup = temporary.path().join("backup.zip");
    run(site
        .compose("exec -T server tussock-service backup")
        .stdout(File::create(&backup).unwrap()))
    .expect(0);
    // The runner stays, so that it need not set up again.
    site.ok("rm --stop --force proxy server postgres");
    docker(&format!("volume rm {0}_data {0}_database {0}_proxy", site.name), &folder).expect(0);
    run(site.compose("run --rm -T server restore").stdin(File::open(&backup).unwrap())).expect(0);
    site.ok("up --wait");

    let authority =
        site.ok("exec -T proxy cat /var/lib/proxy/caddy/pki/authorities/local/root.crt").stdout;
    let http = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false);
    let http = http
        .add_root_certificate(reqwest::Certificate::from_pem(authority.as_bytes()).unwrap())
        .build()
        .unwrap();
    let api = |path: &str| format!("{url}{}{path}", tussock_api::BASE);
    assert_eq!(http.post(api("/guests")).send().await.unwrap().status(), 403);
    let session = http
        .post(api("/session"))
        .json(&json!({ "name": "admin", "password": password.trim() }))
        .send()
        .await
        .unwrap();
    let (cookie, flags) =
        session.headers()["set-cookie"].to_str().unwrap().split_once(';').unwrap();
    assert!(flags.contains("Secure"));
    let get = async |path: &str| http.get(api(path)).header("cookie", cookie).send().await.unwrap();
    let json = async |path: &str| get(path).await.json::<Value>().await.unwrap();
    assert_eq!(json("/administration/accounts").await["quotas"]["storage_mib"], 7);
    let project =
        json(&format!("/projects/{}", json("/projects").await[0]["id"].as_str().unwrap())).await;
    assert!(project["files"]["tasks/display.rs"].as_str().unwrap().contains("version 2 shows"));

    let files = Vec::from_iter(
        project["files"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(path, text)| (path.as_str(), text.as_str().unwrap())),
    );
    let theirs =
        get(&format!("/builds/{}/firmware", project["last_build"]["id"].as_str().unwrap()))
            .await
            .bytes()
            .await
            .unwrap();
    let ours = crate::settings::Built::new("virtual-m4", &files).await.build;
    assert!(theirs[..] == ours[..]);
}
