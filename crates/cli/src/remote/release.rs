//! `tussock release`.

use std::path::PathBuf;

use tussock_api::release::{NewRelease, Release};

use super::client::Client;
use super::connection::Connection;
use super::upload;
use crate::failure::Failure;
use crate::output::moment;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Build a folder on the server, and release its loaded tasks and handlers
    Create {
        /// The release's name, such as 1.4.0
        name: String,
        /// The project's folder, whose files become the newest version on the server
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// The project on the server, by its name or ID. A new name makes a new project
        #[arg(long, value_name = "NAME")]
        project: String,
        /// What has changed
        #[arg(long, value_name = "TEXT")]
        notes: Option<String>,
    },
    /// List the releases, the newest first
    List,
    /// Abort a release's rollouts, so that no further board takes it
    Withdraw {
        /// Its name or ID
        release: String,
    },
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let (client, report) = arguments.connection.open().await?;
    match arguments.command {
        Command::Create { name, dir, project, notes } => {
            let project = upload::upload(&client, &dir, &project).await?;
            let build = upload::build(&client, report, &project, false).await?.id;
            let new = NewRelease { name, build, notes: notes.unwrap_or_default() };
            let release: Release = client.post("/releases", &new).await?;
            let (name, board_type) = (&release.name, &release.board_type);
            let words = format!("Released {name} for {board_type}: {}", components(&release));
            report.one("release", &release, &words)
        }
        Command::List => {
            let releases: Vec<Release> = client.get("/releases").await?;
            let titles = ["NAME", "STATE", "BOARD", "PROJECT", "CREATED", "BY", "COMPONENTS"];
            report.many("release", &releases, titles, |release| {
                [
                    release.name.clone(),
                    release.withdrawn_ms.map_or("available", |_| "withdrawn").to_owned(),
                    release.board_type.clone(),
                    format!("{} v{}", release.project_name, release.version),
                    moment(release.created_ms),
                    release.created_by.clone(),
                    components(release),
                ]
            })
        }
        Command::Withdraw { release } => {
            let id = find(&client, &release).await?.id;
            let request =
                client.request(reqwest::Method::POST, &format!("/releases/{id}/withdraw"));
            client.send(request).await?;
            let release: Release = client.get(&format!("/releases/{id}")).await?;
            report.one("release", &release, &format!("Withdrew {}", release.name))
        }
    }
}

fn components(release: &Release) -> String {
    let each = release.components.iter().map(|it| format!("{} {:.8}", it.name, it.hash));
    Vec::from_iter(each).join(", ")
}

/// By its name or ID.
pub(super) async fn find(client: &Client, wanted: &str) -> Result<Release, Failure> {
    let releases: Vec<Release> = client.get("/releases").await?;
    let found = releases.into_iter().find(|it| it.name == wanted || wanted.parse() == Ok(it.id));
    found.ok_or_else(|| {
        Failure::Input(format!(
            "The workspace has no release called `{wanted}`. See `tussock release list`, and check --workspace."
        ))
    })
}
