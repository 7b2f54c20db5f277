//! Projects on disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Files, FilesError, MAX_FILE_BYTES, ProjectPath};

/// A folder that has none of these is no project.
pub const PROJECT_MARKS: [&str; 4] = ["Tussock.toml", "Cargo.toml", "src", "tasks"];

/// Bounds the walk of a tree that has few files but very many folders, or links to folders.
const MAX_ENTRIES: usize = 20_000;

/// Why a folder cannot be read as a project.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    /// The system refused.
    #[error("Cannot read {}: {error}. Check the path and its permissions.", path.display())]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// The path is a file, or the folder holds nothing that a project has.
    #[error("{} is not a project: it is not a folder with a Tussock.toml, a Cargo.toml, src/ or tasks/. Name the project's folder, or start one with `tussock new`.", .0.display())]
    NotAProject(PathBuf),
    /// A name is not Unicode.
    #[error("The name of {} is not UTF-8. Rename it.", .0.display())]
    NotUnicode(PathBuf),
    /// The tree is far larger than any project.
    #[error("{} holds more than {MAX_ENTRIES} files and folders. Move out what the build does not need.", .0.display())]
    TooManyEntries(PathBuf),
    /// A file is past a limit, or has a name that is not allowed.
    #[error(transparent)]
    Files(#[from] FilesError),
}

impl Files {
    /// Reads a project, without build output, version control and editors' litter.
    ///
    /// A symbolic link is followed only to something else inside the folder.
    pub fn read_folder(folder: &Path) -> Result<Self, FolderError> {
        let root = folder.canonicalize().map_err(unreadable(folder))?;
        if !PROJECT_MARKS.iter().any(|mark| root.join(mark).exists()) {
            return Err(FolderError::NotAProject(folder.to_owned()));
        }
        let mut walk = Walk { open: vec![root.clone()], entries: 0, files: Self::default() };
        walk.read(&root, "")?;
        Ok(walk.files)
    }

    /// Writes the files under `folder`, making it if need be.
    pub fn write_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        for (path, contents) in self.iter() {
            if let Some(parent) = path.folders().last() {
                fs::create_dir_all(folder.join(parent))?;
            }
            fs::write(folder.join(path.as_str()), contents)?;
        }
        Ok(())
    }
}

struct Walk {
    /// The real paths of the folders being read, the project's first. A link to one is a loop.
    open: Vec<PathBuf>,
    entries: usize,
    files: Files,
}

impl Walk {
    fn read(&mut self, folder: &Path, prefix: &str) -> Result<(), FolderError> {
        for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
            let entry = entry.map_err(unreadable(folder))?;
            self.entries += 1;
            if self.entries > MAX_ENTRIES {
                return Err(FolderError::TooManyEntries(self.open[0].clone()));
            }
            let name = entry.file_name();
            let name = name.to_str().ok_or_else(|| FolderError::NotUnicode(entry.path()))?;
            let relative = format!("{prefix}{name}");
            if is_litter(name) || relative == "target" {
                continue;
            }
            let real = match entry.path().canonicalize() {
                Ok(real) if real.starts_with(&self.open[0]) => real,
                Err(error) if !entry.path().is_symlink() => {
                    return Err(unreadable(&entry.path())(error));
                }
                _ => continue,
            };
            if real.is_file() {
                let path = ProjectPath::new(&relative).map_err(FilesError::from)?;
                self.files.insert(path, read_bounded(&real).map_err(unreadable(&real))?)?;
            } else if real.is_dir() && !self.open.contains(&real) && !is_cache(&real) {
                self.open.push(real.clone());
                self.read(&real, &format!("{relative}/"))?;
                self.open.pop();
            }
        }
        Ok(())
    }
}

/// Reads enough of a file to tell that it is too large.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut contents)?;
    Ok(contents)
}

/// Whether a file or folder of that name is left out of a project. Hidden names cover
/// `.git`, `.DS_Store`, `._x`, swap files, and `.env` with its secrets.
pub fn is_litter(name: &str) -> bool {
    let known = ["__MACOSX", "Thumbs.db", "desktop.ini", "node_modules", "Icon\r"];
    let endings = ["~", ".bak", ".orig", ".rs.bk", ":Zone.Identifier"];
    name.starts_with('.')
        || (name.starts_with('#') && name.ends_with('#'))
        || known.iter().any(|litter| name.eq_ignore_ascii_case(litter))
        || endings.iter().any(|ending| name.ends_with(ending))
}

/// Cargo tags its output, wherever it is told to put it.
fn is_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists()
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    move |error| FolderError::Unreadable { path: path.to_owned(), error }
}
