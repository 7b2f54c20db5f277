//! A service, a gateway and a project for a board in the field.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use reqwest::Method;
use tussock_api::Uuid;
use tussock_api::board::{Board, Flash};
use tussock_api::deploy::{Deploy, DeployState};
use tussock_api::project::{NewProject, Project};
use tussock_system::operator::eventually;
use tussock_system::{Client, terminate};

use super::said_by;
use crate::real::lab::{Lab, Watch};

pub const HANDLER: &str =
    "pub fn handle(_: &tussock::Event) {\n    tussock::trace!(\"first handler\");\n}\n";

/// A kernel has more.
pub const KERNEL_BYTES: usize = 280_000;
/// It takes the whole kernel with it.
pub const CRASH: &str = "unsafe { core::arch::asm!(\"udf 0\") };";

pub fn program(body: &str) -> String {
    format!("#![no_std]\n#![no_main]\n\n#[tussock::main]\nfn main() {{\n{body}\n}}\n")
}

/// It logs that word with a count, five times a second.
pub fn counter(word: &str) -> String {
    program(&format!(
        "for count in 1_u32.. {{
            tussock::info!(\"{{=str}} {{}}\", \"{word}\", count);
            tussock::time::sleep(tussock::time::Duration::from_millis(200));
        }}"
    ))
}

pub fn lines(watch: &Watch, task: &str, word: &str) -> Vec<u32> {
    let count = |line: &str| line.strip_prefix(word)?.trim().parse().ok();
    said_by(&watch.events, task).into_iter().filter_map(count).collect()
}

pub async fn hear_more(watch: &mut Watch, task: &str, word: &str) {
    let before = lines(watch, task, word).len();
    watch.until(|watch| lines(watch, task, word).len() > before + 2).await;
}

/// Waits for the end of the order with that counter.
pub async fn outcome(watch: &mut Watch, counter: u32) -> (Deploy, Uuid) {
    let is_over = |deploy: &Deploy| {
        let is_explained = deploy.state == DeployState::Confirmed || deploy.message.is_some();
        deploy.counter == counter && is_explained && deploy.state != DeployState::OnTrial
    };
    let board = watch.status(|board| {
        board.run.as_ref().and_then(|run| run.deploy.as_ref()).is_some_and(is_over)
    });
    let run = board.await.run.unwrap();
    (run.deploy.unwrap(), run.build)
}

pub struct Field {
    pub lab: Lab,
    pub project: Project,
    pub port: u16,
}

impl Field {
    /// `link` gives the manifest's first lines, from the port of the gateway.
    pub async fn new(link: impl Fn(u16) -> String) -> Result<Self> {
        let mut lab = Lab::new().await;
        lab.pair(&lab.service.url).await;
        let mut agent =
            lab.command(&["gateway", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn()?;
        let line = BufReader::new(agent.stdout.take().unwrap()).lines().next().unwrap()?;
        lab.agent = Some(agent);
        let port = line.rsplit(':').next().unwrap().parse()?;
        let manifest = link(port) + "\n[handlers.tally]\non = 'button0'\n";
        let files = [
            ("Tussock.toml", &manifest[..]),
            ("handlers/tally.rs", HANDLER),
            ("tasks/count.rs", &counter("first")),
        ];
        let files = Some(files.map(|(path, text)| (path.to_owned(), text.to_owned())).into());
        let new = NewProject { name: Some("Field".into()), files, template: None };
        let project = lab.client.post("/projects", &new).await?.json().await?;
        Ok(Field { lab, project, port })
    }

    pub async fn build(&mut self, changes: &[(&str, &str)]) -> Result<Uuid> {
        for (path, text) in changes {
            self.lab.client.save(&mut self.project, path, text).await?;
        }
        let build = self.lab.client.build(&self.project, false).await?;
        self.lab.client.succeeded(&build).await.map(|()| build.id)
    }

    pub async fn download(&self, build: Uuid) -> Result<Vec<u8>> {
        let request =
            self.lab.client.request(Method::GET, &format!("/builds/{build}/firmware?format=bin"));
        Ok(Client::send(request).await?.bytes().await?.into())
    }

    /// Waits until a board has said what it runs, and gives the only one.
    pub async fn only_board(&self) -> Result<Board> {
        let look = async || {
            let all: Vec<Board> = self.lab.client.get("/boards").await?;
            assert!(all.len() < 2, "{all:#?}");
            Ok(all
                .into_iter()
                .find(|board| board.run.as_ref().is_some_and(|run| run.installed.is_some())))
        };
        eventually(Duration::from_millis(250), look).await
    }

    pub async fn post(&self, route: &str, body: &impl serde::Serialize) -> Result<()> {
        self.lab
            .client
            .post(&format!("/boards/{}/{route}", self.project.board), body)
            .await
            .map(drop)
    }

    pub async fn flash(&self, build: Uuid) -> Result<()> {
        self.post("flash", &Flash { build, replace: false }).await
    }
}

pub struct Ending(pub std::process::Child);

impl Drop for Ending {
    fn drop(&mut self) {
        terminate(&mut self.0).ok();
    }
}
