//! `tussock backup`, `restore` and `admin`, which work on a server's own data with the server's own configuration.

use std::env;
use std::path::PathBuf;

use tussock_server::{Config, Contents};

use crate::failure::Failure;
use crate::output;
use crate::setup::Need;

#[derive(clap::Args)]
pub struct Data {
    /// The server's folder for the database and built firmware [default: ~/.local/share/tussock]
    #[arg(long, value_name = "DIR", env = "TUSSOCK_DATA")]
    data: Option<PathBuf>,
}

impl Data {
    pub fn config(self) -> Result<Config, Failure> {
        Config::from_env(self.data.map_or_else(default_data, Ok)?).map_err(Failure::input)
    }
}

/// The private Postgres is the pinned one, whichever the machine has.
pub fn postgres() -> Option<Need> {
    matches!(tussock_server::variable("DATABASE_URL"), Ok(None)).then_some(Need::Postgres)
}

#[derive(clap::Args)]
pub struct BackupArguments {
    /// The zip file to write
    file: PathBuf,
    /// Leave out the secret key that the server made, which you then keep apart
    #[arg(long)]
    without_key: bool,
    #[command(flatten)]
    data: Data,
}

#[derive(clap::Args)]
pub struct RestoreArguments {
    /// What `tussock backup` wrote
    file: PathBuf,
    #[command(flatten)]
    data: Data,
}

#[derive(clap::Args)]
pub struct AdminArguments {
    /// The account, which is made if there is none of that name
    name: String,
    #[command(flatten)]
    data: Data,
}

pub async fn backup(
    BackupArguments { file, without_key, data }: BackupArguments,
) -> Result<(), Failure> {
    let contents = tussock_server::back_up(data.config()?, &file, !without_key)
        .await
        .map_err(Failure::input)?;
    output::note(match contents.has_secret_key {
        true => "It holds the key to every board's updates. Guard it as a password.",
        false => {
            "It does not hold the secret key, without which it cannot be restored. Keep that too."
        }
    });
    report("Saved", &contents)
}

pub async fn restore(RestoreArguments { file, data }: RestoreArguments) -> Result<(), Failure> {
    report(
        "Restored",
        &tussock_server::restore(data.config()?, &file).await.map_err(Failure::input)?,
    )
}

pub async fn admin(AdminArguments { name, data }: AdminArguments) -> Result<(), Failure> {
    let config = data.config()?;
    if !config.has_database() {
        let folder = config.data.display();
        output::note(&format!(
            "warning: {folder} is a new installation. If a server has another, name that with --data."
        ));
    }
    let issued =
        tussock_server::appoint_administrator(config, &name).await.map_err(Failure::input)?;
    output::note(&format!("{} is an administrator, with this password:", issued.name));
    output::print(&format!("{}\n", issued.password))
}

fn report(
    done: &str,
    Contents { projects, firmware_files, lost_files, .. }: &Contents,
) -> Result<(), Failure> {
    if *lost_files > 0 {
        output::note(&format!(
            "warning: firmware files that the store had lost: {lost_files}. Build those projects again."
        ));
    }
    output::print(&format!("{done} projects: {projects}, firmware files: {firmware_files}\n"))
}

fn default_data() -> Result<PathBuf, Failure> {
    let configured =
        env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = configured.or_else(|| Some(env::home_dir()?.join(".local/share")));
    let homeless = "There is no home folder to keep data in. Name a folder with --data.";
    Ok(base.ok_or(Failure::input(homeless))?.join("tussock"))
}
