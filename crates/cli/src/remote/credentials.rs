//! What `tussock login` keeps. Only the user can read it.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::{env, fs};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tussock_api::Uuid;

use crate::failure::Failure;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Login {
    /// The only server that is sent the token.
    pub server: String,
    pub token: String,
    /// Whether the token was made for this login, and so ends with it. One that was given may have other uses.
    pub owns_token: bool,
    pub workspace: Option<Uuid>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

/// Without a home folder there is none.
fn path() -> Option<PathBuf> {
    let configured =
        env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(configured.or_else(|| Some(env::home_dir()?.join(".config")))?.join("tussock/login.json"))
}

pub fn read() -> Result<Option<Login>, Failure> {
    let Some(path) = path() else { return Ok(None) };
    let refuse = |why: &str| Failure::Input(format!("{} {why}", path.display()));
    let bytes = match fs::read(&path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(refuse(&format!("cannot be read: {error}."))),
    };
    let damaged = |_| refuse("is damaged. Run `tussock login --server URL` again.");
    if serde_json::from_slice::<Versioned<()>>(&bytes).map_err(damaged)?.format != FORMAT {
        return Err(refuse("is from another version of tussock. Use that, or log in again."));
    }
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

pub fn remove() -> Result<(), Failure> {
    match path().map(|path| (fs::remove_file(&path), path)) {
        Some((Err(error), path)) if error.kind() != ErrorKind::NotFound => {
            Err(Failure::Input(format!("Cannot remove {}: {error}.", path.display())))
        }
        _ => Ok(()),
    }
}

/// The file of a login that is yet to be made, so that no token is issued which cannot be kept.
pub struct Draft {
    /// Its mode is 0600 from the start.
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    pub fn begin() -> Result<Self, Failure> {
        let homeless = "There is no home folder to keep a login in. Set XDG_CONFIG_HOME.";
        let path = path().ok_or(Failure::input(homeless))?;
        let folder = path.parent().expect("the file is in a folder");
        match fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder)) {
            Ok(file) => Ok(Draft { file, path }),
            Err(error) => Err(Failure::Input(format!(
                "Cannot write in {}: {error}. Set XDG_CONFIG_HOME to another folder.",
                folder.display()
            ))),
        }
    }

    pub fn keep(self, login: &Login) -> Result<(), Failure> {
        let Draft { mut file, path } = self;
        let write = || -> io::Result<()> {
            file.write_all(&serde_json::to_vec(&Versioned { format: FORMAT, contents: login })?)?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(|error| Failure::Ours(format!("Cannot write {}: {error}.", path.display())))
    }
}
