//! Keeps compiled units on disk, so that an edit compiles only what it changed.
//!
//! Whoever is quickly given a unit learns that someone has built the same files, and a sandbox that
//! has run one user's code may return anything. So a unit belongs to its project, unless a template has
//! the very same one. That is compiled in a sandbox which sees nothing else, and serves everyone.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tussock_board_spec::Board;
use tussock_project::templates;
use tussock_toolchain::Toolchain;

use crate::protocol::{self, Reply};
use crate::staging::Staged;
use crate::unit::Unit;

/// Past this, the units that were used longest ago go.
const MAX_BYTES: u64 = 1 << 30;
/// A change in what is stored changes this, and so every name.
const FORMAT: &str = "tussock unit 1";

/// What compiling a unit gave.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compiled {
    #[serde(with = "serde_bytes")]
    pub elf: Vec<u8>,
    /// Its warnings.
    pub said: Vec<Reply>,
}

/// Where a unit is kept.
pub(crate) struct Place {
    path: PathBuf,
    pub is_public: bool,
}

/// It is only ever quicker: a folder that cannot be read or written costs nothing but time.
pub(crate) struct Cache {
    toolchain: Toolchain,
    /// The digests of the templates' units, by board.
    public: Mutex<HashMap<&'static str, HashSet<[u8; 32]>>>,
}

fn digest(request: &impl Serialize) -> [u8; 32] {
    Sha256::digest(protocol::encode(request)).into()
}

impl Cache {
    pub fn new(toolchain: Toolchain) -> Self {
        Cache { toolchain, public: Mutex::default() }
    }

    /// `request` compiles the unit alone.
    pub fn place(&self, request: &impl Serialize, board: &'static Board, project: &str) -> Place {
        let own = digest(request);
        let mut public = self.public.lock().expect("nothing panics under this lock");
        let is_public =
            public.entry(&board.name).or_insert_with(|| self.of_templates(board)).contains(&own);
        let owner = (!is_public).then_some(project);
        let name = Sha256::digest(protocol::encode(&(FORMAT, self.toolchain.id(), owner, own)));
        Place { path: self.toolchain.built_folder().join(hex::encode(name)), is_public }
    }

    fn of_templates(&self, board: &'static Board) -> HashSet<[u8; 32]> {
        let staged = templates::all().iter().filter_map(|template| {
            Staged::for_sandbox(&template.files(), Some(board), self.toolchain.crates()).ok()
        });
        let digests = |staged: Staged| -> Vec<_> {
            Unit::all(&staged)
                .iter()
                .map(|unit| digest(&Unit::request(&[unit], &self.toolchain)))
                .collect()
        };
        staged.flat_map(digests).collect()
    }
}

impl Place {
    pub fn read(&self) -> Option<Compiled> {
        let (mut file, mut bytes) = (File::open(&self.path).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        file.set_modified(SystemTime::now()).ok();
        postcard::from_bytes(bytes.get(4..)?).ok()
    }

    pub fn write(&self, compiled: &Compiled) -> io::Result<()> {
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&protocol::encode(compiled))?;
        file.as_file().sync_data()?;
        file.persist(&self.path)?;

        let describe = |entry: io::Result<fs::DirEntry>| {
            let (path, about) =
                entry.and_then(|entry| Ok((entry.path(), entry.metadata()?))).ok()?;
            Some((std::cmp::Reverse(about.modified().ok()?), about.len(), path))
        };
        let mut kept: Vec<_> = fs::read_dir(folder)?.filter_map(describe).collect();
        kept.sort();
        let mut total = 0;
        for (_, bytes, path) in kept {
            total += bytes;
            if total > MAX_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
